//! Damaged and foreign files.

use rand::RngExt;
use rusqlite::types::Value;
use rusqlite::{Connection, params};

use crate::common::{column, fails, one};
use crate::site::{self, File, answers, assert_orderly, assert_sound, rows, run};
use crate::trials::{self, Random, pick};
use crate::{faults, forge, shop};

/// Each private table with its key and its columns. Pages, which hold the sections, get most of the blows.
const TABLES: &[(&str, &str, &[&str])] = &[
    ("recsys_pages", "id", &["data"]),
    ("recsys_pages", "id", &["data"]),
    ("recsys_pages", "id", &["data"]),
    ("recsys_pages", "id", &["id", "key", "bias", "checksum"]),
    ("recsys_sections", "id", &["id", "model", "name", "row_count", "page_rows", "width"]),
    ("recsys_catalog", "id", &["id", "name", "token", "checksum", "algorithm", "options", "summary", "trained_at"]),
    ("recsys_config", "key", &["key", "value"]),
];

/// Changes one value or deletes one row, and says which. `None` if that changed nothing, or SQLite refused.
fn corrupt(db: &Connection, random: &mut Random) -> Option<String> {
    let (table, key, columns) = pick(random, TABLES);
    let mut keys: Vec<Value> = column(db, &format!("SELECT {key} FROM {table}"));
    if table == "recsys_pages" {
        let sections: Vec<String> = column(db, "SELECT name FROM recsys_sections WHERE row_count > 0");
        keys =
            forge::pages(db, &sections[random.random_range(0..sections.len())]).into_iter().map(Value::from).collect();
    }
    let (row, name) = (&keys[random.random_range(0..keys.len())], pick(random, columns));
    if random.random_bool(0.1) {
        db.execute(&format!("DELETE FROM {table} WHERE {key} = ?1"), [row]).unwrap();
        return Some(format!("{table} {row:?} deleted"));
    }
    let old: Value =
        db.query_row(&format!("SELECT {name} FROM {table} WHERE {key} = ?1"), [row], |row| row.get(0)).unwrap();
    let mut mutated = |mut bytes: Vec<u8>| {
        forge::mutate(&mut bytes, random);
        Value::Blob(bytes)
    };
    let (new, cast) = match old.clone() {
        Value::Blob(bytes) => (mutated(bytes), "?2"),
        Value::Text(text) => (mutated(text.into()), "CAST(?2 AS TEXT)"),
        Value::Integer(number) => ((number ^ 1 << random.random_range(0..64)).into(), "?2"),
        _ => (pick(random, &[7.5, f64::INFINITY]).into(), "?2"),
    };
    let value =
        if random.random_bool(0.15) { pick(random, &["NULL", "-1", "0", "'x'", "x'00'", "9e999"]) } else { cast };
    let update = format!("UPDATE {table} SET {name} = {value} WHERE {key} = ?1 AND {name} IS NOT {value} AND ?2 IS ?2");
    let changed = db.execute(&update, params![row, new]).ok()?;
    (changed > 0).then(|| format!("{table} {row:?}: {name} = {value}, where ?2 is {new:?}"))
}

#[test]
fn any_corruption_is_named_and_never_changes_an_answer() {
    let sites: Vec<_> = shop::every_kind_of_model().into_iter().map(|(_, db)| (answers(&db), db)).collect();
    trials::cases("corruptions", 600, |random| {
        let (expected, db) = &sites[random.random_range(0..sites.len())];
        run(db, "BEGIN");
        forge::seal(db);
        let blow = std::iter::repeat_with(|| corrupt(db, random)).flatten().next().unwrap();
        let verdict = rows(db, "SELECT recsys_check()");
        assert_ne!(verdict, Ok(vec![vec![Value::Text("ok".into())]]), "{blow}");
        assert!(verdict.as_ref().err().is_none_or(|message| message.contains("load a newer")), "{blow}: {verdict:?}");
        for (answer, expected) in answers(db).iter().zip(expected) {
            assert_orderly(answer, &blow);
            assert!(answer.is_err() || answer == expected, "{blow}: {answer:?}");
        }
        run(db, "ROLLBACK");
    });
}

