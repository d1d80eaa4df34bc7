//! Measures `recsys_search` beside FTS5 on a database whose `recsys_documents` are filled.
//!
//!     cargo bench --bench search -- --file site.db
//!
//! It trains a model if the file has none, and otherwise writes nothing to it. With a table
//! `questions (query, item)`, a row for each right answer, it times those and gives their nDCG@10. Otherwise it times
//! three words drawn from a document. It times a top ten, a count by facet and a suggestion. Then it searches for 1,000
//! titles: whole, with a typing error, and unfinished.

#[path = "../tests/common/mod.rs"]
mod common;

use std::time::Instant;

use common::{column, one};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rusqlite::Connection;
use rusqlite::types::Value;

const DRAWN_QUERIES: usize = 300;
const TITLES: usize = 1000;
const OURS: &str = "SELECT item FROM recsys_search(?, 10)";
const THEIRS: &str = "SELECT rowid FROM peer.fts(?) ORDER BY rank LIMIT 10";
/// The sections that BM25 reads. The topics and the vectors serve the other lists too.
const INDEX: &str = "'word_dictionary', 'word_terms', 'text_analyzer', 'text_summary', 'text_records', 'text_measures',
                     'text_base', 'title_base', 'text_recent', 'title_recent', 'attribute_words', 'attribute_base',
                     'attribute_recent'";

