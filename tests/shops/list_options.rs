//! The promises about lists and explanations, with the trees and with each list option.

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

/// A call without its `k`, options that it takes, and the ids that it may list.
fn cases(db: &Connection, seed: u64) -> Vec<(String, Value, Vec<String>)> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (items, users) =
        (column::<String>(db, "SELECT id FROM recsys_documents"), Vec::from_iter((0..305).map(customer)));
    let mut cases = Vec::new();
    for _ in 0..12 {
        let [item, other, user] = [&items, &items, &users].map(|ids| ids.choose(&mut random).unwrap());
        for (call, takes) in [
            (format!("recsys_recommend('{user}', "), "repeats diversity explore"),
            (format!("recsys_next('[\"{other}\", \"{item}\"]', "), "repeats user diversity explore"),
            (format!("recsys_together('[\"{other}\", \"{item}\"]', "), "user diversity"),
            (format!("recsys_similar('{item}', "), "user diversity"),
            ("recsys_search('blue teapot', ".into(), "user diversity"),
            ("recsys_trending(".into(), "repeats user diversity explore"),
            (format!("recsys_audience('{item}', "), "repeats"),
        ] {
            let mut options = json!({});
            for name in takes.split(' ').filter(|_| random.random_bool(0.5)).collect::<Vec<_>>() {
                options[name] = match name {
                    "repeats" => [json!(true), json!("only"), json!(["purchase"]), json!(["view"])]
                        .choose(&mut random)
                        .unwrap()
                        .clone(),
                    "user" => json!(user),
                    _ => json!(random.random::<f32>()),
                };
            }
            cases.push((call.clone(), options, if call.contains("audience") { users.clone() } else { items.clone() }));
        }
    }
    cases
}

#[test]
fn with_any_options_a_list_is_in_order_and_k_only_cuts_it() {
    let db = with_new_products();
    for (call, options, _) in cases(&db, 1) {
        let all = scored(&db, &format!("{call}NULL, '{options}')"));
        assert!(all.iter().zip(1..).all(|(row, rank)| row.0 == rank && row.2.is_finite()), "{call}{options}");
        assert!(all.is_sorted_by(|a, b| a.2 > b.2 || (a.2 == b.2 && a.1 < b.1)), "{call}{options}: {all:?}");
        let fewest = if call.contains("search") { 70 } else { 150 };
        assert!(all.len() > fewest || options["repeats"] == "only", "{call}{options}");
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
fn explanations_sum_to_the_score_in_the_pool_and_below_it() {
    let (db, mut signals) = (with_new_products(), Vec::new());
    for (call, options, _) in cases(&db, 3).into_iter().filter(|case| case.0.contains("recommend")) {
        for (_, item, score) in scored(&db, &format!("{call}NULL, '{options}')")).into_iter().step_by(17) {
            let parts = format!("{}'{item}', '{options}')", call.replace("recommend", "explain"));
            let sum: f64 = one(&db, &format!("SELECT sum(contribution) FROM {parts}"));
            assert!((sum - score).abs() < 1e-6, "{parts}: {sum} against {score}");
            signals.extend(column::<String>(&db, &format!("SELECT signal FROM {parts}")));
        }
    }
    // Only a second stage has a baseline.
    assert!(["baseline", "diversity", "repeats"].iter().all(|name| signals.iter().any(|signal| signal == name)));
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
            "SELECT count(DISTINCT customer || substr(item, instr(item, '-'))) FROM (SELECT DISTINCT customer FROM order_lines LIMIT 30), {list}"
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
