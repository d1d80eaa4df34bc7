//! The lists of each item of a report.

use anyhow::Result;
use rusqlite::{Connection, params};
use serde_json::Value;

use crate::arguments::Target;
use crate::database::Model;
use crate::output::{Table, plain};
use crate::{interrupt, items, parallel};

const LENGTH: u32 = 8;

#[derive(Default)]
pub struct Lists {
    /// Rows of an id and a score.
    pub related: Vec<Vec<Value>>,
    /// Rows of an id.
    pub together: Vec<Vec<Value>>,
    pub keywords: Vec<String>,
}

/// In the order of `ids`.
pub fn of(target: &Target, ids: &[Value]) -> Result<Vec<Lists>> {
    let mut all = Vec::with_capacity(ids.len());
    parallel::in_order(target, "Finding related items", ids, ask, |mut batch| {
        all.append(&mut batch);
        Ok(())
    })?;
    Ok(all)
}

fn ask(db: &Connection, model: &Model, ids: &[Value]) -> Result<Vec<Lists>> {
    let mut similar = db.prepare("SELECT item, round(score, 2) FROM recsys_similar(?1, ?2, ?3)")?;
    let mut keywords = db.prepare("SELECT word FROM recsys_keywords(?1, ?2, ?3)")?;
    let mut together =
        db.prepare("SELECT item FROM recsys_together(json_array(?1), ?2, ?3) WHERE basis != 'popular'")?;
    let has_words = db.prepare("SELECT 1 FROM recsys_word_vectors WHERE model = ?1")?.exists([&model.name])?;
    let wordings = items::wordings(db, model, &Vec::from_iter(ids))?;
    let lists = |id: &Value| {
        interrupt::check()?;
        let about = params![plain(id), LENGTH, model.name];
        let mut lists = Lists { related: Table::query(&mut similar, about)?.rows, ..Lists::default() };
        if let Some(wording) = wordings.get(&plain(id)).filter(|_| has_words) {
            let (wording, words) = (wording.to_lowercase(), Table::query(&mut keywords, about)?.rows);
            lists.keywords = words.iter().flatten().map(plain).filter(|word| describes(word, &wording)).collect();
        }
        if model.has_read("events") {
            lists.together = Table::query(&mut together, about)?.rows;
        }
        Ok(lists)
    };
    ids.iter().map(lists).collect()
}

/// Where a short title has too few words, `recsys_keywords` goes on with those of the items near it, which a reader
/// would take for claims about this one. Scripts without spaces have no edges to their words.
fn describes(word: &str, wording: &str) -> bool {
    let goes_on = |c: char| c.is_lowercase() || c.is_ascii_digit();
    let is_whole = |at: usize| !wording[..at].ends_with(goes_on) && !wording[at + word.len()..].starts_with(goes_on);
    word.contains(char::is_alphabetic) && wording.match_indices(word).any(|(at, _)| is_whole(at))
}
