//! A shop's tables as they are: `join`, `where`, `fixed_kind` and several tables of events.

use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use serde_json::{Value, json};

use crate::common::{column, fails, one, open, summary};

/// Product `p` and customer `c` belong to group `p % 4` and `c % 4`. Every tenth order was cancelled.
const SHOP: &str = "
    CREATE TABLE categories (id INTEGER PRIMARY KEY, name TEXT, parent_id INTEGER);
    CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, category_id INTEGER, status TEXT);
    CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT UNIQUE, country TEXT);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, status TEXT, created_at TEXT);
    CREATE TABLE order_lines (id INTEGER PRIMARY KEY, order_id INTEGER, product_id INTEGER);
    CREATE TABLE page_events (user INTEGER, item INTEGER, action TEXT, at INTEGER, visit_id);
    CREATE INDEX orders_by_customer ON orders (customer_id);
    CREATE INDEX lines_by_order ON order_lines (order_id);
    CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 600) SELECT i FROM n;
    INSERT INTO categories VALUES (0, 'Tea', NULL), (1, 'Pots', 0), (2, 'Cups', 0), (3, 'Books', NULL);
    INSERT INTO products SELECT i, 'Thing ' || i, i % 4, 'active' FROM n WHERE i <= 80;
    INSERT INTO customers SELECT i, 'c' || i || '@example.com', 'land' || (i % 4) FROM n WHERE i <= 210;
    INSERT INTO orders SELECT i, (i - 1) % 200 + 1, iif(i % 10 = 3, 'cancelled', 'paid'),
                              datetime(1700000000 + 3600 * i, 'unixepoch') FROM n;
    INSERT INTO order_lines (order_id, product_id)
    SELECT o.id, (o.id + 4 * (o.id / 7 + 3 * n.i) - 1) % 80 + 1 FROM orders o, n WHERE n.i <= 2 ORDER BY o.id, n.i";

const LATER: i64 = 1_700_000_000 + 3600 * 601;

fn shop() -> Connection {
    let db = open(":memory:");
    db.execute_batch(SHOP).unwrap();
    db
}

fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

fn products() -> Value {
    json!({"table": "products", "title": "name", "text": null, "join": {"category_id": "categories.id"},
           "attributes": ["categories.name"], "where": {"status": ["active"]}})
}

fn lines() -> Value {
    json!({"table": "order_lines", "join": {"order_id": "orders.id"}, "where": {"orders.status": ["paid"]},
           "user": "orders.customer_id", "item": "product_id", "at": "orders.created_at", "session": "order_id",
           "fixed_kind": "purchase"})
}

fn pages() -> Value {
    json!({"table": "page_events", "kind": "action", "session": "visit_id"})
}

fn training(options: Value) -> String {
    let base = json!({"dimensions": 8, "epochs": 1, "signals": ["behaviour", "attributes", "popularity", "repeats"],
                      "documents": products(), "events": lines()});
    format!("SELECT recsys_train('{}')", with(base, options).to_string().replace('\'', "''"))
}

fn train(db: &Connection, options: Value) -> Value {
    summary(db, &training(options))
}

fn update(db: &Connection, options: Value) -> Value {
    summary(db, &format!("SELECT recsys_update('{options}')"))
}

fn appended(db: &Connection) -> Value {
    update(db, json!({"appended": true}))
}

/// What a user has had.
fn had(db: &Connection, user: &str, live: Value) -> Vec<i64> {
    let options = json!({"repeats": "only", "live": live});
    column(db, &format!("SELECT item FROM recsys_recommend({user}, NULL, '{options}') ORDER BY item"))
}

fn order(db: &Connection, id: i64, customer: i64, status: &str, product: i64) {
    db.execute_batch(&format!(
        "INSERT INTO orders VALUES ({id}, {customer}, '{status}', datetime({LATER} + {id}, 'unixepoch'));
         INSERT INTO order_lines (order_id, product_id) VALUES ({id}, {product})"
    ))
    .unwrap();
}

/// Asserts that a full update finds no event to take in or to take out.
#[track_caller]
fn assert_current(db: &Connection) {
    let drift = |options| update(db, options)["since_training"]["events"].clone();
    assert_eq!(drift(json!({"items": []})), drift(json!({})));
}

