//! Learning from what was shown, `recsys_score`, and `explore`.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rusqlite::{Connection, params};
use serde_json::json;

use crate::common::groups::{self, END, items};
use crate::common::guides::{copy_of, train, trained_shop};
use crate::common::{column, empty, fails, one, summary};
use crate::scored;

const START: i64 = 1_700_000_000;
const READERS: i64 = 80;

fn show(db: &Connection, reader: i64, page: &[i64], at: i64) {
    for item in page {
        db.execute("INSERT INTO recsys_events VALUES (?, ?, 'impression', NULL, ?, NULL)", params![reader, item, at])
            .unwrap();
    }
}

fn click(db: &Connection, reader: i64, item: i64, at: i64) {
    db.execute("INSERT INTO recsys_events VALUES (?, ?, 'click', NULL, ?, NULL)", params![reader, item, at + 5])
        .unwrap();
}

/// A generated site of 40 items. The poor item 0 always has the top place, where people look most, and so has the most
/// clicks. Item 1 is excellent and seldom shown. Readers like the items of their own parity.
fn front_page() -> Connection {
    static SITE: std::sync::OnceLock<std::sync::Mutex<Connection>> = std::sync::OnceLock::new();
    copy_of(&SITE, || {
        let (db, mut random, others) = (empty(), Xoshiro256PlusPlus::seed_from_u64(1), Vec::from_iter(2..40));
        for at in (0..12_000).map(|visit| START + 600 * visit) {
            let reader = random.random_range(0..READERS);
            let mut page = Vec::from_iter([0].into_iter().chain(others.sample(&mut random, 6).copied()));
            page[random.random_range(1..7)] = if random.random_bool(0.1) { 1 } else { 40 };
            page.retain(|&item| item < 40);
            show(&db, reader, &page, at);
            for (&item, place) in page.iter().zip(1..) {
                let appeal =
                    [0.08, 0.9].get(item as usize).copied().unwrap_or(if item % 2 == reader % 2 { 0.5 } else { 0.05 });
                if random.random_bool(appeal / f64::from(place)) {
                    click(&db, reader, item, at);
                }
            }
        }
        train(&db, json!({"lists": {"repeats": true}}));
        db
    })
}

fn score(db: &Connection, arguments: &str) -> f64 {
    one(db, &format!("SELECT recsys_score({arguments})"))
}

#[test]
fn a_poor_item_does_not_keep_the_top_place_and_a_good_one_that_was_seldom_shown_gets_it() {
    let db = front_page();
    assert_eq!(
        one::<i64>(&db, "SELECT item + 0 FROM recsys_events WHERE kind = 'click' GROUP BY 1 ORDER BY count(*) DESC"),
        0
    );
    for call in (0..10).map(|reader| format!("recommend({reader})")).chain(["trending()".into()]) {
        let rank = |item| items(&db, &call).iter().position(|&own| own == item).unwrap();
        assert!(rank(0) > 10 && rank(1) < 10, "{call}: {} and {}", rank(0), rank(1));
    }
    assert_eq!(items(&db, "trending(1)"), [1]);
}

#[test]
fn without_times_a_poor_item_loses_the_top_place_too() {
    let db = front_page();
    db.execute_batch("UPDATE recsys_events SET session = at / 600, at = NULL").unwrap();
    train(&db, json!({}));
    assert!(!items(&db, "trending(5)").contains(&0));
}

#[test]
fn an_unknown_item_scores_between_a_good_one_and_a_poor_one() {
    let db = front_page();
    let [good, unknown, poor] = ["1", "'new'", "0"].map(|item| score(&db, &format!("2, {item}")));
    assert!(good > unknown && unknown > poor, "{good} {unknown} {poor}");
}

#[test]
fn scores_order_a_page_by_taste_as_the_lists_do_and_depend_on_no_other_row() {
    let db = front_page();
    for reader in 0..10 {
        let by_score =
            format!("SELECT DISTINCT item + 0 FROM recsys_events ORDER BY recsys_score({reader}, item) DESC");
        let ordered: Vec<i64> = column(&db, &by_score);
        assert_eq!(ordered, items(&db, &format!("recommend({reader})")));
        assert!(ordered[..10].iter().filter(|&item| item % 2 == reader % 2).count() >= 8, "{reader}: {ordered:?}");
    }
    let crossed = "SELECT recsys_score(a.value, b.value) FROM json_each('[5, 6]') b, json_each('[3, 4]') a";
    assert_eq!(column::<f64>(&db, crossed), ["3, 5", "4, 5", "3, 6", "4, 6"].map(|pair| score(&db, pair)));
}

