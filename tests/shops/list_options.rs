//! The promises about lists and explanations, with the trees and with each list option.

use std::collections::HashMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::common::guides::{shop, train, trained_shop};
use crate::common::{column, fails, one, summary};
use crate::{customer, ids, scored};

/// With a few products that nobody has bought, so that both sets of weights are in play.
fn with_new_products() -> Connection {
    let db = trained_shop();
    db.execute_batch(
        "INSERT INTO recsys_documents SELECT 'new-' || id, 'Black ' || title, NULL FROM recsys_documents WHERE rowid % 30 = 0",
    )
    .unwrap();
    summary(&db, "SELECT recsys_update()");
    db
}

/// An option's value, drawn by chance.
fn any_value(name: &str, user: &str, items: &[String], random: &mut Xoshiro256PlusPlus) -> Value {
    let choices = match name {
        "repeats" => vec![json!(true), json!(false), json!("only"), json!(["purchase"]), json!(["view"])],
        "user" => vec![json!(user)],
        "boost" => vec![json!({"brand": {"Alder": 2, "elm": 0.1}}), json!({"price": -1.5, "brand": {"Birch": 500}})],
        "most_per" => vec![json!({"brand": 1}), json!({"brand": 30, "price": 4}), json!({"price": 18})],
        "unlike" => vec![json!(Vec::from_iter(items.sample(random, 2)))],
        "interests" => vec![json!({"brand": ["Cedar", "Elm"]}), json!({"brand": "Alder", "price": [3.5, 26]})],
        _ => vec![json!(random.random::<f32>())],
    };
    choices.choose(random).unwrap().clone()
}

