//! Compares the staged rows with their table, and lists what to add and what to remove.
//!
//! Each row has a subject: an order, a user's rating of an item, an item's attribute or its labels. Any other event
//! is its own subject. SQLite sorts the rows by subject on disk, so only one subject's rows are in memory.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::Connection;

use super::kind::InputKind;

type Fingerprint = [u8; 16];

struct SortedRow {
    subject: Fingerprint,
    /// 0 for a row of the table.
    file: u32,
    rowid: i64,
    /// `None` where each row is its own subject, which leaves less to sort.
    content: Option<Fingerprint>,
    /// Whether the files say all there is to say about its subject.
    replaces: bool,
    is_withdrawn: bool,
    /// Whether an equal row in another file is another event.
    adds_up: bool,
}

/// Fills `temp.unseen` with rowids of `temp.staged`, and `temp.outdated` with rowids of the table.
pub fn list(db: &Connection, kind: InputKind) -> Result<()> {
    db.execute_batch(
        "DROP TABLE IF EXISTS temp.unseen; CREATE TEMP TABLE unseen (id INTEGER);
         DROP TABLE IF EXISTS temp.outdated; CREATE TEMP TABLE outdated (id INTEGER)",
    )?;
    let mut add = db.prepare("INSERT INTO temp.unseen VALUES (?)")?;
    let mut remove = db.prepare("INSERT INTO temp.outdated VALUES (?)")?;
    let mut compare = |rows: &[SortedRow]| -> rusqlite::Result<()> {
        let (stored, staged) = rows.split_at(rows.partition_point(|row| row.file == 0));
        let wanted = wanted(staged, kind);
        // Order matters, since of two ratings the later counts.
        let kept = stored.iter().zip(&wanted).take_while(|(old, new)| old.content == new.content).count();
        if staged.iter().any(|row| row.replaces) {
            stored[kept..].iter().try_for_each(|row| remove.execute([row.rowid]).map(drop))?;
        }
        wanted[kept..].iter().try_for_each(|row| add.execute([row.rowid]).map(drop))
    };
    let mut sorted = db.prepare(&sorted_rows(db, kind)?)?;
    let mut rows: Vec<SortedRow> = Vec::new();
    for row in sorted.query_map([], |row| row.try_into())? {
        let (subject, file, rowid, content, replaces, is_withdrawn, adds_up) = row?;
        if rows.last().is_some_and(|last| last.subject != subject) {
            compare(&rows)?;
            rows.clear();
        }
        rows.push(SortedRow { subject, file, rowid, content, replaces, is_withdrawn, adds_up });
    }
    compare(&rows)?;
    Ok(db.execute_batch("CREATE INDEX temp.unseen_in_order ON unseen (id)")?)
}

/// Which of one subject's staged rows the table should hold.
///
/// The same click twice in one file is two clicks. In two files it is one if it has a time, since exports overlap.
/// For a fact, once is enough.
fn wanted(staged: &[SortedRow], kind: InputKind) -> Vec<&SortedRow> {
    let mut wanted: Vec<&SortedRow> = Vec::new();
    if let [only] = staged {
        return if only.is_withdrawn { wanted } else { vec![only] };
    }
    let mut copies: HashMap<_, usize> = HashMap::new();
    for file in staged.chunk_by(|a, b| a.file == b.file) {
        // An order that one file has may be cancelled in the next.
        if kind.is_log() && file.iter().any(|row| row.is_withdrawn) {
            wanted.clear();
            copies.clear();
        }
        let mut copies_in_file: HashMap<_, usize> = HashMap::new();
        for row in file.iter().filter(|row| !row.is_withdrawn) {
            let in_file = copies_in_file.entry(row.content).or_default();
            *in_file = if kind.is_log() { *in_file + 1 } else { 1 };
            let in_all = copies.entry(row.content).or_default();
            if row.adds_up || *in_file > *in_all {
                *in_all += 1;
                wanted.push(row);
            }
        }
    }
    wanted
}

/// A query for the fields of `SortedRow`, from the table and the files.
fn sorted_rows(db: &Connection, kind: InputKind) -> Result<String> {
    let (table, content) = (kind.table(), format!("fingerprint({})", kind.field_names()));
    let (subject, replaces) = match kind {
        InputKind::Attributes => ("fingerprint(item, name)".into(), "true".into()),
        InputKind::UserAttributes => ("fingerprint(user, name)".into(), "true".into()),
        InputKind::Labels => ("fingerprint(item)".into(), "true".into()),
        // Ratings at different times are a history. Without a time, only one can stand.
        InputKind::Ratings => {
            let both = format!("(SELECT user, item, at FROM temp.staged UNION ALL SELECT user, item, at FROM {table})");
            let is_untimed = is_among(db, "fingerprint(user, item)", &format!("{both} WHERE at ISNULL"))?;
            let is_untimed = is_untimed.unwrap_or("false".into());
            (format!("fingerprint(user, item, iif({is_untimed}, NULL, at))"), "true".into())
        }
        // An order's number alone could also be that of a visit, of a return, or of another shop's order.
        _ => {
            let nature = if kind == InputKind::Events { ", kind, ifnull(amount, 0) < 0" } else { "" };
            let order = format!("fingerprint(session, ifnull(at, user){nature})");
            match is_among(db, &order, "temp.staged WHERE is_order AND session NOTNULL")? {
                Some(is_named) => {
                    (format!("iif({is_named}, {order}, {content})"), format!("is_withdrawn OR {is_named}"))
                }
                None => (content.clone(), "is_withdrawn".into()),
            }
        }
    };
    let content = if content == subject { "NULL" } else { &content };
    let adds_up = if kind.is_log() { "at ISNULL" } else { "false" };
    Ok(format!(
        "SELECT * FROM (
             SELECT {subject}, 0, rowid, {content}, false, false, false FROM {table} UNION ALL
             SELECT {subject}, file, rowid, {content}, {replaces}, is_withdrawn, {adds_up} FROM temp.staged LIMIT -1)
         ORDER BY 1, 2, 3"
    ))
}

/// SQL for whether a row has the same `key` as one of `rows`; `None` if there are none.
fn is_among(db: &Connection, key: &str, rows: &str) -> Result<Option<String>> {
    db.execute_batch("DROP TABLE IF EXISTS temp.keys; CREATE TEMP TABLE keys (key PRIMARY KEY) WITHOUT ROWID")?;
    let count = db.execute(&format!("INSERT OR IGNORE INTO temp.keys SELECT {key} FROM {rows} ORDER BY 1"), [])?;
    Ok((count > 0).then(|| format!("{key} IN temp.keys")))
}
