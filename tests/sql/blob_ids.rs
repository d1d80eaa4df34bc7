//! Keys that are BLOBs of 16 bytes, as many frameworks store a UUID.

use std::process::Command;

use rusqlite::Connection;

use crate::common::{column, fails, one, open, summary};

/// Generated: customer `n` buys six of the ten products of group `n % 4`, each in an order of its own.
const SHOP: &str = "
    CREATE TABLE numbers AS WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 599)
        SELECT n, unhex(printf('00ff%028x', n * 2654435761)) AS uuid FROM r;
    CREATE TABLE products (id BLOB PRIMARY KEY, title, text, n);
    INSERT INTO products SELECT uuid, 'Product ' || n, 'Of group g' || (n % 4), n FROM numbers WHERE n < 40;
    CREATE TABLE tags AS SELECT id AS item, 'g' || (n % 4) AS label FROM products;
    SELECT recsys_init();
    INSERT INTO recsys_events (user, item, at, session)
        SELECT u.uuid, p.id, o.n, o.uuid FROM numbers o JOIN numbers u ON u.n = o.n % 100
        JOIN products p ON p.n = (o.n / 100 + u.n / 4) % 10 * 4 + u.n % 4;
    INSERT INTO recsys_ratings SELECT user, item, 1 + at % 5, at FROM recsys_events WHERE at % 3 = 0;
    INSERT INTO recsys_attributes SELECT id, 'group', 'g' || (n % 4) FROM products;
    SELECT recsys_train('{\"documents\": \"products\", \"labels\": \"tags\", \"dimensions\": 8, \"progress\": false}');";

fn shop(path: impl AsRef<std::path::Path>) -> Connection {
    let db = open(path);
    db.execute_batch(SHOP).unwrap();
    db
}

fn uuid(n: u32) -> String {
    format!("(SELECT uuid FROM numbers WHERE n = {n})")
}

#[track_caller]
fn listed(db: &Connection, call: &str) -> Vec<u32> {
    column(db, &format!("SELECT n FROM recsys_{call} JOIN products ON id = item ORDER BY rank"))
}

#[test]
fn blobs_are_arguments_and_results_and_their_hex_stands_for_them_in_json() {
    let (db, one_id) = (shop(":memory:"), uuid(1));
    let mut offered = listed(&db, &format!("recommend({one_id}, 4)"));
    offered.sort_unstable();
    assert_eq!(offered, [25, 29, 33, 37]);
    for call in ["similar(@, 3)", "together(@, 3)", "together(json_array(hex(@)), 3)", "next(json_array(hex(@)), 3)"] {
        let groups = Vec::from_iter(listed(&db, &call.replace('@', &one_id)).iter().map(|n| n % 4));
        assert_eq!(groups, [1; 3], "{call}");
    }
    assert_eq!(listed(&db, &format!("trending(NULL, json_object('among', json_array(hex({one_id}))))")), [1]);
    summary(&db, "SELECT recsys_fit_labels()");
    assert_eq!(one::<String>(&db, &format!("SELECT label FROM recsys_classify({one_id}, 1)")), "g1");
    for (rows, count) in [
        (format!("recsys_audience({one_id}, 5) JOIN numbers ON uuid = user"), 5),
        (format!("recsys_predict({one_id}, {one_id}) JOIN products ON id = item"), 1),
        (format!("recsys_classify({})", uuid(99)), 0),
        ("recsys_item_vectors JOIN products ON id = item".into(), 40),
        ("recsys_user_weights JOIN numbers ON uuid = user".into(), 100),
    ] {
        assert_eq!(one::<u32>(&db, &format!("SELECT count(*) FROM {rows}")), count, "{rows}");
    }
    assert_eq!(one::<String>(&db, "SELECT recsys_check()"), "ok");
    fails(&db, "SELECT recsys_forget(x'0102')", "nor a BLOB of 16 bytes");
}

#[test]
fn live_lists_named_updates_and_forgetting_find_the_rows_of_a_blob() {
    let (db, user, new) = (shop(":memory:"), uuid(1), uuid(41));
    db.execute_batch(&format!(
        "INSERT INTO recsys_events (user, item, at) VALUES ({user}, {}, 600);
         INSERT INTO products VALUES ({new}, 'Product 41', 'Of group g1', 41)",
        uuid(25)
    ))
    .unwrap();
    assert!(!listed(&db, &format!(r#"recommend({user}, NULL, '{{"live": true}}')"#)).contains(&25));
    let named = format!("json_object('items', json_array(hex({new})), 'users', json_array(hex({user})))");
    summary(&db, &format!("SELECT recsys_update({named})"));
    let offered = listed(&db, &format!("recommend({user})"));
    assert!(offered.contains(&41) && !offered.contains(&25), "{offered:?}");

    summary(&db, &format!("SELECT recsys_forget({user})"));
    assert_eq!(one::<u32>(&db, &format!("SELECT count(*) FROM recsys_events WHERE user = {user}")), 0);
    assert_eq!(one::<u32>(&db, &format!("SELECT count(*) FROM recsys_user_weights WHERE user = {user}")), 0);
    assert_eq!(one::<String>(&db, &format!("SELECT basis FROM recsys_recommend({user}, 1)")), "popular");
}

#[test]
fn the_command_prints_blob_ids_as_it_takes_them() {
    let folder = tempfile::tempdir().unwrap();
    let id: String = one(&shop(folder.path().join("shop.db")), &format!("SELECT hex({})", uuid(1)));
    let run = |words: &[&str]| {
        let ran = Command::new(env!("CARGO_BIN_EXE_recsys")).args(words).current_dir(&folder).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        serde_json::from_slice::<serde_json::Value>(&ran.stdout).unwrap_or_default()
    };
    let (related, similar) = (run(&["export", "shop.db", "related"]), run(&["similar", "shop.db", &id, "--json"]));
    assert!(similar[0]["title"].as_str().unwrap().starts_with("Product "), "{similar}");
    assert_eq!(related[&id][0]["item"], similar[0]["item"]);
    run(&["report", "shop.db", "--no-evaluate", "-o", "report.html"]);
}
