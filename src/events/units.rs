//! How many units of each item are bought at a time. Cheap things go by the dozen, so a price alone says little of
//! what an item earns.

use super::names::{self, Act};
use super::rows::Events;
use crate::options::kinds::Role;

/// Amounts count units if at least this share of them are 1. Sums of money and seconds hardly ever are.
const SINGLE_SHARE: f64 = 0.05;
/// Items differ in their units if that is so by this many standard errors.
const STANDARD_ERRORS: f64 = 4.0;

/// For each item, the logarithm of its usual units over those of all, drawn toward zero where there are few purchases.
/// Empty unless the log shows that items differ.
pub fn usual(events: &Events, items: usize) -> Vec<f32> {
    let meanings = Vec::from_iter(events.kinds.iter().map(|kind| names::meaning(kind)));
    // Order lines often have no kind.
    let bought = if meanings.contains(&(Role::Interest, Act::Purchase)) { Act::Purchase } else { Act::Unknown };
    let (mut by_item, mut squares, mut singles) = (vec![(0.0_f64, 0.0_f64); items], 0.0, 0.0);
    for row in events
        .actions
        .iter()
        .filter(|row| row.amount > 0.0 && meanings[usize::from(row.kind)] == (Role::Interest, bought))
    {
        let (log, (rows, sum)) = (f64::from(row.amount.min(f32::MAX).ln()), &mut by_item[row.item as usize]);
        (*rows, *sum, squares, singles) =
            (*rows + 1.0, *sum + log, squares + log * log, singles + f64::from(log == 0.0));
    }
    // A one-way analysis of variance.
    let sold = || by_item.iter().filter(|(rows, _)| *rows > 0.0);
    let (groups, rows) = (sold().count() as f64, sold().map(|own| own.0).sum::<f64>());
    let (mean, explained) =
        (sold().map(|own| own.1).sum::<f64>() / rows, sold().map(|own| own.1 * own.1 / own.0).sum::<f64>());
    let between = (explained - rows * mean * mean) / (groups - 1.0);
    let within = ((squares - explained) / (rows - groups)).max(1e-6);
    let differ = between > within * (1.0 + STANDARD_ERRORS * (2.0 / (groups - 1.0)).sqrt());
    if !differ || singles < SINGLE_SHARE * rows {
        return Vec::new();
    }
    let prior_rows = within * (rows / groups) / (between - within);
    by_item.iter().map(|(rows, sum)| ((sum - rows * mean) / (rows + prior_rows)) as f32).collect()
}
