//! `recsys demo`: trains on the built-in sample, then shows queries and what they really return.

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::database::{self, Access};
use crate::import::{self, InputKind};
use crate::output::{Format, Table};

const SAMPLE: [(InputKind, &str); 4] = [
    (InputKind::Documents, include_str!("../../../sample/documents.csv")),
    (InputKind::Ratings, include_str!("../../../sample/ratings.csv")),
    (InputKind::Sessions, include_str!("../../../sample/sessions.csv")),
    (InputKind::Labels, include_str!("../../../sample/labels.csv")),
];

/// Each paragraph is a comment and one query.
const TOUR: &str = include_str!("demo.sql");

pub fn run(path: Option<&Path>) -> Result<()> {
    if let Some(path) = path {
        ensure!(!path.exists(), "{} exists already; name a new file for the demo", path.display());
    }
    let db = database::open(path.unwrap_or(Path::new(":memory:")), Access::Create)?;
    let mut counts = [0; 4];
    for (count, (kind, csv)) in counts.iter_mut().zip(SAMPLE) {
        *count = import::text(&db, kind, csv)?;
    }
    let [articles, ratings, clicks, _] = counts;

    let mut out = io::stdout();
    let started = Instant::now();
    // One thread gives the same model, and so the same answers, every time.
    db.query_row(r#"SELECT recsys_train('{"threads": 1}')"#, [], |_| Ok(()))?;
    writeln!(
        out,
        "-- A small magazine: {articles} articles, with {ratings} ratings and {clicks} clicks from generated readers."
    )?;
    writeln!(
        out,
        "-- recsys_train() learned from them in {:.1} s. The rest is plain SQL.",
        started.elapsed().as_secs_f32()
    )?;
    for query in TOUR.lines().collect::<Vec<_>>().split(|line| line.is_empty()).map(|lines| lines.join("\n")) {
        writeln!(out, "\n{query}\n")?;
        Table::query(&mut db.prepare(&query)?, [])?.print(Format::default())?;
    }
    Ok(match path.map(Path::display) {
        Some(file) => writeln!(out, "\nNext, try `recsys search {file} camping` or `recsys report {file}`."),
        None => writeln!(
            out,
            "\nTo keep this database and explore it: `recsys demo demo.db`, then `recsys report demo.db`."
        ),
    }?)
}