#[test]
fn the_check_names_the_place_and_a_retraining_repairs_it() {
    let db = site::trained("");
    let page = forge::pages(&db, "item_vectors")[3];
    for (blow, named) in [
        (
            &*format!("UPDATE recsys_pages SET data = zeroblob(16) WHERE id = {page}"),
            "item_vectors fails its checksum on page 3",
        ),
        (
            &format!("DELETE FROM recsys_pages WHERE id = {page}"),
            "model \"default\": the section item_vectors lacks page 3",
        ),
        (
            &format!("INSERT INTO recsys_pages VALUES ({page} + 99, NULL, NULL, 0, x'')"),
            "item_vectors has pages past its end",
        ),
        (
            "INSERT INTO recsys_pages VALUES (-5, NULL, NULL, 0, x''), (1 << 60, NULL, NULL, 0, x'')",
            "recsys_pages has rows of no section",
        ),
        ("DELETE FROM recsys_sections WHERE name = 'rankers@2'", "recsys_sections do not match"),
        ("UPDATE recsys_sections SET id = -id WHERE name = 'rankers@2'", "recsys_sections do not match"),
        ("UPDATE recsys_sections SET width = 'x'", "a row of recsys_sections is malformed"),
        ("UPDATE recsys_catalog SET options = '{'", "\"options\" in recsys_catalog"),
        ("UPDATE recsys_catalog SET trained_at = 'never'", "recsys_catalog"),
        ("DELETE FROM recsys_catalog", "recsys_sections has rows of no model"),
        ("DELETE FROM recsys_config WHERE key = 'format'", "recsys_config holds no valid format"),
        ("DELETE FROM recsys_config WHERE key = 'default_model'", "recsys_config names no model"),
        ("UPDATE recsys_config SET value = 2 WHERE key = 'format'", "an older format than the tables"),
        ("DROP TABLE recsys_config", "recsys_config"),
        ("DROP TABLE recsys_pages", "recsys_pages"),
        ("DROP TABLE recsys_sections", "recsys_sections"),
        ("DROP TABLE recsys_catalog", "recsys_catalog"),
        ("DROP TABLE recsys_writes", "recsys_writes"),
        ("DROP VIEW recsys_item_vectors", "recsys_item_vectors"),
    ] {
        run(&db, blow);
        let verdict: String = one(&db, "SELECT recsys_check()");
        assert!(verdict.contains(named), "{blow}: {verdict}");
        site::train(&db, "default", "");
        assert_sound(&db, blow);
    }
}

#[test]
fn indexes_and_shapes_out_of_range_are_damage_though_the_checksums_hold() {
    let db = site::trained("");
    let expect_damage = |section: &str, blow: &dyn Fn()| {
        run(&db, "BEGIN");
        blow();
        forge::seal(&db);
        let verdict: String = one(&db, "SELECT recsys_check()");
        assert!(verdict.contains("the section") && !verdict.contains("checksum"), "{section}: {verdict}");
        answers(&db).iter().for_each(|answer| assert_orderly(answer, section));
        run(&db, "ROLLBACK");
    };
    expect_damage("item_buckets", &|| {
        forge::rewrite(&db, "item_buckets", forge::pages(&db, "item_buckets")[0], |data| {
            let last_index = data.len() - 4;
            data[last_index..].copy_from_slice(&1000_u32.to_le_bytes());
        });
    });
    let rows = |section: &str| {
        one::<u32>(&db, &format!("SELECT min(row_count, page_rows) FROM recsys_sections WHERE name = '{section}'"))
            as usize
    };
    // In a packed page, the first row gets one value whose gap leads past the last item.
    let entry = &[0, 0, 0x80, 0x3f, 0xe8, 0x07, 127][..];
    for (section, value) in [
        ("transitions@2", &[0x80, 0x7d][..]),
        ("graph_edges", entry),
        ("behaviour_weights@2", entry),
        ("session_actors", &entry[..6]),
    ] {
        expect_damage(section, &|| {
            let page = [&[1], value, &vec![0; rows(section) - 1]].concat();
            forge::rewrite(&db, section, forge::pages(&db, section)[0], |data| *data = page);
        });
    }
    // The first user gets one click on such an item.
    expect_damage("user_events", &|| {
        let page = [vec![3, 0, 0xa0, 0x1f], vec![0; rows("user_events") - 1]].concat();
        forge::rewrite(&db, "user_events", forge::pages(&db, "user_events")[0], |data| *data = page);
    });
    for section in ["inventory", "conventions@2"] {
        expect_damage(section, &|| {
            forge::rewrite(&db, section, forge::pages(&db, section)[0], |data| *data = vec![0, 0])
        });
    }
    for section in column::<String>(&db, "SELECT name FROM recsys_sections") {
        for shape in [
            "row_count = 4294967295, page_rows = 1",
            "row_count = row_count + 1",
            "width = 4294967295",
            "page_rows = 0",
        ] {
            expect_damage(&section, &|| {
                run(&db, &format!("UPDATE recsys_sections SET {shape} WHERE name = '{section}'"))
            });
        }
    }
    forge::rewrite(&db, "user_events", forge::pages(&db, "user_events")[0], |_| {});
    forge::seal(&db);
    assert_sound(&db, "forging alone does no harm");
}

