//! The command on a model whose inputs are joined, filtered and several.

use std::fs;

use serde_json::{Value, json};

use crate::{Site, each};

/// Generated. Each product has a row in two languages, and the buyer `c9` has only a cancelled order.
const TABLES: &str = "
    CREATE TEMP TABLE n AS WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 59) SELECT n FROM r;
    CREATE TABLE categories (id INTEGER PRIMARY KEY, name, supplier);
    INSERT INTO categories VALUES (0, 'kitchen', 'Secret Ltd'), (1, 'garden', 'Secret Ltd');
    CREATE TABLE products (id INTEGER PRIMARY KEY, category TEXT, price, is_active);
    INSERT INTO products SELECT n, n % 2, 5 + n, iif(n = 11, 'f', iif(n % 3, 'TRUE', 1.0)) FROM n WHERE n < 12;
    CREATE TABLE names (product, language, name);
    INSERT INTO names SELECT id, 'EN', iif(id % 2, 'Spade ', 'Mug ') || id FROM products
    UNION ALL SELECT id, 'de', 'Verborgen' FROM products;
    CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer, status, placed);
    INSERT INTO orders SELECT n, iif(n = 9, 'c9', 'c' || (n % 4)), iif(n = 9, 'cancelled', iif(n % 2, 'paid', NULL)), 1000 * n FROM n;
    CREATE TABLE lines (order_id, product);
    INSERT INTO lines SELECT n, n % 12 FROM n UNION ALL SELECT n, (n + 2) % 12 FROM n;
    CREATE TABLE views (user, item, at);
    INSERT INTO views VALUES ('viewer', 1, 59000);
    CREATE TABLE customers (id, country);
    INSERT INTO customers VALUES ('c0', 'Atlantis'), ('c1', 'Lemuria'), ('joined-today', 'Atlantis');
    CREATE TABLE trials (id INTEGER PRIMARY KEY, name, state);
    INSERT INTO trials VALUES (1, 'open-trial', 'open'), (2, 'closed-trial', 'closed');
    CREATE TABLE assignments (trial, user, arm, at);
    INSERT INTO assignments SELECT 1 + n / 4, 'c' || (n % 4), iif(n % 2, 'test', 'control'), 0 FROM n WHERE n < 8";

fn shop() -> Site {
    let site = Site::new();
    site.ok(&["sql", "site.db", TABLES]);
    let options = json!({
        "documents": {"table": "names", "id": "names.product", "title": "name", "text": null,
                      "join": {"products.category": "categories.id", "product": "products.id"},
                      "where": {"language": "en", "products.is_active": [true]},
                      "attributes": ["categories.name", "categories.supplier", "products.price"]},
        "events": [{"table": "lines", "join": {"order_id": "orders.id"}, "where": {"orders.status": ["paid", null]},
                    "user": "orders.buyer", "item": "product", "at": "orders.placed", "fixed_kind": "purchase"},
                   {"table": "views", "fixed_kind": "view"}],
        "users": {"table": "customers", "attributes": ["country"]},
        "exposures": {"table": "assignments", "join": {"trial": "trials.id"}, "where": {"trials.state": ["open"]},
                      "experiment": "trials.name"},
        "goal": ["purchase"], "dimensions": 8, "epochs": 2});
    site.ok(&["train", "site.db", "--options", &options.to_string()]);
    site
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn titles_attributes_users_and_experiments_come_from_the_rows_that_the_model_reads() {
    let site = shop();
    let similar = site.json(&["similar", "site.db", "0", "-k", "20"]);
    assert_eq!(each(&similar, "title").iter().filter(|title| title.starts_with(['M', 'S'])).count(), 10, "{similar}");

    let export = |flags: &[&str]| -> Value { site.ok(&[&["export", "site.db"], flags].concat()).parse().unwrap() };
    let related = export(&["related", "--within", "categories.name"]);
    assert_eq!(each(&related["0"], "title").iter().map(|title| &title[..3]).collect::<Vec<_>>(), ["Mug"; 5]);
    assert_eq!(keys(&export(&["recommendations"])), ["c0", "c1", "c2", "c3", "joined-today", "viewer"]);

    site.ok(&["report", "site.db"]);
    let page = fs::read_to_string(site.path("report.html")).unwrap();
    for shown in ["Spade 9", "kitchen", "categories.name", "products.price", "open-trial has", "\"figures\""] {
        assert!(page.contains(shown), "{shown}");
    }
    for withheld in ["Verborgen", "Spade 11", "Secret", "closed-trial", "Atlantis"] {
        assert!(!page.contains(withheld), "{withheld}");
    }
}

#[test]
fn flags_by_attribute_give_what_their_options_give() {
    let site = shop();
    let items = |rows: Value| {
        Vec::from_iter(rows.as_array().unwrap().iter().map(|row| [row["item"].clone(), row["score"].clone()]))
    };
    let sql = |call: &str| items(site.json(&["sql", "site.db", &format!("SELECT item, score FROM {call}")]));
    for (flags, options) in [
        ("--boost products.price=1", json!({"boost": {"products.price": 1}})),
        (
            "--boost categories.name:garden=9 --boost categories.name:kitchen=0.5",
            json!({"boost": {"categories.name": {"garden": 9, "kitchen": 0.5}}}),
        ),
        ("--most-per categories.name=1 --unlike 3", json!({"most_per": {"categories.name": 1}, "unlike": [3]})),
        ("--interests categories.name=garden", json!({"interests": {"categories.name": ["garden"]}})),
        ("--novelty 1 --explore 0.5 --seed 3", json!({"novelty": 1, "explore": 0.5, "seed": 3})),
    ] {
        let answer = items(site.json(&[vec!["recommend", "site.db", "guest"], flags.split(' ').collect()].concat()));
        assert_eq!(answer, sql(&format!("recsys_recommend('guest', 10, '{options}')")), "{flags}");
        assert_ne!(answer, sql("recsys_recommend('guest', 10)"), "{flags}");
    }
    assert_eq!(items(site.json(&["similar", "site.db", "0", "3"])), sql("recsys_similar('[0, 3]', 10)"));
    site.fails(&["recommend", "site.db", "c0", "--boost", "brand=Alder"], 2, "must be a number");
}

#[test]
fn imported_attributes_of_users_and_a_profile_steer_a_newcomers_list() {
    let (site, country) = (Site::new(), |user: usize| ["DE", "FR"][user % 2]);
    let users = (0..201).map(|user| format!("u{user},{}\n", country(user)));
    // Generated: each country keeps to ten items, and the last user has done nothing yet.
    let events = (0..600).map(|n| format!("u{},{}-{},{n}\n", n % 200, country(n), (n / 2 + n / 200 * 3) % 10));
    site.write("users.csv", format!("user,country\n{}", users.collect::<String>()));
    site.write("events.csv", format!("user,item,at\n{}", events.collect::<String>()));
    site.ok(&["import", "site.db", "user_attributes", "users.csv"]);
    site.ok(&["import", "site.db", "events", "events.csv"]);
    site.ok(&["train", "site.db", "--set", "dimensions=8"]);
    for (asked, country) in [(&["u200"][..], "DE"), (&["guest", "--profile", "country=FR"], "FR")] {
        let list = site.json(&[&["recommend", "site.db", "-k", "5"], asked].concat());
        assert!(each(&list, "item").iter().all(|item| item.starts_with(country)), "{list}");
    }
}
