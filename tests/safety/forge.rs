//! Format 1's checksums, written out a second time, so that tests can alter a model and leave them valid.

use std::hash::{BuildHasher, RandomState};

use rand::RngExt;
use rusqlite::types::Value;
use rusqlite::{Connection, params};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::common::{column, one};
use crate::trials::{Random, pick};

/// Gives the only model a new token, which no cache knows, and the checksum that goes with it.
pub fn seal(db: &Connection) {
    seal_model(db, one(db, "SELECT id FROM recsys_catalog"));
}

pub fn seal_model(db: &Connection, id: i64) {
    let token = RandomState::new().hash_one(0) as i64;
    let hash = |column| {
        let text: String = one(db, &format!("SELECT {column} FROM recsys_catalog WHERE id = {id}"));
        format!(" {}", xxh3_64(text.as_bytes()))
    };
    let described = ["name", "algorithm", "options", "summary", "trained_at"].map(hash).concat();
    let line = "format('%d %s %d %d %d\n', id, name, row_count, page_rows, width)";
    let lines: Vec<String> = column(db, &format!("SELECT {line} FROM recsys_sections WHERE model = {id} ORDER BY id"));
    let checksum = xxh3_64(format!("{token}{described}\n{}", lines.concat()).as_bytes()) as i64;
    db.execute("UPDATE recsys_catalog SET token = ?1, checksum = ?2 WHERE id = ?3", [token, checksum, id]).unwrap();
}

/// The ids of a section's pages.
pub fn pages(db: &Connection, section: &str) -> Vec<i64> {
    column(
        db,
        &format!(
            "SELECT p.id FROM recsys_sections s JOIN recsys_pages p ON p.id BETWEEN s.id << 32 AND (s.id << 32) + 99999 WHERE name = '{section}'"
        ),
    )
}

/// Changes a page's bytes, and gives it the checksum that goes with them.
pub fn rewrite(db: &Connection, section: &str, page: i64, change: impl FnOnce(&mut Vec<u8>)) {
    let select = "SELECT key, bias, data FROM recsys_pages WHERE id = ?1";
    let (key, bias, mut data): (Value, Option<f32>, Vec<u8>) =
        db.query_row(select, [page], |row| row.try_into()).unwrap();
    change(&mut data);
    let key = match key {
        Value::Text(text) => xxh3_64(format!("t{text}").as_bytes()),
        Value::Null => 0,
        other => panic!("the site has no id such as {other:?}"),
    };
    let caption = [u64::from(page as u32), key, bias.map_or(u64::MAX, |bias| bias.to_bits().into())];
    let place = xxh3_64_with_seed(caption.map(u64::to_le_bytes).as_flattened(), xxh3_64(section.as_bytes()));
    let checksum = xxh3_64_with_seed(&data, place) as i64;
    db.execute("UPDATE recsys_pages SET data = ?2, checksum = ?3 WHERE id = ?1", params![page, data, checksum])
        .unwrap();
}

/// One to three changes, with a leaning toward values that decoders get wrong.
pub fn mutate(bytes: &mut Vec<u8>, random: &mut Random) {
    for _ in 0..pick(random, &[1, 1, 2, 3]) {
        // Lengths and settings come first.
        let reach = bytes.len().min(pick(random, &[16, 64, usize::MAX, usize::MAX]));
        let at = random.random_range(0..reach.max(1));
        let number = pick(random, &[0, 1, 23, 24, 25, 100, 65_536, u32::MAX >> 1, u32::MAX]).to_le_bytes();
        let float = pick(random, &[f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 1e-44, 1e19, -1.0])
            .to_le_bytes();
        let (at, removed, added): (usize, usize, Vec<u8>) = match random.random_range(0..10) {
            0 | 1 => (at, 1, vec![bytes.get(at).unwrap_or(&0) ^ 1 << random.random_range(0..8)]),
            2 => (at, 1, vec![pick(random, &[0, 1, 2, 3, 127, 128, 255])]),
            3 => (at & !3, 4, number.into()),
            4 => (at & !3, 4, float.into()),
            5 => (at, 4, float.into()),
            // A large number of variable length, in place of a small one.
            6 => (at, 1, [vec![0xff; random.random_range(1..10)], vec![1]].concat()),
            7 => (at, pick(random, &[1, 4, 8, usize::MAX]), Vec::new()),
            8 => (at, 0, bytes[at..].iter().take(pick(random, &[1, 4, 8, 20])).copied().collect()),
            _ => (at, 2, vec![random.random(), random.random()]),
        };
        bytes.splice(at..bytes.len().min(at.saturating_add(removed)), added);
    }
}