#[test]
fn a_forged_count_of_events_asks_for_no_memory() {
    let (db, audience) = (site::trained(""), "SELECT * FROM recsys_audience('d1')");
    let expected = rows(&db, audience).unwrap();
    let huge = [&[0xff; 8][..], &[1, 0, 0]].concat();
    forge::rewrite(&db, "event_counts", forge::pages(&db, "event_counts")[0], |data| *data = huge);
    forge::seal(&db);
    assert_eq!(rows(&db, audience), Ok(expected));
}

#[test]
fn a_forged_norm_gives_an_error_and_no_infinite_score() {
    let (_, db) = shop::every_kind_of_model().swap_remove(site::VARIANTS.len());
    let page = forge::pages(&db, "inventory_norms")[0];
    forge::rewrite(&db, "inventory_norms", page, |data| data[..4].copy_from_slice(&3e38_f32.to_le_bytes()));
    forge::seal(&db);
    answers(&db).iter().for_each(|answer| assert_orderly(answer, "a huge share of goals"));
    fails(&db, "SELECT recsys_score('u1', 'd2')", "a score is not a number");
}

#[test]
fn a_damaged_model_is_not_copied_and_can_be_dropped() {
    let (db, staging) = (site::trained(""), File::trained("DELETE"));
    run(&staging.open(), "UPDATE recsys_pages SET data = zeroblob(16) WHERE key = 'd3'");
    db.execute("ATTACH ?1 AS staging", [staging.path.to_str()]).unwrap();
    fails(&db, "SELECT recsys_copy('default', 'staging')", "damaged");
    assert_sound(&db, "the copy's target");
    run(&staging.open(), "SELECT recsys_drop('default')");
    assert_sound(&staging.open(), "after the drop");
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let file = File::trained("DELETE");
    run(&file.open(), "UPDATE recsys_config SET value = 99 WHERE key = 'format'");
    for change in ["", "DROP VIEW recsys_models; ALTER TABLE recsys_catalog RENAME COLUMN token TO later"] {
        let db = file.open();
        run(&db, change);
        let bytes = std::fs::read(&file.path).unwrap();
        let calls =
            faults::WRITERS.iter().chain(&["recsys_init()", "recsys_check()"]).map(|call| format!("SELECT {call}"));
        for sql in calls.chain(site::QUESTIONS.iter().map(|sql| sql.to_string())) {
            fails(&db, &sql, "is in format 99");
        }
        assert_eq!(std::fs::read(&file.path).unwrap(), bytes);
    }
}

#[test]
fn a_section_of_a_newer_version_is_refused_and_two_versions_of_one_are_damage() {
    let db = site::trained("");
    run(&db, "UPDATE recsys_sections SET name = 'item_ids@99' WHERE name = 'item_ids'");
    forge::seal(&db);
    for sql in ["SELECT recsys_check()", "SELECT recsys_update()"].iter().chain(site::QUESTIONS) {
        fails(&db, sql, "section item_ids is in version 99");
    }
    run(&db, "UPDATE recsys_sections SET name = 'item_ids' WHERE name = 'user_ids'");
    forge::seal(&db);
    assert!(one::<String>(&db, "SELECT recsys_check()").contains("item_ids is stored in two versions"));
    site::train(&db, "default", "");
    assert_sound(&db, "after a retraining");
}