fn main() -> rusqlite::Result<()> {
    let file = std::env::args().skip_while(|argument| argument != "--file").nth(1).expect("--file names a database");
    let (db, mut random) = (common::open(file), Xoshiro256PlusPlus::seed_from_u64(1));
    if one::<i64>(&db, "SELECT count(*) FROM recsys_models") == 0 {
        one::<String>(&db, "SELECT recsys_train()");
    }
    db.execute_batch(
        "ATTACH '' AS peer;
         PRAGMA peer.cache_size = -1000000;
         CREATE VIRTUAL TABLE peer.fts USING fts5(title, text, content = '', tokenize = 'porter unicode61');
         INSERT INTO peer.fts (rowid, title, text) SELECT rowid, title, text FROM recsys_documents;
         INSERT INTO peer.fts (fts) VALUES ('optimize')",
    )?;
    let ours = format!(
        "SELECT total(length(data)) FROM recsys_pages WHERE id >> 32 IN (SELECT id FROM recsys_sections WHERE name IN ({INDEX}))"
    );
    let theirs = "SELECT total(length(block)) + (SELECT total(length(sz)) FROM fts_docsize) FROM fts_data";
    println!("index: {:.2} MB, and FTS5's {:.2} MB", one::<f64>(&db, &ours) * 1e-6, one::<f64>(&db, theirs) * 1e-6);
    let mut rows: Vec<i64> = column(&db, "SELECT rowid FROM recsys_documents");
    rows.shuffle(&mut random);
    let field = |name: &str, row: &i64| -> String {
        one(&db, &format!("SELECT coalesce({name}, '') FROM recsys_documents WHERE rowid = {row}"))
    };
    let has_questions = db.table_exists(None, "questions")?;
    let queries: Vec<String> = if has_questions {
        column(&db, "SELECT DISTINCT query FROM questions")
    } else {
        let draw = |text: String| words(&text).sample(&mut random, 3).copied().collect::<Vec<_>>().join(" ");
        rows.iter().take(DRAWN_QUERIES).map(|row| field("nullif(text, ''), title", row)).map(draw).collect()
    };
    race(&db, &queries, has_questions)?;
    time_the_page(&db, &queries, &mut random)?;
    let titles = rows.iter().map(|row| field("title", row)).filter(|title| title.contains(char::is_alphabetic));
    find_titles(&db, &titles.take(TITLES).collect::<Vec<_>>(), &mut random)
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// The two take turns, query by query. The first round also reads from the file what it is the first to need.
fn race(db: &Connection, queries: &[String], has_questions: bool) -> rusqlite::Result<()> {
    let mut statements = [db.prepare(OURS)?, db.prepare(THEIRS)?];
    for round in ["first", "again"] {
        let (mut times, mut gains) = ([Vec::new(), Vec::new()], [0.0; 2]);
        for query in queries.iter().filter(|query| !words(query).is_empty()) {
            let any_word = joined(query, " OR ");
            for (side, (asked, key)) in [(query, "id"), (&any_word, "rowid")].into_iter().enumerate() {
                let start = Instant::now();
                let found =
                    statements[side].query_map([asked], |row| row.get(0))?.collect::<Result<Vec<Value>, _>>()?;
                times[side].push(start.elapsed().as_secs_f64() * 1e3);
                if has_questions {
                    let sql = format!(
                        "SELECT d.{key} FROM questions q JOIN recsys_documents d ON d.id = q.item WHERE query = ?"
                    );
                    let right =
                        db.prepare(&sql)?.query_map([query], |row| row.get(0))?.collect::<Result<Vec<Value>, _>>()?;
                    gains[side] += ndcg(&found, &right);
                }
            }
        }
        for ((name, times), gain) in ["recsys_search", "FTS5"].into_iter().zip(times).zip(gains) {
            let quality =
                if has_questions { format!(", nDCG@10 {:.4}", gain / times.len() as f64) } else { String::new() };
            println!("{name:13} ({round}): {}{quality}", described(times));
        }
    }
    Ok(())
}

/// The facet is a title's first letter. A suggestion is for the query cut at a random place. All take turns.
fn time_the_page(db: &Connection, queries: &[String], random: &mut Xoshiro256PlusPlus) -> rusqlite::Result<()> {
    let facets = |rows: &str| format!("SELECT count(*) FROM {rows} GROUP BY substr(d.title, 1, 1)");
    let ours =
        |options| facets(&format!("recsys_search(?, NULL, '{options}') s JOIN recsys_documents d ON d.id = s.item"));
    let theirs = facets("peer.fts(?) f JOIN recsys_documents d ON d.rowid = f.rowid");
    let asked = [
        ("top ten", OURS.to_owned()),
        ("suggestions", "SELECT phrase FROM recsys_suggest(?, 10)".into()),
        ("facets with every_word", ours(r#"{"every_word": true}"#)),
        ("facets", ours("{}")),
        ("FTS5's facets with AND", theirs.clone()),
        ("FTS5's facets with OR", theirs),
    ];
    let mut statements = asked.iter().map(|(_, sql)| db.prepare(sql)).collect::<rusqlite::Result<Vec<_>>>()?;
    let mut times = vec![Vec::new(); asked.len()];
    for query in queries.iter().filter(|query| !words(query).is_empty()) {
        let start: String = query.chars().take(random.random_range(1..=query.chars().count())).collect();
        let arguments = [query, &start, query, query, &joined(query, " AND "), &joined(query, " OR ")];
        for ((statement, argument), times) in statements.iter_mut().zip(arguments).zip(&mut times) {
            let start = Instant::now();
            statement.query_map([argument], |_| Ok(()))?.try_for_each(|row| row)?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
    }
    asked.iter().zip(times).for_each(|((name, _), times)| println!("{name:22}: {}", described(times)));
    Ok(())
}

/// For FTS5.
fn joined(query: &str, operator: &str) -> String {
    words(query).iter().map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(operator)
}

fn described(mut times: Vec<f64>) -> String {
    times.sort_by(f64::total_cmp);
    format!("median {:.2} ms, mean {:.2} ms", times[times.len() / 2], times.iter().sum::<f64>() / times.len() as f64)
}

fn ndcg(found: &[Value], right: &[Value]) -> f64 {
    let gain = |rank: usize| (rank as f64 + 2.0).log2().recip();
    let reached: f64 = (0..found.len()).filter(|&rank| right.contains(&found[rank])).map(gain).sum();
    reached / (0..right.len().clamp(1, 10)).map(gain).sum::<f64>()
}

/// Any item with the same title counts as right.
fn find_titles(db: &Connection, titles: &[String], random: &mut Xoshiro256PlusPlus) -> rusqlite::Result<()> {
    let mut search =
        db.prepare("SELECT 1 FROM recsys_search(?, ?) s JOIN recsys_documents d ON d.id = s.item WHERE d.title = ?")?;
    let mut found = [0; 3];
    for title in titles {
        let queries = [(title.clone(), 1), (mistyped(title, random), 3), (unfinished(title), 3)];
        for (found, (query, rows)) in found.iter_mut().zip(queries) {
            *found += usize::from(search.exists((query, rows, title))?);
        }
    }
    let [whole, mistyped, unfinished] = found.map(|found| 100.0 * found as f64 / titles.len() as f64);
    println!("titles: {whole:.1}% first; in the top three, {mistyped:.1}% mistyped and {unfinished:.1}% unfinished");
    Ok(())
}

/// One letter is dropped, replaced, swapped with the next or preceded by another.
fn mistyped(title: &str, random: &mut Xoshiro256PlusPlus) -> String {
    let mut letters: Vec<char> = title.chars().collect();
    let places: Vec<usize> = (0..letters.len()).filter(|&at| letters[at].is_alphabetic()).collect();
    let (at, other) = (places[random.random_range(0..places.len())], random.random_range('a'..='z'));
    match random.random_range(0..4) {
        0 => _ = letters.remove(at),
        1 => letters.insert(at, other),
        2 if places.contains(&(at + 1)) => letters.swap(at, at + 1),
        _ => letters[at] = other,
    }
    letters.into_iter().collect()
}

/// The last word is cut in half.
fn unfinished(title: &str) -> String {
    let whole = title.trim_end_matches(|c: char| !c.is_alphanumeric());
    let last = words(whole).pop().unwrap_or_default().chars().count();
    whole.chars().take(whole.chars().count() - last / 2).collect()
}
