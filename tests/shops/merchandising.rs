//! What the options that steer a list do to it: `boost`, `most_per`, `novelty`, `unlike`, `interests` and `repeats`.

use rusqlite::Connection;
use serde_json::json;

use crate::common::guides::{copy_of, shop, train};
use crate::common::{column, fails, one, summary};
use crate::{customer, ids, scored};

/// The shop with categories, and with a carrier bag in two orders of three.
fn store() -> Connection {
    static STORE: std::sync::OnceLock<std::sync::Mutex<Connection>> = std::sync::OnceLock::new();
    copy_of(&STORE, || {
        let db = shop();
        db.execute_batch(
            "INSERT INTO recsys_attributes SELECT sku, 'Category', category FROM products;
             INSERT INTO recsys_documents VALUES ('bag', 'Carrier bag', NULL);
             INSERT INTO recsys_events SELECT DISTINCT user, 'bag', kind, 1, at, session FROM recsys_events
             WHERE session % 3 > 0 AND user != 'customer-007'",
        )
        .unwrap();
        train(&db, json!({}));
        db
    })
}

/// One column of the products in a list.
fn of_products(db: &Connection, name: &str, list: &str) -> Vec<String> {
    column(db, &format!("SELECT {name} FROM {list} JOIN products ON sku = item ORDER BY rank"))
}

fn count(values: &[String], wanted: &str) -> usize {
    values.iter().filter(|value| *value == wanted).count()
}