/// A call without its `k`, options that it takes, and the ids that it may list. Each pair of options comes up.
fn cases(db: &Connection, seed: u64) -> Vec<(String, Value, Vec<String>)> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (items, users) =
        (column::<String>(db, "SELECT id FROM recsys_documents"), Vec::from_iter((0..305).map(customer)));
    let mut cases = Vec::new();
    for (call, takes) in [
        ("recommend('USER', ", "repeats diversity explore boost most_per novelty unlike interests"),
        ("recommend('nobody', ", "diversity boost most_per unlike interests"),
        (r#"next('["OTHER", "ITEM"]', "#, "repeats user diversity explore boost most_per novelty unlike"),
        (r#"together('["OTHER", "ITEM"]', "#, "repeats user diversity boost most_per novelty"),
        ("similar('ITEM', ", "repeats user diversity boost most_per unlike"),
        (r#"similar('["OTHER", "ITEM"]', "#, "diversity most_per unlike"),
        ("search('blue teapot', ", "repeats user diversity boost most_per"),
        ("trending(", "repeats user diversity explore boost most_per"),
        ("audience('ITEM', ", "repeats"),
    ] {
        let takes = Vec::from_iter(takes.split(' '));
        let pairs = (0..takes.len()).flat_map(|second| (0..=second).map(move |first| [first, second]));
        let mut choices = Vec::from_iter(pairs.map(|pair| pair.map(|at| takes[at]).to_vec()));
        choices.extend((0..4).map(|_| takes.iter().copied().filter(|_| random.random_bool(0.6)).collect()));
        for mut names in choices {
            let [item, other, user] = [&items, &items, &users].map(|ids| ids.choose(&mut random).unwrap());
            let needs_a_user = ["together", "similar", "search"].iter().any(|list| call.starts_with(list));
            names.extend((needs_a_user && names.contains(&"repeats")).then_some("user"));
            let options = names.into_iter().map(|name| (name, any_value(name, user, &items, &mut random))).collect();
            let call = format!("recsys_{call}").replace("ITEM", item).replace("OTHER", other).replace("USER", user);
            let ids = if call.contains("audience") { users.clone() } else { items.clone() };
            cases.push((call, options, ids));
        }
    }
    cases
}

/// The rows of a list that its option `most_per` should keep.
fn under_caps(db: &Connection, rows: Vec<(i64, String, f64)>, caps: &Value) -> Vec<(String, f64)> {
    let mut counts = HashMap::new();
    let mut has_room = |item: &String| {
        let value = |(name, most): (&String, &Value)| {
            let select =
                format!("SELECT name || value FROM recsys_attributes WHERE item = '{item}' AND name = '{name}'");
            Some((column::<String>(db, &select).pop()?, most.as_u64().unwrap()))
        };
        let values = Vec::from_iter(caps.as_object().unwrap().iter().filter_map(value));
        let has_room = values.iter().all(|(value, most)| counts.get(value).unwrap_or(&0) < most);
        values.into_iter().filter(|_| has_room).for_each(|(value, _)| *counts.entry(value).or_insert(0) += 1);
        has_room
    };
    rows.into_iter().filter(|row| has_room(&row.1)).map(|row| (row.1, row.2)).collect()
}

#[test]
fn with_any_options_a_list_is_in_order_and_k_only_cuts_it() {
    let db = with_new_products();
    for (call, options, _) in cases(&db, 1) {
        let all = scored(&db, &format!("{call}NULL, '{options}')"));
        assert!(all.iter().zip(1..).all(|(row, rank)| row.0 == rank && row.2.is_finite()), "{call}{options}");
        assert!(all.is_sorted_by(|a, b| a.2 > b.2 || (a.2 == b.2 && a.1 < b.1)), "{call}{options}: {all:?}");
        let fewest = if call.contains("search") { 70 } else { 150 };
        let leaves_out = options["repeats"] == "only" || options.get("most_per").is_some();
        let had = if call.contains("search") && options.get("repeats").is_some() { 30 } else { 0 };
        assert!(all.len() + had > fewest || leaves_out, "{call}{options}");
        for k in [0, 1, 10, 99, 129, 10_000] {
            assert_eq!(
                scored(&db, &format!("{call}{k}, NULL, '{options}')")),
                all[..k.min(all.len())],
                "{call}{k}, {options}"
            );
        }
    }
}

#[test]
fn among_and_except_keep_rows_and_change_no_score() {
    let (db, mut random) = (with_new_products(), Xoshiro256PlusPlus::seed_from_u64(2));
    for (call, mut options, all) in cases(&db, 2) {
        options.as_object_mut().unwrap().remove("most_per");
        let is_diverse = options.get("diversity").is_some();
        let whole = scored(&db, &format!("{call}NULL, '{options}')"));
        let [among, except] = [120, 40].map(|count| Vec::from_iter(all.sample(&mut random, count).cloned()));
        (options["among"], options["except"]) = (json!(among), json!(except));
        let kept = whole.into_iter().filter(|row| among.contains(&row.1) && !except.contains(&row.1));
        let [mut expected, mut found] =
            [kept.collect(), scored(&db, &format!("{call}NULL, '{options}')"))].map(|rows: Vec<_>| {
                Vec::from_iter(rows.into_iter().map(|row| (row.1, if is_diverse { 0.0 } else { row.2 })))
            });
        if is_diverse {
            [&mut expected, &mut found].into_iter().for_each(|rows| rows.sort_by(|a, b| a.0.cmp(&b.0)));
        }
        assert_eq!(found, expected, "{call}{options}");
    }
}

#[test]
fn most_per_leaves_rows_out_after_all_other_options_and_changes_no_score() {
    let (db, mut random) = (with_new_products(), Xoshiro256PlusPlus::seed_from_u64(4));
    db.execute_batch("DELETE FROM recsys_documents WHERE rowid % 7 = 0").unwrap();
    for (call, mut options, all) in cases(&db, 4).into_iter().filter(|case| case.1.get("most_per").is_some()) {
        options["except"] = json!(Vec::from_iter(all.sample(&mut random, 40)));
        let found = scored(&db, &format!("{call}NULL, '{options}')"));
        let caps = options.as_object_mut().unwrap().remove("most_per").unwrap();
        let expected = under_caps(&db, scored(&db, &format!("{call}NULL, '{options}')")), &caps);
        assert_eq!(Vec::from_iter(found.into_iter().map(|row| (row.1, row.2))), expected, "{call}{options} {caps}");
    }
}

#[test]
fn explanations_sum_to_the_score_in_the_pool_and_below_it() {
    let (db, mut signals) = (with_new_products(), Vec::new());
    for (call, options, all) in cases(&db, 3).into_iter().filter(|case| case.0.contains("recommend")) {
        let parts = |item: &str| format!("{}'{item}', '{options}')", call.replace("recommend", "explain"));
        let rows = scored(&db, &format!("{call}NULL, '{options}')"));
        for absent in all.iter().filter(|&item| rows.iter().all(|row| row.1 != *item)).take(3) {
            assert_eq!(one::<i64>(&db, &format!("SELECT count(*) FROM {}", parts(absent))), 0, "{}", parts(absent));
        }
        for (_, item, score) in rows.into_iter().step_by(17) {
            let parts = parts(&item);
            let sum: f64 = one(&db, &format!("SELECT sum(contribution) FROM {parts}"));
            assert!((sum - score).abs() < 1e-6, "{parts}: {sum} against {score}");
            signals.extend(column::<String>(&db, &format!("SELECT signal FROM {parts}")));
        }
    }
    // Only a second stage has a baseline.
    for name in ["baseline", "diversity", "repeats", "boost", "novelty", "explore", "unlike", "interests"] {
        assert!(signals.iter().any(|signal| signal == name), "{name}");
    }
}

#[test]
fn repeats_says_what_becomes_of_what_a_user_has_had() {
    let db = trained_shop();
    db.execute_batch(
        "INSERT INTO recsys_events SELECT 'customer-007', id, 'View', NULL, (SELECT max(at) FROM recsys_events), NULL
         FROM recsys_documents WHERE id NOT IN (SELECT item FROM recsys_events WHERE user = 'customer-007') LIMIT 3;
         SELECT recsys_update()",
    )
    .unwrap();
    let had = |kind: &str| format!("SELECT item FROM recsys_events WHERE user = 'customer-007' AND kind LIKE '{kind}'");
    for (repeats, expected) in [
        ("false", format!("SELECT id FROM recsys_documents EXCEPT {}", had("%"))),
        ("true", "SELECT id FROM recsys_documents".into()),
        ("\"only\"", format!("SELECT DISTINCT item FROM ({})", had("%"))),
        ("[\"view\"]", format!("SELECT id FROM recsys_documents EXCEPT {}", had("purchase"))),
    ] {
        let found = format!(
            r#"SELECT item FROM recsys_recommend('customer-007', NULL, '{{"repeats": {repeats}}}') ORDER BY 1"#
        );
        assert_eq!(
            column::<String>(&db, &found),
            column::<String>(&db, &format!("{expected} ORDER BY 1")),
            "{repeats}"
        );
    }
    let trending = r#"SELECT item FROM recsys_trending(NULL, '{"user": "customer-007"}') ORDER BY 1"#;
    assert_eq!(
        column::<String>(&db, trending),
        column::<String>(&db, "SELECT item FROM recsys_recommend('customer-007') ORDER BY 1")
    );
}

#[test]
fn a_user_steers_a_list_toward_their_own_taste() {
    let db = trained_shop();
    // Of the blue products, one in five has each style.
    for (number, style) in [(0, "striped"), (6, "dotted"), (12, "plain"), (18, "floral")] {
        let found = ids(&db, &format!("recsys_search('blue', 10, '{}')", json!({"user": customer(number)})));
        assert!(found.iter().all(|item| item.starts_with("blue")), "{found:?}");
        assert!(found.iter().filter(|item| item.contains(style)).count() >= 5, "{style}: {found:?}");
    }
}

#[test]
fn diversity_passes_over_one_product_in_many_colours() {
    let db = trained_shop();
    let kinds = |diversity: f32| {
        let list = format!(r#"recsys_recommend(customer, 10, '{{"diversity": {diversity}}}')"#);
        let sql = format!(
            "SELECT count(DISTINCT customer || substr(item, instr(item, '-'))) FROM (SELECT DISTINCT customer FROM orders LIMIT 30), {list}"
        );
        one::<i64>(&db, &sql)
    };
    assert!(kinds(0.0) < kinds(0.5) && kinds(0.5) <= kinds(1.0), "{:?}", [0.0, 0.5, 1.0].map(kinds));
}

#[test]
fn a_models_defaults_serve_the_lists_that_take_them() {
    let db = shop();
    train(
        &db,
        json!({"lists": {"repeats": "only", "except": ["blue-plain-mug"]}, "signals": ["behaviour", "repeats"]}),
    );
    let given = r#"'{"repeats": "only", "except": ["blue-plain-mug"]}'"#;
    assert_eq!(
        ids(&db, "recsys_recommend('customer-000')"),
        ids(&db, &format!("recsys_recommend('customer-000', NULL, {given})"))
    );
    assert!(ids(&db, "recsys_recommend('customer-000')").len() < 60);
    assert_eq!(ids(&db, r#"recsys_recommend('customer-000', NULL, '{"repeats": true, "except": []}')"#).len(), 239);
    assert_eq!(ids(&db, "recsys_similar('red-plain-mug')").len(), 238);
    for (call, cause) in [
        (r#"similar('red-plain-mug', 3, '{"repeats": true}')"#, "recsys_similar has no option \"repeats\""),
        (r#"audience('red-plain-mug', 3, '{"diversity": 1}')"#, "has no option \"diversity\""),
        (r#"trending(3, '{"diversity": 2}')"#, "a number from 0 to 1"),
        (r#"trending(3, '{"among": "a, b"}')"#, "a list of ids"),
        (r#"trending(3, '{"exept": []}')"#, "did you mean \"except\""),
    ] {
        fails(&db, &format!("SELECT * FROM recsys_{call}"), cause);
    }
    fails(&db, r#"SELECT recsys_train('{"lists": {"repeats": 7}}')"#, "\"repeats\" must be");
}