#[test]
fn without_impressions_the_top_of_a_list_has_the_lists_own_scores() {
    let db = trained_shop();
    for (user, call) in
        [("'customer-007'", "recommend('customer-007', 100, '{\"repeats\": true}')"), ("NULL", "trending(100)")]
    {
        let gap = format!("SELECT max(abs(score - recsys_score({user}, item))) FROM recsys_{call}");
        assert!(one::<f64>(&db, &gap) < 1e-3, "{call}");
    }
}

#[test]
fn every_user_and_item_has_a_score() {
    let plain = groups::shop();
    plain.execute_batch("INSERT INTO recsys_events VALUES ('c1', 'unlisted', 'purchase', 1, NULL, NULL)").unwrap();
    train(&plain, json!({}));
    for (db, user) in [(front_page(), "1"), (plain, "'c1'")] {
        for pair in [
            "{}, 5",
            "{}, 'unheard of'",
            "{}, 'unlisted'",
            "'stranger', 5",
            "NULL, 5",
            "{}, 5, 'default', '{\"live\": false}'",
        ] {
            assert!(score(&db, &pair.replacen("{}", user, 1)).is_finite(), "{pair}");
        }
        assert_eq!(one::<Option<f64>>(&db, "SELECT recsys_score(1, NULL)"), None);
        fails(&db, r#"SELECT recsys_score(1, 5, '{"among": [5]}')"#, "has no option \"among\"");
        db.execute_batch(&format!("INSERT INTO recsys_events VALUES ({user}, 5, 'hide', NULL, NULL, NULL)")).unwrap();
        assert!(score(&db, &format!("{user}, 5")) < score(&db, &format!("{user}, 'unheard of'")));
    }
}

#[test]
fn a_page_that_is_ignored_changes() {
    // With so few impressions nothing is learned from pages, and the fixed weights serve.
    let few = groups::shop();
    few.execute_batch("UPDATE recsys_events SET user = substr(user, 2)").unwrap();
    show(&few, 9, &[1, 2, 3], END);
    train(&few, json!({}));
    for (db, now) in [(few, END), (tiring_site(), START + 600 * 3000)] {
        let first = items(&db, "recommend(3, 4)");
        (0..12).for_each(|visit| show(&db, 3, &first, now + 10 * visit));
        for write in ["version", "update"] {
            one::<String>(&db, &format!("SELECT recsys_{write}()"));
            let page = items(&db, "recommend(3, 4)");
            assert!(page.iter().filter(|item| first.contains(item)).count() <= 2, "{write}: {first:?} {page:?}");
        }
    }
}

/// Its readers take an item half as readily each time that they have been shown it.
fn tiring_site() -> Connection {
    let (db, mut random, all) = (empty(), Xoshiro256PlusPlus::seed_from_u64(2), Vec::from_iter(0..300));
    let mut shown = vec![[0; 300]; READERS as usize];
    for at in (0..3000).map(|visit| START + 600 * visit) {
        let (reader, page) = (random.random_range(0..READERS), Vec::from_iter(all.sample(&mut random, 8).copied()));
        show(&db, reader, &page, at);
        for item in page {
            let times = &mut shown[reader as usize][item as usize];
            if random.random_bool(0.3 * 0.5_f64.powi(*times)) {
                click(&db, reader, item, at);
            }
            *times += 1;
        }
    }
    train(&db, json!({}));
    db
}

#[test]
fn small_updates_count_impressions_as_a_full_one_does() {
    let [by_steps, at_once] = [r#"'{"appended": true}'"#, ""].map(|scope| {
        let db = front_page();
        for (reader, at) in (0..30).zip((START + 600 * 12_000..).step_by(300)) {
            show(&db, reader, &[2 + reader, 1, 0, 41], at);
            click(&db, reader, [1, 41][reader as usize % 2], at);
            if !scope.is_empty() || reader == 29 {
                summary(&db, &format!("SELECT recsys_update({scope})"));
            }
        }
        column::<f64>(&db, "SELECT recsys_score(NULL, value) FROM json_each('[0, 1, 2, 30, 41]')")
    });
    assert!(by_steps.iter().zip(&at_once).all(|(a, b)| (a - b).abs() < 1e-3), "{by_steps:?} {at_once:?}");
}

