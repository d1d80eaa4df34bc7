//! Ranked lists: what they hold, in what order, and why.

use rand::RngExt;
use rusqlite::Connection;

use crate::common::{column, empty, fails, one, summary};
use crate::site::{self, ITEMS, TOPICS, USERS, assert_on_topic, items};

fn scored(db: &Connection, call: &str) -> Vec<(i64, String, f64)> {
    let mut rows = db.prepare(&format!("SELECT * FROM {call}")).unwrap();
    rows.query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?))).unwrap().map(Result::unwrap).collect()
}

/// Trained, and then given documents that have no events, so that both sets of weights are in play.
fn with_new_items() -> Connection {
    let db = site::trained();
    (ITEMS..ITEMS + 12).for_each(|item| site::put_document(&db, item, item % TOPICS));
    summary(&db, "SELECT recsys_update()");
    db
}

#[test]
fn answers_follow_the_planted_structure() {
    let db = site::filled();
    let trained = site::train(&db);
    assert!(
        trained["held_out"]["next"].as_u64() >= Some(100) && trained["held_out"]["recommend"].as_u64() >= Some(100)
    );
    let shares = trained["blend"]["next"].as_object().unwrap();
    assert!((shares.values().map(|share| share.as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-4);
    assert!(
        ["vectors", "words", "behaviour", "transitions", "popularity"].iter().all(|name| shares.contains_key(*name))
    );
    for id in 0..12 {
        assert_on_topic(&db, &format!("recsys_similar({id}, 10)"), id % TOPICS);
        assert_on_topic(&db, &format!("recsys_recommend({id}, 3)"), id % TOPICS);
        assert_on_topic(&db, &format!("recsys_search('t{}w3', 10)", id % TOPICS), id % TOPICS);
        assert_eq!(items(&db, &format!("recsys_next('[{id}, {}]', 1)", id + TOPICS)), [id + 2 * TOPICS]);
        let alike: Vec<i64> = column(&db, &format!("SELECT CAST(user AS INTEGER) FROM recsys_similar_users({id}, 5)"));
        assert!(alike.len() == 5 && alike.iter().all(|&user| user % TOPICS == id % TOPICS && user != id), "{alike:?}");
    }
}

#[test]
fn a_list_with_k_is_the_start_of_the_list_without() {
    let (db, mut random) = (with_new_items(), site::random(7));
    for _ in 0..15 {
        let (item, user) = (random.random_range(0..ITEMS + 12), random.random_range(0..USERS + 5));
        for call in [
            format!("recsys_similar({item}"),
            format!("recsys_recommend({user}"),
            format!("recsys_next('[{user}, {item}]'"),
            format!("recsys_search('t1w{} any{user}'", item % 30),
            format!("recsys_search(recsys_infer('t2w{}')", item % 30),
            format!("recsys_keywords({item}"),
            format!("recsys_related_words('t3w{} - any1'", item % 30),
            format!("recsys_similar_users({}", user % USERS),
        ] {
            let all = scored(&db, &format!("{call})"));
            // A search by words ends with its matches.
            let fewest = if call.starts_with("recsys_search('") { 1 } else { 100 };
            assert!(
                all.len() > fewest && all.iter().zip(1..).all(|(row, rank)| row.0 == rank && row.2.is_finite()),
                "{call}"
            );
            assert!(all.is_sorted_by(|a, b| a.2 > b.2 || (a.2 == b.2 && a.1 < b.1)), "{call}");
            for k in [0, 1, random.random_range(2..100), 10_000] {
                assert_eq!(scored(&db, &format!("{call}, {k})")), all[..k.min(all.len())], "{call}, {k}");
            }
        }
    }
}

#[test]
fn the_bounded_scan_gives_the_exact_neighbours_among_many_vectors() {
    let (db, mut random) = (empty(), site::random(3));
    db.execute_batch("CREATE TABLE outside(item INTEGER PRIMARY KEY, vector)").unwrap();
    for item in 0..5000 {
        let vector: Vec<f32> = (0..37).map(|at| random.random_range(-1.0..1.0) + f32::from(at == item % 9)).collect();
        db.execute("INSERT INTO outside VALUES (?, ?)", (item, serde_json::to_string(&vector).unwrap())).unwrap();
    }
    summary(&db, r#"SELECT recsys_train('{"algorithm": "imported", "vectors": "outside"}')"#);
    for item in (0..5000).step_by(457) {
        let exact = format!(
            "SELECT b.item FROM recsys_item_vectors a, recsys_item_vectors b WHERE a.item = {item} AND b.item <> {item}
             ORDER BY recsys_cosine(a.vector, b.vector) DESC LIMIT 12"
        );
        assert_eq!(items(&db, &format!("recsys_similar({item}, 12)")), column::<i64>(&db, &exact));
    }
}

#[test]
fn all_and_only_what_a_user_has_not_seen_is_recommended() {
    let db = with_new_items();
    for user in (0..USERS).step_by(7) {
        let unseen = format!(
            "SELECT id FROM recsys_documents EXCEPT SELECT item FROM recsys_ratings WHERE user = {user}
             EXCEPT SELECT item FROM recsys_sessions WHERE user = {user} ORDER BY 1"
        );
        let offered = format!("SELECT item FROM recsys_recommend({user}) ORDER BY item");
        assert_eq!(column::<String>(&db, &offered), column::<String>(&db, &unseen));
    }
}

#[test]
fn the_parts_of_an_explanation_sum_to_the_score() {
    let (db, mut random) = (with_new_items(), site::random(9));
    for _ in 0..25 {
        let user = random.random_range(0..USERS + 10);
        for (_, item, score) in scored(&db, &format!("recsys_recommend({user})")).into_iter().step_by(23) {
            let sum: f64 = one(&db, &format!("SELECT sum(contribution) FROM recsys_explain({user}, {item})"));
            assert!((sum - score).abs() < 1e-6, "user {user}, item {item}: {sum} against {score}");
        }
    }
    let best = items(&db, "recsys_recommend(4, 1)")[0];
    let because: i64 =
        one(&db, &format!("SELECT CAST(because AS INTEGER) FROM recsys_explain(4, {best}) WHERE because NOT NULL"));
    assert_eq!(because % TOPICS, 4);
    let seen = "SELECT count(*) FROM recsys_explain(4, (SELECT item FROM recsys_ratings WHERE user = 4))";
    assert_eq!(one::<i64>(&db, seen), 0);
}

#[test]
fn a_join_explains_each_item_as_a_call_of_its_own_does() {
    let db = with_new_items();
    for options in ["{}", r#"{"diversity": 0.5}"#] {
        let parts = "SELECT e.signal || ifnull(e.because, '') || ' ' || e.contribution";
        let of_user = |user| {
            let of_item =
                |item| column::<String>(&db, &format!("{parts} FROM recsys_explain({user}, {item}, '{options}') e"));
            items(&db, &format!("recsys_recommend({user}, 10)")).into_iter().flat_map(of_item).collect::<Vec<_>>()
        };
        let joined = format!(
            "{parts} FROM json_each('[3, 4]') u, recsys_recommend(u.value, 10) r, recsys_explain(u.value, r.item, '{options}') e"
        );
        assert_eq!(column::<String>(&db, &joined), [of_user(3), of_user(4)].concat());
    }
}

#[test]
fn the_basis_says_what_a_row_rests_on() {
    let db = with_new_items();
    let bases = |call: &str| column::<String>(&db, &format!("SELECT DISTINCT basis FROM {call}"));
    assert_eq!(bases("recsys_recommend('stranger')"), ["popular"]);
    assert_eq!(bases("recsys_next('[\"nothing\"]')"), ["popular"]);
    assert_eq!(bases(&format!("recsys_recommend(1) WHERE CAST(item AS INTEGER) < {ITEMS}")), ["personal"]);
    assert_eq!(bases(&format!("recsys_recommend(1) WHERE CAST(item AS INTEGER) >= {ITEMS}")), ["content"]);
    assert_on_topic(&db, "recsys_recommend(1) WHERE basis = 'content' ORDER BY rank LIMIT 2", 1);
}

#[test]
fn odd_subjects_give_no_rows_and_odd_arguments_an_error() {
    let db = site::trained();
    for call in [
        "similar('none')",
        "similar(NULL)",
        "similar(x'00')",
        "search('zzz')",
        "search('')",
        "keywords('none')",
        "recommend(NULL)",
        "next(NULL)",
        "related_words('zzz')",
        "similar_users('none')",
        "predict(NULL)",
        "predict(1, NULL)",
        "explain(1, 'none')",
    ] {
        assert_eq!(one::<i64>(&db, &format!("SELECT count(*) FROM recsys_{call}")), 0, "{call}");
    }
    fails(&db, "SELECT * FROM recsys_similar(1, -1)", "not negative");
    fails(&db, "SELECT * FROM recsys_similar", "needs an argument");
    fails(&db, "SELECT * FROM recsys_similar(1, 2, 'defualt')", "did you mean \"default\"");
    fails(&db, "SELECT * FROM recsys_next('1, 2')", "JSON array");
    fails(&db, "SELECT * FROM recsys_search(x'0000803f')", "1 dimensions");
}

#[test]
fn a_join_calls_the_table_for_each_outer_row_and_uses_the_index() {
    let db = site::trained();
    let join =
        "SELECT a.id, b.id FROM recsys_documents a, recsys_similar(a.id, 3) s JOIN recsys_documents b ON b.id = s.item";
    let plan = |sql: &str| -> Vec<String> {
        db.prepare(&format!("EXPLAIN QUERY PLAN {sql}"))
            .unwrap()
            .query_map([], |row| row.get(3))
            .unwrap()
            .map(Result::unwrap)
            .collect()
    };
    let steps = plan(join);
    assert!(
        steps[0].starts_with("SCAN a") && steps[1].starts_with("SCAN s") && steps[2].starts_with("SEARCH b"),
        "{steps:?}"
    );
    assert_eq!(column::<String>(&db, join).len() as i64, 3 * ITEMS);
    let filtered = plan(
        "SELECT d.id FROM recsys_documents d JOIN recsys_recommend(1) r ON r.item = d.id WHERE d.text > 'b' ORDER BY rank LIMIT 10",
    );
    assert!(
        filtered.len() == 2 && filtered[0].starts_with("SCAN r") && filtered[1].starts_with("SEARCH d"),
        "{filtered:?}"
    );
}

#[test]
fn a_list_that_is_looked_up_by_item_gives_the_rows_that_reading_it_through_does() {
    let db = site::trained();
    db.execute_batch(
        "CREATE TABLE picks (plain, whole INTEGER, spelled TEXT);
         INSERT INTO picks SELECT value, value, value FROM json_each('[1, 7, \"7\", \"007\", 7.0, \"x\", null, 12, 9999]')",
    )
    .unwrap();
    for list in ["recommend(1)", "recommend(1, 40)", "similar(3)", "similar_users(3)", "predict(1)"] {
        let id = if list.contains("users") { "user" } else { "item" };
        for (key, more) in [("plain", ""), ("whole", ""), ("spelled", ""), ("whole", "AND rank <= 30 + p.rowid")] {
            let rows = |from: &str| {
                let more = if list.contains("predict") { "" } else { more };
                column::<String>(&db, &format!("{from} l ON l.{id} = p.{key} {more}"))
            };
            let select = format!("SELECT p.rowid || ' ' || quote(l.{id}) FROM picks p LEFT JOIN");
            let through = rows(&format!("WITH own AS MATERIALIZED (SELECT * FROM recsys_{list}) {select} own"));
            assert_eq!(rows(&format!("{select} recsys_{list}")), through, "{list}, {key}");
        }
    }
    let mut both = db.prepare("SELECT count(*) FROM recsys_similar(3) JOIN recsys_similar(4) USING (item)").unwrap();
    assert_eq!(both.query_row([], |row| row.get::<_, i64>(0)).unwrap(), ITEMS - 2);
    assert!(i64::from(both.get_status(rusqlite::StatementStatus::VmStep)) < 50 * ITEMS);
}

#[test]
fn a_list_that_is_filtered_by_item_stays_in_order_of_rank() {
    let db = site::trained();
    for filter in [
        "WHERE item IN (SELECT id FROM recsys_documents)",
        "WHERE item IN (1, 2, 3, 4, 5, 6, 7, 8, 9)",
        "WHERE item = 1 OR item = 2 OR item = 3 OR item = 4",
        "JOIN json_each('[1, 2, 3, 4, 5, 6, 7, 8, 9]') ON item = '' || value",
        "JOIN recsys_documents ON id = item",
    ] {
        let ranks: Vec<i64> = column(&db, &format!("SELECT rank FROM recsys_similar(30) {filter}"));
        assert!(ranks.len() > 3 && ranks.is_sorted(), "{filter}: {ranks:?}");
    }
}

#[test]
fn thin_data_gives_sensible_lists_with_no_options() {
    let texts = empty();
    site::add_documents(&texts, 60);
    let (ratings, likes, clicks) = (empty(), empty(), empty());
    site::add_ratings(&ratings);
    site::add_ratings(&likes);
    likes
        .execute_batch("DELETE FROM recsys_ratings WHERE rating < 4; UPDATE recsys_ratings SET rating = 1, at = NULL")
        .unwrap();
    site::add_sessions(&clicks, false);
    for db in [&texts, &ratings, &likes, &clicks] {
        summary(db, "SELECT recsys_train()");
        for item in 0..TOPICS {
            assert_on_topic(db, &format!("recsys_similar({item}, 5)"), item);
            assert_on_topic(db, &format!("recsys_next('[{item}]', 3)"), item);
        }
        assert_eq!(items(db, "recsys_recommend('stranger', 10)").len(), 10);
    }
    for db in [&ratings, &likes] {
        (0..TOPICS).for_each(|user| assert_on_topic(db, &format!("recsys_recommend({user}, 5)"), user));
    }
    assert_eq!(one::<f64>(&likes, "SELECT recsys_predict(1, 2)"), 1.0);
    fails(&clicks, "SELECT recsys_predict(1, 2)", "no ratings");
    fails(&clicks, "SELECT * FROM recsys_search('word')", "no text");
}

#[test]
fn each_signal_ranks_by_itself() {
    let db = site::filled();
    for signal in ["vectors", "words", "behaviour", "transitions"] {
        summary(
            &db,
            &format!(
                r#"SELECT recsys_train('{{"signals": ["{signal}"], "dimensions": 16, "epochs": 15, "threads": 1}}')"#
            ),
        );
        assert_on_topic(&db, "recsys_next('[2, 8]', 3)", 2);
        assert_on_topic(&db, "recsys_similar(2, 3)", 2);
        // The baseline is the push away from what this user has rated badly.
        let named = "SELECT DISTINCT signal FROM recsys_recommend(2, 3) r, recsys_explain(2, r.item) WHERE signal <> 'baseline'";
        assert_eq!(column::<String>(&db, named), [signal]);
    }
}