#[test]
fn joined_tables_give_the_model_of_a_flat_one() {
    let db = shop();
    let lists = "SELECT r.item || ' ' || r.score FROM customers c, recsys_recommend(c.id, 3) r";
    let joined = train(&db, json!({}));
    assert_eq!((&joined["read"]["events"], &joined["skipped"]["events"]), (&json!(1080), &json!(0)));
    assert_eq!((&joined["settings"]["roles"], &joined["warnings"]), (&json!({"purchase": "interest"}), &json!([])));
    let expected: Vec<String> = column(&db, lists);
    db.execute_batch(
        "CREATE TABLE flat AS SELECT customer_id AS user, product_id AS item, 'purchase' AS kind, created_at AS at, order_id AS session
         FROM order_lines l JOIN orders o ON o.id = order_id WHERE status = 'paid' ORDER BY l.id;
         CREATE TABLE wide AS SELECT p.id, p.name AS text, c.name AS \"categories.name\"
         FROM products p JOIN categories c ON c.id = category_id ORDER BY p.id",
    )
    .unwrap();
    let documents = json!({"table": "wide", "title": "text", "attributes": ["categories.name"]});
    train(&db, json!({"events": "flat", "documents": documents}));
    assert_eq!(column::<String>(&db, lists), expected);
}

#[test]
fn a_joined_attribute_goes_by_its_whole_name_in_list_options() {
    let db = shop();
    train(&db, json!({}));
    let groups = r#"SELECT item % 4 FROM recsys_trending(10, '{"most_per": {"categories.name": 1}}') ORDER BY 1"#;
    assert_eq!(column::<i64>(&db, groups), [0, 1, 2, 3]);
}

#[test]
fn an_order_that_is_paid_late_counts_at_once_and_once() {
    let db = shop();
    train(&db, json!({}));
    order(&db, 700, 205, "pending", 9);
    order(&db, 701, 206, "paid", 10);
    assert_eq!((had(&db, "205", Value::Null), had(&db, "206", Value::Null)), (vec![], vec![10]));
    assert_eq!(appended(&db)["read"]["events"], 1);
    assert_eq!(appended(&db)["read"]["events"], 0);

    db.execute_batch("UPDATE orders SET status = 'paid' WHERE id IN (700, 593)").unwrap();
    assert_eq!((had(&db, "205", json!(true)), had(&db, "205", json!(false))), (vec![9], vec![]));
    let done = appended(&db);
    assert_eq!((&done["read"]["events"], &done["warnings"]), (&json!(3), &json!([])));
    assert_eq!((had(&db, "205", json!(false)), &appended(&db)["read"]["events"]), (vec![9], &json!(0)));
    assert_current(&db);

    // A named update takes it in before the appended one comes to it.
    order(&db, 702, 207, "pending", 11);
    appended(&db);
    db.execute_batch(
        "UPDATE orders SET status = 'paid' WHERE id = 702; UPDATE orders SET status = 'void' WHERE id = 701",
    )
    .unwrap();
    update(&db, json!({"users": [206, 207]}));
    assert_eq!((had(&db, "206", json!(false)), had(&db, "207", json!(false))), (vec![], vec![11]));
    assert_eq!(appended(&db)["warnings"], json!([]));
    assert_current(&db);
}

#[test]
fn an_item_is_listed_only_while_its_row_passes() {
    let db = shop();
    db.execute_batch("INSERT INTO products VALUES (81, 'Draft', 1, 'draft'), (82, 'Loose', NULL, 'active')").unwrap();
    let documents = with(products(), json!({"where": {"status": "active", "categories.name": ["tea", "pots", null]}}));
    train(&db, json!({"documents": documents}));
    let listed =
        || column::<i64>(&db, "SELECT item FROM recsys_trending() WHERE item IN (1, 2, 4, 5, 81, 82) ORDER BY 1");
    assert_eq!(listed(), [1, 4, 5, 82]);
    db.execute_batch("UPDATE products SET status = iif(id = 5, 'withdrawn', 'active'); UPDATE categories SET name = 'Old' WHERE id = 0")
        .unwrap();
    assert_eq!(listed(), [1, 82]);
    assert_eq!(appended(&db)["documents"]["added"], 1);
    assert_eq!(listed(), [1, 81, 82]);
    assert_eq!(update(&db, json!({"items": [5]}))["documents"]["deleted"], 1);
}

