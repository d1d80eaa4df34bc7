//! Times as people write them, stored as numbers or as ISO 8601 text in UTC.
//!
//! `03/04/2024` and `45000` each have two readings. Another row of the file may settle which is meant;
//! if none does, the user must.

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use rusqlite::types::Value;

use super::values::{self, excerpt, is_digits};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Dates {
    /// 03/04/2024 is in April
    DayFirst,
    /// 03/04/2024 is in March
    MonthFirst,
    /// 45000 is a spreadsheet's count of days
    Spreadsheet,
    /// 45000 is just a number
    Numbers,
}

/// The spreadsheet days of the years 1990 to 2049.
const LIKELY_DAYS: std::ops::Range<f64> = 32_874.0..54_789.0;

/// Reads the times of one file, and remembers what they show about its habits.
pub struct Clock {
    day_first: Option<bool>,
    spreadsheet: Option<bool>,
}

impl Clock {
    pub fn new(dates: Option<Dates>) -> Self {
        let choice = |yes, no| dates.filter(|&dates| dates == yes || dates == no).map(|dates| dates == yes);
        Self {
            day_first: choice(Dates::DayFirst, Dates::MonthFirst),
            spreadsheet: choice(Dates::Spreadsheet, Dates::Numbers),
        }
    }

    /// `None` while the cell has two readings.
    pub fn read(&mut self, cell: &str) -> Result<Option<Value>> {
        let unreadable = || {
            let order = match self.day_first {
                Some(true) => " in a file that puts the day first",
                Some(false) => " in a file that puts the month first",
                None => "",
            };
            anyhow!("{} is not a time{order}; write a number, or a date such as 2024-01-31 14:30", excerpt(cell))
        };
        if values::is_missing(cell) {
            return Ok(Some(Value::Null));
        }
        if let Some(number) = values::number(cell)? {
            if self.spreadsheet == Some(true) {
                return Ok(Some(stored(from_spreadsheet(number).ok_or_else(unreadable)?)));
            }
            if self.spreadsheet.is_none() && LIKELY_DAYS.contains(&number) {
                return Ok(None);
            }
            self.spreadsheet = Some(false);
            // Nanoseconds since 1970 have more digits than a float keeps.
            return Ok(Some(cell.parse().map_or(Value::Real(number), Value::Integer)));
        }
        if let Some(time) = standard(cell) {
            return Ok(Some(stored(time)));
        }
        let reading = |day_first| spelled(cell, day_first).filter(|_| self.day_first != Some(!day_first));
        Ok(match (reading(true), reading(false)) {
            (Some(one), Some(other)) => (one == other).then(|| stored(one)),
            (day_first, month_first) => {
                let time = day_first.or(month_first).with_context(unreadable)?;
                self.day_first = Some(day_first.is_some());
                Some(stored(time))
            }
        })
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

fn from_spreadsheet(days: f64) -> Option<DateTime> {
    let since = SignedDuration::try_from_secs_f64((days * 86_400.0).round()).ok()?;
    DateTime::constant(1899, 12, 30, 0, 0, 0, 0).checked_add(since).ok()
}

/// ISO 8601, and the dates of mail and feeds.
fn standard(cell: &str) -> Option<DateTime> {
    let utc = |instant| Offset::UTC.to_datetime(instant);
    let mail = || rfc2822::DateTimeParser::new().parse_timestamp(cell).map(utc);
    cell.parse::<Timestamp>().map(utc).or_else(|_| cell.parse()).or_else(|_| mail()).ok()
}

/// A date in figures or with an English month, then perhaps a time of day and an offset.
fn spelled(cell: &str, day_first: bool) -> Option<DateTime> {
    let clock_starts = cell.find(':').map_or(Some(cell.len()), |colon| cell[..colon].rfind([' ', 'T']))?;
    let (date, clock) = cell.split_at(clock_starts);
    let date = spelled_date(date, day_first)?;
    let clock = clock.trim_start_matches([' ', 'T']).replace(char::is_whitespace, "").to_uppercase();
    let clock = ["Z", "UTC", "GMT"].iter().find_map(|zone| clock.strip_suffix(zone)).unwrap_or(&clock);
    if clock.is_empty() {
        return Some(date.to_datetime(Time::midnight()));
    }
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%p", "%I:%M%p"].into_iter();
    formats.flat_map(|time| ["", "%:z", "%z"].map(|offset| format!("{time}{offset}"))).find_map(|format| {
        let parsed = strtime::parse(format, clock).ok()?;
        let instant = parsed.offset().unwrap_or(Offset::UTC).to_timestamp(date.to_datetime(parsed.to_time().ok()?));
        Some(Offset::UTC.to_datetime(instant.ok()?))
    })
}

fn spelled_date(text: &str, day_first: bool) -> Option<Date> {
    let parts: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).collect();
    let [first, second, third] = parts[..] else { return None };
    let (year, month, day) = match (is_digits(first), is_digits(second)) {
        (true, _) if first.len() == 4 => (first, second, third),
        (false, _) => (third, first, second),
        (_, false) => (third, second, first),
        // No country writes the month first with dots.
        _ if day_first || text.contains('.') => (third, second, first),
        _ => (third, first, second),
    };
    let year_format = [(4, "%Y"), (2, "%y")].into_iter().find(|&(digits, _)| year.len() == digits)?.1;
    let ordered = format!("{year} {month} {day}");
    ["%m", "%B", "%b"].iter().find_map(|month| Date::strptime(format!("{year_format} {month} %d"), &ordered).ok())
}