#[test]
fn the_evaluation_orders_logged_pages_beside_a_click_rate() {
    let figures = r#"SELECT json_group_object(system, json_array(value, paired_high))
                     FROM recsys_evaluate('{"measures": ["page_auc"]}')"#;
    let figures = summary(&front_page(), figures);
    let [ours, rate] = ["recsys", "click_rate"].map(|system| figures[system][0].as_f64().unwrap());
    assert!(ours > 0.65 && rate > 0.5 && figures["click_rate"][1].as_f64() < Some(0.0), "{figures}");
}

#[test]
fn exploring_is_fixed_by_its_seed_is_explained_and_dies_down_with_evidence() {
    let db = front_page();
    let with = |more: &str| format!(r#"'{{"explore": 0.5{more}}}'"#);
    let list = |more: &str| scored(&db, &format!("recsys_recommend(3, NULL, {})", with(more)));
    assert!(list("") == list("") && list(r#", "seed": 1"#) != list(r#", "seed": 2"#));
    for (_, item, whole) in list("").into_iter().step_by(9) {
        let parts = format!(
            "SELECT total(contribution), total(signal = 'explore') FROM recsys_explain(3, {item}, {})",
            with("")
        );
        let (sum, draws): (f64, f64) = db.query_row(&parts, [], |row| row.try_into()).unwrap();
        assert!((sum - whole).abs() < 1e-3 && draws == 1.0, "{item}");
    }
    let spread = |item: &str| {
        let draw = |seed| {
            score(&db, &format!("3, {item}, {}", with(&format!(r#", "seed": {seed}"#))))
                - score(&db, &format!("3, {item}"))
        };
        (0..30).map(|seed| draw(seed).abs()).sum::<f64>()
    };
    assert!(spread("'new'") > 2.0 * spread("1") && spread("1") > 2.0 * spread("0"));
    let (before, fixed) = (list(""), |db: &Connection| score(db, &format!("4, 'new', {}", with(r#", "seed": 1"#))));
    let (kept, free) = (fixed(&db), score(&db, &format!("4, 'new', {}", with(""))));
    click(&db, 3, 7, START);
    summary(&db, r#"SELECT recsys_update('{"users": [3]}')"#);
    assert!(list("") != before && fixed(&db) == kept && score(&db, &format!("4, 'new', {}", with(""))) != free);
    fails(&db, r#"SELECT * FROM recsys_similar(1, 3, '{"explore": 1}')"#, "has no option \"explore\"");
}

/// The clicks of a generated site that shows each visitor their top six. Clicks depend on taste, on each item's own
/// appeal and on position, and new items keep arriving.
fn simulated_clicks(closes_the_loop: bool, seed: u64) -> usize {
    let (db, mut random) = (empty(), Xoshiro256PlusPlus::seed_from_u64(seed));
    let appeals = Vec::from_iter((0..400).map(|_| 0.05 + 0.75 * random.random::<f64>().powi(3)));
    let (mut clicks, mut stock) = (0, 0);
    let options = if closes_the_loop { r#"{"explore": 0.3, "live": true}"# } else { r#"{"live": true}"# };
    for round in 0..48 {
        for item in std::mem::replace(&mut stock, 60 + 5 * round)..stock {
            db.execute("INSERT INTO recsys_documents VALUES (?1, 'Story ' || ?1, 'About topic' || (?1 % 4))", [item])
                .unwrap();
        }
        match round % 12 {
            _ if round < 4 => {}
            4 => drop(train(&db, json!({}))),
            _ => drop(summary(&db, r#"SELECT recsys_update('{"appended": true}')"#)),
        }
        for at in (0..100).map(|visit| START + 3600 * round + 36 * visit) {
            let reader = random.random_range(0..400);
            let page = match round {
                ..4 => Vec::from_iter(0..stock).sample(&mut random, 6).copied().collect(),
                _ => items(&db, &format!("recommend({reader}, 6, '{options}')")),
            };
            show(&db, reader, if closes_the_loop { &page } else { &[] }, at);
            for (&item, place) in page.iter().zip(1..) {
                let taste = if item % 4 == reader % 4 { 1.0 } else { 0.25 };
                if random.random_bool(appeals[item as usize] * taste / f64::from(place).sqrt()) {
                    click(&db, reader, item, at);
                    clicks += usize::from(round >= 4);
                }
            }
        }
    }
    clicks
}

#[test]
fn a_site_that_logs_impressions_and_explores_earns_more_clicks() {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let clicks_alone = simulated_clicks(false, seed);
    println!("clicks alone: {clicks_alone}");
    let closed_loop = simulated_clicks(true, seed);
    println!("with impressions and exploring: {closed_loop}");
    assert!(closed_loop as f64 >= 1.15 * clicks_alone as f64);
}
