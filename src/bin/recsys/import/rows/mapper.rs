//! From a header and its rows of cells to the sink's fields, whichever reader found them.

use anyhow::{Result, bail};

use super::cells::{ABSENT, NULL};
use super::columns::{self, Header, Mapping, folded};
use super::orders::Orders;
use super::products::Products;
use super::status::Status;
use super::wide::Wide;
use crate::import::kind::{Holds, InputKind};
use crate::import::options::Flags;
use crate::import::sink::Sink;
use crate::import::values::excerpt;

/// How far down the header may be, below a title or the details of an export.
pub const HEADER_SEARCH: usize = 30;

/// The first of the lines that name the most fields, with its place.
pub fn best_header<P>(flags: &Flags, lines: impl IntoIterator<Item = (P, Vec<String>)>) -> Result<(P, Vec<String>)> {
    let (mut best, mut most) = (None, 0);
    // One known word in a line of one cell is a title. Unsplit, `user,id` would also fold to a known name.
    for (place, names) in lines.into_iter().filter(|(_, names)| names.len() > 1) {
        let score = columns::recognised(flags, &names);
        if score > most {
            (best, most) = (Some((place, names)), score);
        }
    }
    let Some(best) = best else {
        bail!(
            "line 1: no header names the fields {}. Say which column is which with --column FIELD=COLUMN, or name \
             the columns of a file without a header with --header. (For pages of text, give their folder.)",
            flags.kind.field_names()
        );
    };
    Ok(best)
}

/// Tells of the lines above the header, unless they are blank.
pub fn pass_over<'a>(above: impl IntoIterator<Item = &'a String>, header_line: usize, sink: &mut Sink) {
    if above.into_iter().any(|line| line.contains(char::is_alphanumeric)) {
        sink.note(format!("took line {header_line} as the header, and passed over what is above it"));
    }
}

enum Shape {
    /// A column for each field.
    Fields(Mapping),
    Wide(Wide),
    Products(Products),
    Orders(Orders),
}

pub struct RowMapper {
    kind: InputKind,
    header: Header,
    shape: Shape,
    status: Status,
    /// The last row's line, if it looks like a spreadsheet's sums.
    totals: Option<usize>,
}

impl RowMapper {
    pub fn new(names: &[String], sink: &mut Sink) -> Result<Self> {
        let (flags, header) = (sink.flags, Header::new(names));
        let status = Status::new(flags, &header)?;
        let shape = if let Some(products) = Products::of(flags, &header)? {
            Shape::Products(products)
        } else if let Some(orders) = Orders::of(sink, &header)? {
            sink.expect_orders();
            Shape::Orders(orders)
        } else if let Some(wide) = Wide::of(flags, &header)? {
            Shape::Wide(wide)
        } else {
            let mapping = Mapping::new(flags, &header, &status)?;
            if mapping.lists_orders(flags.kind, &header) {
                sink.expect_orders();
            }
            Shape::Fields(mapping)
        };
        Ok(Self { kind: flags.kind, header, shape, status, totals: None })
    }

    /// What a column is read as; `None` if it is left out.
    pub fn holds(&self, column: usize) -> Option<Holds> {
        let holds = match &self.shape {
            Shape::Fields(mapping) => mapping.field_of(column).map(|field| self.kind.fields()[field].holds),
            Shape::Wide(wide) if column == wide.item => Some(Holds::Id),
            Shape::Wide(wide) => wide.attributes.iter().any(|(own, _)| *own == column).then_some(Holds::Value),
            Shape::Products(_) | Shape::Orders(_) => Some(Holds::Value),
        };
        holds.or(self.status.reads(column).then_some(Holds::Value))
    }

    pub fn row(&mut self, line: usize, mut cells: Vec<String>, sink: &mut Sink) -> Result<()> {
        for (column, cell) in cells.iter_mut().enumerate().filter(|(_, cell)| *cell == ABSENT) {
            // The sink counts the marks for nobody.
            *cell = if self.holds(column) == Some(Holds::Actor) { NULL.into() } else { String::new() };
        }
        let cells = &cells[..];
        // Files that were joined end to end repeat their header.
        if cells.iter().all(String::is_empty) || cells == self.header.names {
            return Ok(());
        }
        let is_withdrawn = self.status.rules_out(cells);
        match &mut self.shape {
            Shape::Fields(mapping) => {
                let fields = mapping.pick(self.kind, cells);
                let is_whole =
                    self.kind.fields().iter().zip(&fields).all(|(field, cell)| !field.required || !cell.is_empty());
                self.totals = (is_whole && is_totals(&fields[0], &fields[1..])).then_some(line);
                match self.kind {
                    _ if !is_withdrawn => sink.row(line, &fields),
                    InputKind::Documents => sink.withdraw_item(line, &fields[0]),
                    InputKind::Events if is_a_return(&fields, sink.flags) => sink.row(line, &fields),
                    _ => sink.withdraw_row(line, &fields),
                }
            }
            Shape::Wide(wide) => {
                self.totals =
                    cells.get(wide.item).is_some_and(|item| is_totals(item, &cells[wide.item + 1..])).then_some(line);
                wide.row(line, cells, is_withdrawn, sink)
            }
            Shape::Products(products) => {
                self.totals = is_totals(&cells[0], &cells[1..]).then_some(line);
                products.row(line, cells, is_withdrawn, sink)
            }
            Shape::Orders(orders) => orders.row(line, cells, is_withdrawn, sink),
        }
    }

    /// For a file that a spreadsheet may have saved.
    pub fn finish_sheet(self, sink: &mut Sink) -> Result<()> {
        if let Some(line) = self.totals {
            bail!("line {line}: this looks like a row of totals; delete it, or move it up if it is data");
        }
        self.finish(sink);
        Ok(())
    }

    pub fn finish(self, sink: &mut Sink) {
        let unused = self.header.listed((0..self.header.names.len()).filter(|&column| self.holds(column).is_none()));
        if !unused.is_empty() {
            sink.note(format!("left out the columns {unused}"));
        }
        match self.shape {
            Shape::Fields(Mapping { guessed_user: Some(column), .. }) => {
                let name = excerpt(&self.header.names[column]);
                sink.note(format!("took {name} as the user; give --column user= if it is not"));
            }
            Shape::Orders(orders) => orders.finish(sink),
            _ => {}
        }
    }
}

/// Such an event has the status `refunded` too, but it is the refund, and not the order that was refunded.
fn is_a_return(event: &[String], flags: &Flags) -> bool {
    let [_, _, kind, amount, ..] = event else { return false };
    let kind = folded(if kind.is_empty() { flags.event_kind.as_deref().unwrap_or_default() } else { kind });
    amount.starts_with('-') || ["refund", "return", "cancel"].iter().any(|word| kind.contains(word))
}

fn is_totals(caption: &str, figures: &[String]) -> bool {
    figures.iter().all(|cell| !cell.contains(char::is_alphabetic))
        && ["total", "totals", "grandtotal", "sum"].contains(&folded(caption).as_str())
}
