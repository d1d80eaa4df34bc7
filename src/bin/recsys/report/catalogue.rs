//! The items of a report: what each is, where it lies on the map, and the lists that lead from it to others.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::{Connection, params};
use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::facet::Facet;
use super::privacy::Withheld;
use super::{layout, lists};
use crate::arguments::Report;
use crate::database::Model;
use crate::failure;
use crate::items::{self, Titles};
use crate::output::{Table, plain};

const TRENDING: u32 = 10;

/// A list names an item by its place in `items` and, past their end, in `left_out`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Catalogue {
    /// The model's items, with those past the limit.
    total: usize,
    /// The map draws this many of the first `items`.
    drawn: usize,
    items: Vec<Item>,
    /// The titles of the items past the limit that some list holds.
    left_out: Vec<String>,
    trending: Vec<usize>,
    labels: Facet,
    attributes: Vec<Facet>,
    #[serde(skip)]
    pub withheld: Withheld,
}

#[derive(Serialize)]
struct Item {
    id: String,
    title: String,
    x: f32,
    y: f32,
    /// Parted by spaces: one text opens sooner in a browser than eight.
    keywords: String,
    related: Vec<usize>,
    scores: Vec<Value>,
    together: Vec<usize>,
}

/// Numbers ids as they are met.
#[derive(Default)]
struct Places {
    ids: Vec<Value>,
    by_id: HashMap<String, usize>,
}

impl Places {
    fn of(&mut self, id: &Value) -> usize {
        *self.by_id.entry(plain(id)).or_insert_with(|| {
            self.ids.push(id.clone());
            self.ids.len() - 1
        })
    }

    /// The places of the ids that start the rows.
    fn of_rows(&mut self, rows: &[Vec<Value>]) -> Vec<usize> {
        rows.iter().map(|row| self.of(&row[0])).collect()
    }
}

impl Catalogue {
    /// Takes what is trending, and then the items whose ids hash lowest, up to the limit. So any number of the first
    /// items are a fair sample, which stays much the same from one report to the next.
    pub fn read(db: &Connection, model: &Model, arguments: &Report) -> Result<Self> {
        let limit = arguments.items as usize;
        let (mut places, mut ids) = (Places::default(), items::all(db, model)?);
        let (total, count) = (ids.len(), ids.len().min(limit));
        if total > limit {
            failure::note(&format!("the report holds {limit} of the {total} items; the others cannot be opened in it"));
        }
        // A model of text alone has no ground for such a list.
        let has_activity = ["events", "ratings", "sessions"].iter().any(|input| model.has_read(input));
        let trending = if has_activity {
            let mut statement = db.prepare("SELECT item FROM recsys_trending(?1, ?2)")?;
            places.of_rows(&Table::query(&mut statement, params![TRENDING, model.name])?.rows)
        } else {
            Vec::new()
        };
        ids.sort_by_cached_key(|id| xxh3_64(plain(id).as_bytes()));
        for id in &ids {
            if places.ids.len() < count {
                places.of(id);
            }
        }

        let held: Vec<&Value> = places.ids[..count].iter().collect();
        let (mut attributes, mut labels) = (items::attributes(db, model, &held)?, items::labels(db, model, &held)?);
        let withheld = Withheld::take(&mut attributes, &mut labels, model, &arguments.attributes)?;

        let lists = lists::of(&arguments.target, &places.ids[..count])?;
        let links: Vec<_> =
            lists.iter().map(|own| (places.of_rows(&own.related), places.of_rows(&own.together))).collect();
        let drawn = count.min(arguments.points as usize);
        let positions = layout::place(&vectors(db, model, &places.ids[..count])?, drawn)?;
        let ids: Vec<&Value> = places.ids.iter().collect();
        let titles = Titles::read(db, model, Some(&ids))?;
        let title = |id: &Value| titles.of(id).as_str().map_or_else(|| plain(id), String::from);
        let mut items = Vec::with_capacity(count);
        for (((id, own), (related, together)), position) in ids.iter().zip(lists).zip(links).zip(positions) {
            let [x, y] = position.map(|share| (share * 1e4).round() / 1e4);
            let (keywords, scores) = (own.keywords.join(" "), own.related.iter().map(|row| row[1].clone()).collect());
            items.push(Item { id: plain(id), title: title(id), x, y, keywords, related, scores, together });
        }
        let (held, past) = ids.split_at(count);
        Ok(Self {
            total,
            drawn,
            items,
            left_out: past.iter().copied().map(title).collect(),
            trending,
            labels: Facet::new("label".into(), &labels, held),
            attributes: attributes.into_iter().map(|(name, texts)| Facet::new(name, &texts, held)).collect(),
            withheld,
        })
    }
}

fn vectors(db: &Connection, model: &Model, ids: &[Value]) -> Result<Vec<Vec<f32>>> {
    let mut vector = db.prepare(
        "SELECT vector FROM recsys_item_vectors WHERE model = ?2 AND item IN (?1 ->> '$', unhex(?1 ->> '$'))",
    )?;
    let read = |id: &Value| {
        let stored: Vec<u8> = vector.query_row(params![id.to_string(), model.name], |row| row.get(0))?;
        Ok(items::floats(&stored).collect())
    };
    ids.iter().map(read).collect()
}
