//! Tells SQLite's planner what a call of one of our tables needs, costs and gives.

use rusqlite::vtab::{IndexConstraintOp as Op, IndexInfo};

use super::lookup::{self, VtabIn};
use super::table::{Definition, RowOrder};

/// A call scores every item, which is as much as very many lookups in an index. So the planner calls a table
/// once for each outer row, and looks its rows up in the others.
const CALL_COST: f64 = 1e6;
/// Cheaper than a call, so that a table that must be the inner one looks its rows up; but not so cheap that the planner
/// makes it the inner one for that, which would lose the order of rank.
const LOOKUP_COST: f64 = 0.75 * CALL_COST;
/// A plan that lacks an argument can only report that, so any other is better.
const HOPELESS_COST: f64 = 1e30;
const ROWS_WITH_K: i64 = 10;
const ROWS_WITHOUT_K: i64 = 1000;

/// In a plan's number, bit `n` says that argument `n` is passed. This one says that a bound on `rank` follows.
pub const RANK_BOUND: i32 = 1 << 16;
/// And this one that an id comes last, whose rows alone are wanted.
pub const BY_ID: i32 = 1 << 17;

/// False for a plan that would call the table before one of its arguments is known.
pub fn choose(table: &Definition, info: &mut IndexInfo, vtab_in: Option<VtabIn>) -> bool {
    let constraints: Vec<(usize, Op, bool)> =
        info.constraints().map(|each| (each.column() as usize, each.operator(), each.is_usable())).collect();
    let (mut passed, mut number) = (Vec::new(), 0);
    for argument in 0..table.arguments.len() {
        let sets_it = |(column, op, _): &(usize, Op, bool)| {
            *column == table.columns.len() + argument
                && matches!(op, Op::SQLITE_INDEX_CONSTRAINT_EQ | Op::SQLITE_INDEX_CONSTRAINT_IS)
        };
        match constraints.iter().position(|each| sets_it(each) && each.2) {
            Some(constraint) => {
                passed.push((constraint, true));
                number |= 1 << argument;
            }
            None if constraints.iter().any(sets_it) => return false,
            None => {}
        }
    }
    let bounds_rank = |(column, op, usable): &(usize, Op, bool)| {
        *usable
            && *column == 0
            && matches!(
                op,
                Op::SQLITE_INDEX_CONSTRAINT_LE | Op::SQLITE_INDEX_CONSTRAINT_LT | Op::SQLITE_INDEX_CONSTRAINT_EQ
            )
    };
    if let Some(constraint) = constraints.iter().position(bounds_rank).filter(|_| table.order == RowOrder::Rank) {
        // SQLite still tests it, so the bound only has to be loose enough.
        passed.push((constraint, false));
        number |= RANK_BOUND;
    }
    let names_an_id = |&constraint: &usize| {
        let (column, op, usable) = &constraints[constraint];
        *usable
            && Some(*column) == table.order.id_column()
            && *op == Op::SQLITE_INDEX_CONSTRAINT_EQ
            && vtab_in.is_some_and(|vtab_in| lookup::serves(info, constraint, vtab_in))
    };
    if let Some(constraint) = (0..constraints.len()).find(names_an_id) {
        passed.push((constraint, false));
        number |= BY_ID;
    }
    for (&(constraint, settled), place) in passed.iter().zip(1..) {
        let mut usage = info.constraint_usage(constraint);
        usage.set_argv_index(place);
        usage.set_omit(settled);
    }
    let complete = number.trailing_ones() as usize >= table.required;
    let few = number & (RANK_BOUND | 1 << table.k().unwrap_or(1)) != 0;
    info.set_idx_num(number);
    let cost = if number & BY_ID == 0 { CALL_COST } else { LOOKUP_COST };
    info.set_estimated_cost(if complete { cost } else { HOPELESS_COST });
    info.set_estimated_rows(if few { ROWS_WITH_K } else { ROWS_WITHOUT_K });
    info.set_order_by_consumed(is_in_order(table.order, info));
    true
}

fn is_in_order(order: RowOrder, info: &IndexInfo) -> bool {
    let wanted: Vec<(i32, bool)> = info.order_bys().map(|term| (term.column(), term.is_order_by_desc())).collect();
    // Ties are in the order of the ids as they are stored, which need not be that of the column's type.
    match order {
        // By rank, or by falling score and then perhaps by rank.
        RowOrder::Rank => matches!(wanted[..], [(0, false), ..] | [(2, true)] | [(2, true), (0, false)]),
        RowOrder::Rating => matches!(wanted[..], [(1, true)]),
        RowOrder::None => false,
    }
}