#[test]
fn a_value_matches_in_any_spelling() {
    let db = shop();
    db.execute_batch(
        "ALTER TABLE products ADD shown;
         UPDATE products SET shown = CASE id WHEN 1 THEN 1 WHEN 2 THEN '1' WHEN 3 THEN 'TRUE' WHEN 4 THEN 't' WHEN 5 THEN 1.0
             WHEN 6 THEN 'It''s Live' WHEN 7 THEN 'Продан' WHEN 8 THEN NULL WHEN 9 THEN '' WHEN 10 THEN '7' WHEN 11 THEN '07' ELSE 0 END",
    )
    .unwrap();
    for (values, expected) in [
        (json!([true]), vec![1, 2, 3, 4, 5]),
        (json!([1]), vec![1, 2, 3, 4, 5]),
        (json!(["1", "it's live"]), vec![1, 2, 3, 4, 5, 6]),
        (json!(["продан", null, 7]), vec![7, 8, 9, 10]),
    ] {
        train(&db, json!({"events": null, "documents": with(products(), json!({"where": {"shown": values}}))}));
        assert_eq!(column::<i64>(&db, "SELECT item FROM recsys_trending() ORDER BY 1"), expected, "{values}");
    }
}

#[test]
fn a_chain_of_joins_may_come_in_any_order_and_needs_no_pragma() {
    let db = shop();
    let authorizer = |asked: AuthContext| match asked.action {
        AuthAction::Pragma { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    };
    db.authorizer(Some(authorizer)).unwrap();
    let join = json!({"orders.customer_id": "customers.id", "order_id": "orders.id"});
    let trained = train(&db, json!({"events": with(lines(), json!({"join": join, "user": "customers.email"}))}));
    assert_eq!(trained["users"], 180);
    order(&db, 700, 205, "paid", 9);
    assert_eq!(had(&db, "'c205@example.com'", json!(true)), [9]);
    assert_eq!(update(&db, json!({"users": ["c205@example.com"]}))["read"]["events"], 1);

    summary(&db, "SELECT recsys_forget('c205@example.com')");
    for options in [json!({"appended": true}), json!({})] {
        update(&db, options);
        assert_eq!(had(&db, "'c205@example.com'", json!(true)), [0; 0]);
    }
}

#[test]
fn a_table_may_join_itself_and_its_name_then_stands_for_the_partner() {
    let db = shop();
    let documents =
        json!({"table": "categories", "text": ["name", "categories.name"], "join": {"parent_id": "categories.id"}});
    train(&db, json!({"events": null, "documents": documents, "signals": null}));
    assert_eq!(column::<i64>(&db, "SELECT item FROM recsys_search('tea') ORDER BY 1"), [0, 1, 2]);
}

#[test]
fn a_key_of_another_type_or_collation_gives_one_partner_from_either_side() {
    for (key, holder, keys, held) in [
        ("INTEGER PRIMARY KEY", "TEXT", ["7", "8"], "'7.0'"),
        ("INTEGER PRIMARY KEY", "", ["7", "8"], "'7'"),
        ("TEXT UNIQUE", "INTEGER", ["'7'", "'07'"], "7"),
        ("TEXT UNIQUE", "TEXT COLLATE NOCASE", ["'ab'", "'AB'"], "'ab'"),
        ("TEXT COLLATE NOCASE UNIQUE", "TEXT", ["'ab'", "'cd'"], "'AB'"),
        ("", "", ["7", "8"], "7"),
    ] {
        let db = shop();
        db.execute_batch(&format!(
            "CREATE TABLE carts (code {key}, owner); CREATE TABLE picks (cart {holder}, item);
             INSERT INTO carts VALUES ({}, 'ann'), ({}, 'bo'); INSERT INTO picks VALUES ({held}, 1)",
            keys[0], keys[1]
        ))
        .unwrap();
        let events = json!({"table": "picks", "join": {"cart": "carts.code"}, "user": "carts.owner"});
        assert_eq!(train(&db, json!({"events": events}))["read"]["events"], 1, "{key}, {holder}");
        db.execute_batch(&format!("INSERT INTO picks VALUES ({held}, 2)")).unwrap();
        assert_eq!(had(&db, "'ann'", Value::Null), [1, 2], "{key}, {holder}");
        assert_eq!(update(&db, json!({"users": ["ann", "bo"]}))["read"]["events"], 2, "{key}, {holder}");
    }
}

#[test]
fn a_join_that_would_multiply_rows_is_refused() {
    for unique in [
        "",
        "CREATE UNIQUE INDEX one ON names (product_id, language)",
        "CREATE UNIQUE INDEX one ON names (product_id) WHERE language = 'en'",
    ] {
        let db = shop();
        db.execute_batch(&format!(
            "CREATE TABLE names (product_id, language, name); INSERT INTO names VALUES (7, 'en', 'Cup'); {unique}"
        ))
        .unwrap();
        let options = json!({"events": null, "documents": with(products(), json!({"join": {"id": "names.product_id"}, "attributes": []}))});
        train(&db, options.clone());
        db.execute_batch("INSERT INTO names VALUES (7, 'de', 'Tasse')").unwrap();
        for call in [&training(options), "SELECT recsys_update('{\"appended\": true}')"] {
            fails(
                &db,
                call,
                "\"names.product_id\" in the option \"documents\" would multiply rows, since several have the key 7",
            );
        }
    }
}

#[test]
fn a_wrong_name_or_value_is_an_error_that_names_it() {
    let db = shop();
    for (change, cause) in [
        (json!({"join": {"order_id": "order.id"}}), "cannot read \"order\" for the option \"events[1]\""),
        (json!({"join": {"order_id": "orders.ids"}}), "\"orders\" has no column \"ids\""),
        (json!({"join": {"order": "orders.id"}}), "\"order_lines\" has no column \"order\""),
        (json!({"join": {"order_id": "orders"}}), "\"events[1].join\" must be an object such as"),
        (json!({"join": {"order_id": "orders.id", "id": "orders.id"}}), "joins \"orders\" twice"),
        (json!({"join": {"order_id": "orders.customer_id"}}), "would multiply rows"),
        (json!({"join": null}), "no \"join\" leads to a table \"orders\""),
        (json!({"user": "customer_id"}), "did you mean \"orders.customer_id\""),
        (
            json!({"where": {"orders.state": ["paid"]}}),
            "\"orders\" has no column \"state\"; name the right one as \"where\"",
        ),
        (json!({"where": {"orders.status": []}}), "\"events[1].where\" must be"),
        (json!({"where": "status = 'paid'"}), "\"events[1].where\" must be"),
        (json!({"kind": "orders.status"}), "both \"kind\" and \"fixed_kind\""),
        (json!({"user": null, "session": null}), "\"order_lines\" has no user and no session"),
    ] {
        fails(&db, &training(json!({"events": [pages(), with(lines(), change)]})), cause);
    }
    fails(&db, &training(json!({"events": []})), "the option \"events\" must be");
    fails(&db, &training(json!({"ratings": {"fixed_kind": "a"}})), "unknown option \"ratings.fixed_kind\"");
    let documents = with(products(), json!({"where": {"status": ["activ"]}}));
    fails(&db, &training(json!({"documents": documents})), "\"status\" has values such as 'active'");
    for (change, doubt) in [
        (json!({"where": {"orders.status": ["payed"]}}), "has values such as 'paid', 'cancelled'"),
        (json!({"join": {"order_id": "orders.id", "orders.id": "products.id"}}), "are not in \\\"products.id"),
    ] {
        let warnings = train(&db, json!({"events": with(lines(), change)}))["warnings"].to_string();
        assert!(warnings.contains(doubt), "{warnings}");
    }
}

#[test]
fn each_table_of_events_has_its_own_mark_and_its_own_numbered_sessions() {
    let db = shop();
    // Order 1 is customer 1's, and visit 1 is a stranger's.
    db.execute_batch(
        "INSERT INTO page_events VALUES (NULL, 70, 'view', 1700003000000, 1), (NULL, 71, 'view', 1700003100000, 2),
                                        (2, 72, 'cart', 1700003200000, 2)",
    )
    .unwrap();
    let trained = train(&db, json!({"events": [lines(), pages()]}));
    assert_eq!(trained["read"]["events"], 1083);
    assert!(!had(&db, "1", json!(false)).contains(&70) && had(&db, "2", json!(false)).contains(&71));

    order(&db, 700, 205, "paid", 9);
    db.execute_batch(&format!(
        "INSERT INTO page_events VALUES (NULL, 13, 'view', {LATER}, 700), (NULL, 17, 'view', {LATER}, 3), (205, 21, 'view', {LATER}, 3)"
    ))
    .unwrap();
    assert_eq!(had(&db, "205", Value::Null), [9, 17, 21]);
    assert_eq!(appended(&db)["read"]["events"], 4);
    assert_eq!(had(&db, "205", json!(false)), [9, 17, 21]);
    update(&db, json!({"users": [1, 2, 205]}));
    assert_eq!(had(&db, "205", json!(false)), [9, 17, 21]);
    assert_current(&db);
}

#[test]
fn a_visit_goes_on_in_another_table_under_the_same_name_or_as_the_same_token() {
    for (name, visit) in [("visit_id", "900"), ("cookie", "'f3a9c1'")] {
        let db = shop();
        db.execute_batch(&format!("ALTER TABLE orders ADD {name}")).unwrap();
        let anonymous = with(pages(), json!({"user": null}));
        train(&db, json!({"events": [with(lines(), json!({"session": format!("orders.{name}")})), anonymous]}));
        db.execute_batch(&format!(
            "INSERT INTO page_events VALUES (NULL, 13, 'view', {LATER}, {visit});
             INSERT INTO orders VALUES (700, 205, 'paid', {LATER} + 60, {visit}); INSERT INTO order_lines VALUES (NULL, 700, 9)"
        ))
        .unwrap();
        assert_eq!(had(&db, "205", Value::Null), [9, 13], "{name}");
        for options in [json!({"appended": true}), json!({"users": [205]}), json!({})] {
            update(&db, options);
            assert_eq!(had(&db, "205", json!(false)), [9, 13], "{name}");
        }
    }
}

#[test]
fn rows_without_times_keep_the_order_of_their_tables() {
    let db = shop();
    db.execute_batch("CREATE TABLE wishes (user, item); INSERT INTO wishes VALUES (1, 77), (205, 78)").unwrap();
    train(&db, json!({"events": [lines(), {"table": "wishes", "fixed_kind": "wishlist"}]}));
    order(&db, 700, 1, "paid", 9);
    order(&db, 701, 205, "paid", 10);
    assert_eq!(appended(&db)["users"]["changed"], 2);
    assert_eq!(update(&db, json!({}))["users"]["changed"], 0);
}

#[test]
fn evaluation_and_experiments_read_joined_inputs() {
    let db = shop();
    db.execute_batch(
        "CREATE TABLE trials (id INTEGER PRIMARY KEY, name); INSERT INTO trials VALUES (1, 'box');
         CREATE TABLE arms AS SELECT 1 AS trial_id, id AS user, iif(id % 2, 'control', 'test') AS arm, 1700000000 AS at FROM customers",
    )
    .unwrap();
    let exposures = json!({"table": "arms", "join": {"trial_id": "trials.id"}, "experiment": "trials.name"});
    train(&db, json!({"exposures": exposures}));
    let converted =
        "SELECT round(users * value) FROM recsys_experiment('box') WHERE measure = 'conversion' ORDER BY arm";
    assert_eq!(column::<f64>(&db, converted), [80.0, 100.0]);
    assert!(
        one::<f64>(&db, r#"SELECT value FROM recsys_evaluate('{"measures": ["ndcg"]}') WHERE system = 'recsys'"#) > 0.0
    );
}

#[test]
fn users_attributes_are_read_from_either_input_unless_the_user_is_forgotten() {
    let db = shop();
    db.execute_batch("SELECT recsys_init(); INSERT INTO recsys_user_attributes VALUES (1, 'plan', 'pro'), (2, 'age', 30), (999, 'age', 9)")
        .unwrap();
    let read = |done: Value| (done["read"]["users"].clone(), done["read"]["user_attributes"].clone());
    let users = json!({"table": "customers", "attributes": ["country"]});
    assert_eq!(read(train(&db, json!({"users": users}))), (json!(210), json!(3)));
    assert_eq!(summary(&db, "SELECT recsys_forget(1)")["removed"]["user_attributes"], 1);
    assert_eq!(summary(&db, "SELECT recsys_forget(210)")["warnings"], json!([]));
    db.execute_batch("INSERT INTO customers VALUES (211, NULL, 'land3'); INSERT INTO recsys_user_attributes VALUES (1, 'plan', 'pro')")
        .unwrap();
    assert_eq!(read(appended(&db)), (json!(1), json!(0)));
    assert_eq!(read(train(&db, json!({}))), (json!(209), json!(2)));
    order(&db, 700, 1, "paid", 9);
    assert_eq!(read(update(&db, json!({"users": [1]}))), (json!(1), json!(1)));
    fails(&db, &training(json!({"users": "customers"})), "needs \"attributes\"");
}
