//! One file's times, stored as numbers or as ISO 8601 text in UTC.
//!
//! `03/04/2024`, `45000` and `20240131` each have two readings. The rest of the file may settle which is meant;
//! if it does not, the user must.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail};
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use rusqlite::types::Value;

use super::options::Dates;
use super::values::{self, excerpt};
use crate::times::{self, Order};

/// The spreadsheet days of the years 1990 to 2049.
const LIKELY_DAYS: Range<f64> = 32_874.0..54_789.0;
/// The years 1900 to 2099 as run-together figures: to the day, the minute and the second.
pub const COMPACT_DATES: [Range<f64>; 3] = [19e6..21e6, 19e10..21e10, 19e12..21e12];

/// Reads the times of one file, and remembers what they show about its habits.
#[derive(Default)]
pub struct Clock {
    pub counts_from_1904: bool,
    order: Option<Order>,
    spreadsheet: Option<bool>,
    compact: Option<bool>,
    /// How many numbers spell a date like `20240131`, and how many do not.
    compact_dates: u64,
    other_numbers: u64,
    first_other: Option<(usize, f64)>,
}

impl Clock {
    pub fn new(dates: Option<Dates>) -> Self {
        let open = Self::default();
        match dates {
            Some(Dates::DayFirst) => Self { order: Some(Order::DayFirst), ..open },
            Some(Dates::MonthFirst) => Self { order: Some(Order::MonthFirst), ..open },
            Some(Dates::Spreadsheet) => Self { spreadsheet: Some(true), ..open },
            Some(Dates::Numbers) => Self { spreadsheet: Some(false), compact: Some(false), ..open },
            None => open,
        }
    }

    /// `None` while the cell has two readings.
    pub fn read(&mut self, line: usize, cell: &str) -> Result<Option<Value>> {
        if values::is_missing(cell) {
            return Ok(Some(Value::Null));
        }
        if let Some(number) = values::number(cell)? {
            return self.read_number(line, cell, number);
        }
        if let Some(time) = times::read(cell, None) {
            return Ok(Some(stored(time)));
        }
        let in_order = |order| times::read(cell, Some(order)).filter(|_| self.order.is_none_or(|known| known == order));
        Ok(match Order::BOTH.map(in_order) {
            [Some(one), Some(other)] => (one == other).then(|| stored(one)),
            [day_first, month_first] => {
                let time = day_first.or(month_first).with_context(|| self.unreadable(cell))?;
                self.order = Some(if day_first.is_some() { Order::DayFirst } else { Order::MonthFirst });
                Some(stored(time))
            }
        })
    }

    fn read_number(&mut self, line: usize, cell: &str, number: f64) -> Result<Option<Value>> {
        if self.spreadsheet == Some(true) {
            return Ok(Some(stored(self.spreadsheet_date(number).with_context(|| self.unreadable(cell))?)));
        }
        if self.spreadsheet.is_none() && LIKELY_DAYS.contains(&number) {
            return Ok(None);
        }
        self.spreadsheet = Some(false);
        if let Some(time) = from_compact(number).filter(|_| self.compact != Some(false)) {
            self.compact_dates += 1;
            return Ok(self.compact.map(|_| stored(time)));
        }
        self.other_numbers += 1;
        self.first_other.get_or_insert((line, number));
        // Nanoseconds since 1970 have more digits than a float keeps.
        Ok(Some(cell.parse().map_or(Value::Real(number), Value::Integer)))
    }

    /// After the last row, decides whether numbers like `20240131` are dates. A count of seconds spells a date
    /// now and then; a column that mostly does has a wrong value in it.
    pub fn conclude(&mut self, table_holds_such_numbers: impl FnOnce() -> Result<bool>) -> Result<()> {
        let are_dates = self.compact_dates > self.other_numbers && !table_holds_such_numbers()?;
        if let Some((line, number)) = self.first_other.filter(|_| are_dates) {
            bail!("line {line}: {number} is not a date, as the other times are; correct it, or give --dates numbers");
        }
        self.compact = Some(are_dates);
        Ok(())
    }

    fn spreadsheet_date(&self, days: f64) -> Option<DateTime> {
        let day_zero = if self.counts_from_1904 { date(1904, 1, 1) } else { date(1899, 12, 30) };
        let since = SignedDuration::try_from_secs_f64((days * 86_400.0).round()).ok()?;
        day_zero.at(0, 0, 0, 0).checked_add(since).ok()
    }

    fn unreadable(&self, cell: &str) -> String {
        let order = match self.order {
            Some(Order::DayFirst) => " in a file that puts the day first",
            Some(Order::MonthFirst) => " in a file that puts the month first",
            None => "",
        };
        format!("{} is not a time{order}; write a number, or a date such as 2024-01-31 14:30", excerpt(cell))
    }
}

/// What to ask about a cell that the whole file left with two readings.
pub fn question(cell: &str) -> anyhow::Error {
    match values::number(cell) {
        Ok(Some(_)) => {
            anyhow!("{} may be a spreadsheet's date; give --dates spreadsheet or --dates numbers", excerpt(cell))
        }
        _ => anyhow!(
            "{} could have the day or the month first; give --dates day-first or --dates month-first",
            excerpt(cell)
        ),
    }
}

fn stored(time: DateTime) -> Value {
    Value::Text(time.to_string())
}

fn from_compact(number: f64) -> Option<DateTime> {
    COMPACT_DATES.iter().find(|range| range.contains(&number) && number.fract() == 0.0)?;
    let figures = format!("{number:0<14}");
    format!("{}T{}", &figures[..8], &figures[8..]).parse().ok()
}