#[test]
fn a_boost_multiplies_chances() {
    let db = store();
    let gain = |item: &str, boost: &str| {
        let score = |options: &str| format!("recsys_score('customer-007', '{item}', '{options}')");
        one::<f64>(&db, &format!("SELECT {} - {}", score(&format!(r#"{{"boost": {boost}}}"#)), score("{}"))).exp()
    };
    for (item, boost, expected) in [
        ("red-striped-mug", r#"{"Brand": {" ALDER": 2, "Birch": 7}}"#, 2.0),
        ("red-plain-mug", r#"{"brand": {"Alder": 2, "Sold out": 7}}"#, 1.0),
        ("red-striped-mug", r#"{"brand": {"Alder": 2}, "category": {"kitchen": 0.125}}"#, 0.25),
        ("red-striped-mug", r#"{"price": {"3.50": 3}}"#, 3.0),
        ("bag", r#"{"price": -1}"#, 1.0),
    ] {
        assert!((gain(item, boost) / expected - 1.0).abs() < 1e-4, "{item} {boost}: {}", gain(item, boost));
    }
    let [teapot, mug] = ["red-striped-teapot", "red-striped-mug"].map(|item| gain(item, r#"{"price": -2}"#));
    assert!((teapot / mug / (18.0_f64 / 3.5).powi(-2) - 1.0).abs() < 1e-4, "{teapot} {mug}");
}

#[test]
fn a_power_of_the_price_ranks_by_revenue() {
    // Twine costs less than a fifth of what a trowel does.
    for (twine, others, expected) in
        [("24", "1", 24.0 * 3.5 / 18.0), ("1", "1", 3.5 / 18.0), ("350", "1800", 3.5 / 18.0)]
    {
        let db = shop();
        db.execute_batch(&format!("UPDATE recsys_events SET amount = iif(item LIKE '%twine', {twine}, {others})"))
            .unwrap();
        train(&db, json!({"signals": ["popularity"]}));
        let gain = |item: &str| {
            let score = |power: u8| format!(r#"recsys_score(NULL, '{item}', '{{"boost": {{"price": {power}}}}}')"#);
            one::<f64>(&db, &format!("SELECT {} - {}", score(1), score(0))).exp()
        };
        let ratio = gain("red-striped-twine") / gain("red-striped-trowel");
        assert!((ratio / expected - 1.0).abs() < 1e-3, "{twine}: {ratio}");
    }
}

#[test]
fn a_boost_moves_every_kind_of_list_and_a_huge_one_pins() {
    let db = store();
    for call in [
        "recommend('customer-006', ",
        "recommend('nobody', ",
        "next('[\"red-plain-mug\"]', ",
        "together('red-plain-mug', ",
        "similar('red-plain-mug', ",
        "search('mug', ",
        "trending(",
    ] {
        let [low, plain, high, pinned] = [0.001, 1.0, 20.0, 1e9].map(|factor| {
            let list = format!("recsys_{call}12, '{}')", json!({"boost": {"brand": {"Elm": factor}}}));
            count(&of_products(&db, "brand", &list), "Elm")
        });
        assert!(low == 0 && plain <= high && 2 <= high && plain < 12, "{call}: {low} {plain} {high}");
        assert_eq!(pinned, if call.contains("search") { 4 } else { 12 }, "{call}");
    }
}

#[test]
fn rules_follow_attributes_through_updates_whatever_the_signals() {
    let db = shop();
    train(&db, json!({"signals": ["popularity"]}));
    let top = |options: &str| ids(&db, &format!("recsys_trending(2, '{options}')"));
    let elm = r#"{"boost": {"brand": {"Elm": 1e6, "Fir": 1e9}}}"#;
    assert!(top(elm).iter().all(|item| item.contains("checked")));
    db.execute_batch(
        r#"UPDATE recsys_attributes SET value = 'Fir' WHERE item = 'red-plain-soap' AND name = 'brand';
           INSERT INTO recsys_documents VALUES ('kettle', 'Kettle', NULL);
           INSERT INTO recsys_attributes VALUES ('kettle', 'tags', '["new", "sale"]'), ('red-plain-mug', 'tags', 'sale')"#,
    )
    .unwrap();
    summary(&db, "SELECT recsys_update()");
    assert_eq!(top(elm)[0], "red-plain-soap");
    assert_eq!(top(r#"{"boost": {"tags": {"sale": 1e4, "new": 1e4}}}"#), ["kettle", "red-plain-mug"]);
    let capped = top(r#"{"boost": {"tags": {"sale": 1e4, "new": 1e4}}, "most_per": {"tags": 1}}"#);
    assert!(capped[0] == "kettle" && capped[1] != "red-plain-mug", "{capped:?}");
}

#[test]
fn caps_can_make_a_list_short() {
    let db = store();
    let list = r#"recsys_similar('red-plain-mug', 50, '{"most_per": {"category": 2}}')"#;
    let categories = of_products(&db, "category", list);
    assert!(categories.len() == 12 && categories.iter().all(|own| count(&categories, own) == 2), "{categories:?}");
    // The bag has no category.
    assert_eq!(ids(&db, list).len(), 13);
}

#[test]
fn novelty_discounts_what_everyone_takes() {
    let db = store();
    let rank = |novelty: f32| {
        let list = format!(r#"recsys_together(sku, NULL, '{{"novelty": {novelty}}}')"#);
        one::<f64>(
            &db,
            &format!("SELECT avg(rank) FROM products, {list} WHERE item = 'bag' AND products.rowid % 7 = 0"),
        )
    };
    let ranks = [0.0, 0.5, 1.0].map(rank);
    assert!(ranks[0] < ranks[1] && ranks[1] < ranks[2], "{ranks:?}");
    let discount = |item: &str| {
        let parts = format!(r#"recsys_explain('customer-007', '{item}', '{{"novelty": 1, "repeats": true}}')"#);
        one::<f64>(&db, &format!("SELECT -contribution FROM {parts} WHERE signal = 'novelty'"))
    };
    assert!(discount("bag") > discount("red-plain-mug") + 1.0);
}

#[test]
fn each_interest_gets_its_share() {
    let db = store();
    let options = json!({"interests": {"category": ["garden", "Desk", "bath", "bath", "boats"]}});
    for user in ["'nobody'", "NULL"] {
        let found = of_products(&db, "category", &format!("recsys_recommend({user}, 9, '{options}')"));
        assert_eq!(["garden", "desk", "bath"].map(|category| count(&found, category)), [3; 3], "{found:?}");
    }
    assert!(ids(&db, "recsys_recommend(NULL, 9)").is_empty());
    // This customer keeps to the kitchen, and that gets a share too.
    let found = of_products(&db, "category", &format!("recsys_recommend('{}', 12, '{options}')", customer(0)));
    assert!(["garden", "desk", "bath", "kitchen"].iter().all(|category| count(&found, category) >= 2), "{found:?}");
    // Within an interest, the order is that of the plain list.
    let in_garden = |options: &str| {
        let list = format!("recsys_recommend('customer-000', NULL, '{options}')");
        column::<String>(
            &db,
            &format!("SELECT sku FROM {list} JOIN products ON sku = item WHERE category = 'garden' ORDER BY rank"),
        )
    };
    assert_eq!(in_garden(&options.to_string()), in_garden("{}"));
}

#[test]
fn similar_takes_several_items() {
    let db = store();
    let similar = |items: &str| scored(&db, &format!("recsys_similar('{items}', 20)"));
    assert_eq!(similar(r#"["red-plain-mug", "unknown", "red-plain-mug"]"#), similar("red-plain-mug"));
    let both = similar(r#"["red-plain-mug", "blue-dotted-trowel"]"#);
    assert_eq!(both, similar(r#"["blue-dotted-trowel", "red-plain-mug"]"#));
    assert!(both.iter().all(|row| row.1 != "red-plain-mug" && row.1 != "blue-dotted-trowel"));
    assert!(
        ["mug", "trowel"].iter().all(|kind| both.iter().filter(|row| row.1.ends_with(kind)).count() >= 3),
        "{both:?}"
    );
    assert!(similar("[]").is_empty() && similar(r#"["unknown"]"#).is_empty());
    fails(&db, "SELECT * FROM recsys_similar('[oops')", "is not a JSON array of ids");
}

#[test]
fn unlike_leaves_items_out_and_steers_away_from_them() {
    let db = store();
    let unlike = ["red-plain-teapot", "blue-plain-teapot"];
    for call in ["recommend('customer-012', ", "next('[\"red-plain-mug\"]', ", "similar('red-plain-mug', "] {
        let [plain, steered] =
            [json!({}), json!({"unlike": unlike})].map(|options| ids(&db, &format!("recsys_{call}NULL, '{options}')")));
        assert!(steered.iter().all(|item| !unlike.contains(&item.as_str())), "{call}");
        let teapots = |list: &[String]| {
            let others = list.iter().filter(|item| !unlike.contains(&item.as_str()));
            others.enumerate().filter(|(_, item)| item.ends_with("teapot")).map(|(at, _)| at).sum::<usize>()
        };
        assert!(teapots(&steered) > teapots(&plain), "{call}");
    }
}

#[test]
fn repeats_speaks_of_the_option_user() {
    let db = store();
    let had = column::<String>(&db, "SELECT DISTINCT item FROM recsys_events WHERE user = 'customer-000'");
    for call in ["similar('red-plain-mug'", "together('red-plain-mug'", "next('[\"red-plain-mug\"]'", "search('mug'"] {
        let list = |options: &str| ids(&db, &format!(r#"recsys_{call}, NULL, '{{"user": "customer-000"{options}}}')"#));
        let (old, new): (Vec<_>, Vec<_>) = list("").into_iter().partition(|item| had.contains(item));
        assert!(!old.is_empty(), "{call}");
        assert_eq!(list(r#", "repeats": false"#), new, "{call}");
        if !call.contains("next") {
            assert_eq!(list(r#", "repeats": "only""#), old, "{call}");
            assert_eq!(list(r#", "repeats": true"#), list(""), "{call}");
        }
    }
    let for_a_guest = r#"recsys_similar('red-plain-mug', 5, '{"user": null, "repeats": false}')"#;
    assert_eq!(ids(&db, for_a_guest), ids(&db, "recsys_similar('red-plain-mug', 5)"));
}

#[test]
fn a_wrong_attribute_or_factor_is_named() {
    let db = store();
    for (options, cause) in [
        (
            r#"{"boost": {"brnd": {"Alder": 2}}}"#,
            "\"boost\" names the attribute \"brnd\", which no item has; did you mean \"brand\"",
        ),
        (r#"{"most_per": {"colour": 2}}"#, "\"most_per\" names the attribute \"colour\""),
        (r#"{"interests": {"genre": ["jazz"]}}"#, "\"interests\" names the attribute \"genre\""),
        (r#"{"boost": {"brand": {"Alder": 0}}}"#, "\"boost.brand.Alder\" must be a factor"),
        (r#"{"boost": {"brand": {"Alder": -2}}}"#, "\"boost.brand.Alder\" must be a factor"),
        (r#"{"boost": {"brand": {"Alder": "twice"}}}"#, "\"boost.brand.Alder\" must be a factor"),
        (r#"{"boost": {"brand": 2}}"#, "a power of \"brand\""),
        (r#"{"boost": {"price": 1e30}}"#, "\"boost.price\" must be"),
        (r#"{"boost": 2}"#, "\"boost\" must be an object"),
        (r#"{"most_per": {"brand": 0}}"#, "\"most_per.brand\" must be a whole number"),
        (r#"{"interests": {"brand": [{}]}}"#, "\"interests.brand\" must be a value"),
        (r#"{"novelty": 2}"#, "\"novelty\" must be a number from 0 to 1"),
        (r#"{"unlike": "bag"}"#, "\"unlike\" must be a list of ids"),
    ] {
        fails(&db, &format!("SELECT * FROM recsys_recommend('customer-000', 3, '{options}')"), cause);
        fails(&db, &format!(r#"SELECT recsys_train('{{"lists": {options}}}')"#), cause);
    }
    fails(&db, r#"SELECT * FROM recsys_similar('unknown', 3, '{"novelty": 1}')"#, "has no option \"novelty\"");
}
