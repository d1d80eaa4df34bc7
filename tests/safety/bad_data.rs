//! Bad data gets an error that names it, and loses nothing.

use crate::common::{fails, one, summary};
use crate::site::{self, assert_orderly, rows, run};

#[test]
fn an_unreadable_value_is_named_and_the_model_stays() {
    let db = site::trained("");
    for (table, row, named) in [
        ("documents", "'x', 'title', CAST(x'6f6bff' AS TEXT)", "is not valid UTF-8"),
        ("documents", "'x', x'00ff', 'text'", "the title (a BLOB of 2 bytes) is not text"),
        ("documents", "'a' || char(0) || 'b', 'title', 'text'", "holds a NUL"),
        ("documents", "x'01', 'title', 'text'", "is not an integer or text"),
        ("ratings", "'u1', 'd1', 9e999, 1", "the rating inf is not a finite number"),
        ("ratings", "'u1', 'd1', 'NaN', 1", "the rating 'NaN' is not a finite number"),
        ("ratings", "'u1', 'd1', 1e300, 1", "rescale the ratings"),
        ("ratings", "CAST(x'c3' AS TEXT), 'd1', 3, 1", "not valid UTF-8"),
        ("sessions", "'s1', 'd1', 'teatime', NULL", "the at 'teatime' is not a time"),
        ("sessions", "'s1', 'd1', CAST(x'ff' AS TEXT), NULL", "is not a time"),
        ("sessions", "'s1', 'd1', -9e999, NULL", "is not a time"),
        ("labels", "'d1', x'01'", "is not an integer or text"),
    ] {
        run(&db, &format!("BEGIN; INSERT INTO recsys_{table} VALUES ({row})"));
        let (before, place) = (site::state(&db), format!("recsys_{table}, row {}", db.last_insert_rowid()));
        for writer in if table == "labels" { &["fit_labels"][..] } else { &["train", "update"] } {
            fails(&db, &format!("SELECT recsys_{writer}()"), named);
            fails(&db, &format!("SELECT recsys_{writer}()"), &place);
        }
        assert_eq!(site::state(&db), before);
        run(&db, "ROLLBACK");
    }
}

#[test]
fn a_nul_in_a_text_parts_words_and_events_of_missing_items_are_never_listed() {
    let db = site::trained("");
    run(
        &db,
        "INSERT INTO recsys_documents VALUES ('nul', NULL, 'before' || char(0) || 'zebra');
         INSERT INTO recsys_ratings SELECT DISTINCT user, 'missing', 5, 1 FROM recsys_ratings WHERE user <> 'u1';
         INSERT INTO recsys_sessions VALUES ('s1', 'missing', 1, NULL), ('s1', NULL, 2, NULL)",
    );
    let trained = summary(&db, "SELECT recsys_train()");
    assert!(
        trained["warnings"].to_string().contains("never listed") && trained["skipped"]["sessions"] == 1,
        "{trained}"
    );
    assert_eq!(one::<String>(&db, "SELECT item FROM recsys_search('zebra', 1)"), "nul");
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_recommend('u4') WHERE item = 'missing'"), 0);
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_similar('d1') WHERE item = 'missing'"), 0);
}

#[test]
fn malformed_options_are_named() {
    let (db, deep) = (site::trained(""), format!(r#"{{"signals": {}}}"#, "[".repeat(100_000)));
    for (options, named) in [
        ("{", "not valid JSON"),
        ("[1]", "must be a JSON object"),
        (&deep, "not valid JSON"),
        (r#"{"dimension": 5}"#, r#"did you mean "dimensions""#),
        (r#"{"dimensions": 0}"#, "from 1 to 4096"),
        (r#"{"epochs": 1.5}"#, "a whole number"),
        (r#"{"alpha": 1e999}"#, "not valid JSON"),
        (r#"{"ratings": "recsys_ratings; DROP TABLE recsys_labels"}"#, "cannot read"),
        (r#"{"ratings": {"user": "nobody"}}"#, "has no column"),
    ] {
        fails(&db, &format!("SELECT recsys_train('default', '{options}')"), named);
    }
}

#[test]
fn every_function_takes_every_kind_of_value_in_every_place() {
    const VALUES: &[&str] = &[
        "NULL",
        "''",
        "x''",
        "0",
        "-1",
        "1.5",
        "9e999",
        "-9223372036854775808",
        "x'ff'",
        "x'0000c07f0000807f00000000ffff7f7f'",
        "x'ffff7f7fffff7f7fffff7f7f01000000'",
        "zeroblob(16)",
        "CAST(x'ff00' AS TEXT)",
        "char(0)",
        "'[[]]'",
        "'[1e39]'",
        "'{}'",
        "'main'",
    ];
    let calls: &[(&str, &[&str])] = &[
        ("recsys_predict", &["'u1'", "'d1'", "'default'"]),
        ("recsys_score", &["'u1'", "'d1'", "'default'", "NULL"]),
        ("recsys_infer", &["'moon'", "'default'"]),
        ("recsys_cosine", &["'[1, 2, 3, 4]'", "'[4, 3, 2, 1]'"]),
        ("recsys_train", &["'default'", "NULL"]),
        ("recsys_update", &["'default'", "NULL"]),
        ("recsys_fit_users", &["'default'", "NULL"]),
        ("recsys_fit_labels", &["'default'", "NULL"]),
        ("recsys_use", &["'default'"]),
        ("recsys_drop", &["'default'"]),
        ("recsys_copy", &["'default'", "'temp'"]),
        ("recsys_forget", &["'u1'"]),
        ("* FROM recsys_similar", &["'d1'", "3", "'default'"]),
        ("* FROM recsys_search", &["'moon'"]),
        ("* FROM recsys_suggest", &["'moo'", "3", "'default'"]),
        ("* FROM recsys_keywords", &["'d1'"]),
        ("* FROM recsys_related_words", &["'moon'"]),
        ("* FROM recsys_recommend", &["'u1'"]),
        ("* FROM recsys_next", &["'[]'"]),
        ("* FROM recsys_similar_users", &["'u1'"]),
        ("* FROM recsys_classify", &["'d1'"]),
        ("rating FROM recsys_predict", &["'u1'", "'d1'"]),
        ("* FROM recsys_explain", &["'u1'", "'d22'"]),
        ("* FROM recsys_evaluate", &["NULL"]),
        ("recsys_arm", &["'e'", "'u1'", "NULL"]),
        ("* FROM recsys_experiment", &["'e'", "NULL"]),
    ];
    let db = site::trained("");
    for (call, usual) in calls {
        for (place, value) in (0..usual.len()).flat_map(|place| VALUES.iter().map(move |value| (place, value))) {
            let mut arguments = usual.to_vec();
            arguments[place] = value;
            let sql = format!("SELECT {call}({})", arguments.join(", "));
            run(&db, "BEGIN");
            assert_orderly(&rows(&db, &sql), &sql);
            assert_eq!(one::<String>(&db, "SELECT recsys_check()"), "ok", "{sql}");
            run(&db, "ROLLBACK");
        }
    }
}
