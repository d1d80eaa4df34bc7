//! The order of a list: by score, and then by id. Only the ids of rows that tie are read.

use super::top_k::Scored;
use crate::error::Result;
use crate::ids::Id;
use crate::sections::{IdMap, Source};

/// Keeps the first `count` rows, in order.
pub fn arrange<T: Copy + Into<Scored>>(
    rows: &mut Vec<T>,
    count: usize,
    ids: Option<&IdMap>,
    source: &dyn Source,
) -> Result<()> {
    let by_score = |&a: &T, &b: &T| b.into().score.total_cmp(&a.into().score);
    let Some(ids) = ids else {
        let by_number = |a: &T, b: &T| by_score(a, b).then((*a).into().number.cmp(&(*b).into().number));
        if rows.len() > count {
            rows.select_nth_unstable_by(count, by_number);
            rows.truncate(count);
        }
        rows.sort_unstable_by(by_number);
        return Ok(());
    };
    if let Some(last) = count.checked_sub(1).filter(|_| rows.len() > count) {
        let last = *rows.select_nth_unstable_by(last, by_score).1;
        rows.retain(|row| by_score(row, &last).is_le());
    }
    rows.sort_unstable_by(by_score);
    for tied in rows.chunk_by_mut(|a, b| by_score(a, b).is_eq()).filter(|tied| tied.len() > 1) {
        let named = |&row: &T| {
            let number = row.into().number;
            Ok((ids.id(source, number)?.unwrap_or(Id::Integer(number.into())), row))
        };
        let mut named: Vec<(Id, T)> = tied.iter().map(named).collect::<Result<_>>()?;
        let by_id = |a: &(Id, T), b: &(Id, T)| a.0.order(b.0);
        if named.len() > count {
            named.select_nth_unstable_by(count, by_id);
            named.truncate(count);
        }
        named.sort_unstable_by(by_id);
        tied.iter_mut().zip(named).for_each(|(row, (_, sorted))| *row = sorted);
    }
    rows.truncate(count);
    Ok(())
}
