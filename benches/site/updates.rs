//! Times each kind of update, and the list that follows one.

use std::path::Path;

use rusqlite::Connection;

use crate::common::{self, one};
use crate::generate::Site;
use crate::{median, seconds};

const ROUNDS: usize = 15;

pub fn measure(db: &Connection, file: &Path, site: &mut Site, report: impl Fn(&str, f64)) -> rusqlite::Result<()> {
    let update = |options: &str| seconds(|| db.query_row("SELECT recsys_update(?)", [options], |_| Ok(())));
    let mut known = one::<u32>(db, "SELECT count(*) FROM recsys_documents") as usize;
    site.go_on_from(one(db, "SELECT coalesce((SELECT max(at) FROM recsys_sessions), max(at)) FROM recsys_ratings"));
    for options in [r#"{"appended": true}"#, "{}"] {
        db.execute_batch("BEGIN")?;
        site.add_documents(db, known..known + 100)?;
        site.add_clicks(db, 10_000)?;
        db.execute_batch("COMMIT")?;
        known += 100;
        match update(options) {
            (time, Ok(())) => report(&format!("100 documents and 10,000 clicks, {options}"), time),
            (_, Err(error)) => println!("{error}"),
        }
    }

    let top_ten = |db: &Connection| seconds(|| one::<u32>(db, "SELECT count(*) FROM recsys_recommend(7, 10)")).0;
    let mut times = [(); 5].map(|()| Vec::new());
    for item in known..known + ROUNDS {
        site.add_documents(db, item..item + 1)?;
        let (of_item, updated) = update(&format!(r#"{{"items": [{item}]}}"#));
        updated?;
        top_ten(db);
        site.add_clicks(db, 1)?;
        let user: String = one(db, "SELECT user FROM recsys_sessions ORDER BY rowid DESC LIMIT 1");
        let (of_user, updated) = update(&format!(r#"{{"users": [{user}]}}"#));
        updated?;
        let round = [of_item, of_user, top_ten(db), top_ten(db), top_ten(&common::open(file))];
        times.iter_mut().zip(round).for_each(|(times, time)| times.push(time));
    }
    let names = [
        "one named item",
        "one named user",
        "a top ten after that",
        "a top ten again",
        "a top ten on a new connection",
    ];
    names.into_iter().zip(times).for_each(|(name, times)| report(name, median(times)));
    Ok(())
}
