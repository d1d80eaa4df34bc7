//! What front matter says about whether a page is on the site, and since when.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

use super::files::Source;
use super::front_matter::Settings;
use crate::times::{self, Order};

/// The keys that may hold the date of publication, the surest first.
const DATES: [&str; 7] = ["publishdate", "pubdate", "pubdatetime", "publishedat", "published", "date", "params.date"];

/// Which pages a site builds beyond the usual ones.
#[derive(Default)]
pub struct Policy {
    pub drafts: bool,
    pub expired: bool,
    /// That of dates without an offset, if it is not UTC.
    pub zone: Option<String>,
}

impl Policy {
    /// `release` is the date that the page waits for, if it waits.
    pub fn publishes(&self, matter: &Settings, release: Option<String>) -> bool {
        self.is_current(matter, release) && !is_hidden(matter)
    }

    /// Whether the page is neither a draft, nor early, nor expired.
    pub fn is_current(&self, matter: &Settings, release: Option<String>) -> bool {
        let is_draft = matter.is("draft", true) || matter.is("published", false);
        let expiry = matter.first("expirydate").or(matter.first("unpublishdate"));
        (self.drafts || !is_draft)
            && release.is_none_or(|date| self.has_come(&date))
            && (self.expired || !expiry.is_some_and(|date| self.has_come(&date)))
    }

    /// A date with two readings has come if either has.
    fn has_come(&self, date: &str) -> bool {
        let is_local = date.parse::<DateTime>().is_ok() && date.parse::<Timestamp>().is_err();
        let zone = self.zone.as_deref().filter(|_| is_local).and_then(|name| TimeZone::get(name).ok());
        let now = zone.unwrap_or(TimeZone::UTC).to_datetime(Timestamp::now());
        readings(date).any(|time| time <= now)
    }
}

/// Whether the page is never written, or is kept out of the site's lists.
fn is_hidden(matter: &Settings) -> bool {
    const HIDING: [&str; 4] =
        ["headless", "unlisted", "eleventyexcludefromcollections", "eleventycomputed.eleventyexcludefromcollections"];
    const BUILD_OPTIONS: [&str; 4] = ["build.render", "_build.render", "build.list", "_build.list"];
    HIDING.iter().any(|key| matter.is(key, true))
        || ["permalink", "eleventycomputed.permalink"].iter().any(|key| matter.is(key, false))
        || BUILD_OPTIONS.iter().any(|key| matches!(matter.first(key).as_deref(), Some("never" | "link" | "false")))
}

/// Eleventy's `date: Last Modified` and the like are no date.
pub fn written_date(matter: &Settings) -> Option<String> {
    DATES.iter().filter_map(|key| matter.first(key)).find(|date| is_date(date))
}

/// From the front matter, or else from the path.
pub fn date(matter: &Settings, source: &Source) -> Option<String> {
    written_date(matter).or_else(|| source.date().map(|date| date.to_string()))
}

pub fn is_date(text: &str) -> bool {
    readings(text).next().is_some()
}

pub fn may_lie_ahead(date: &str) -> bool {
    readings(date).any(|time| time > Offset::UTC.to_datetime(Timestamp::now()))
}

fn readings(date: &str) -> impl Iterator<Item = DateTime> {
    Order::BOTH.into_iter().filter_map(|order| times::read(date, Some(order)))
}
