//! Each signal reaches a floor on generated data with a pattern that it can see, and that its nearest kin cannot.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rusqlite::{Connection, params};
use serde_json::json;

use crate::common::guides::train;
use crate::common::{empty, one};
use crate::ids;

struct Log(Connection, Xoshiro256PlusPlus);

impl Log {
    fn new() -> Self {
        Self(empty(), Xoshiro256PlusPlus::seed_from_u64(1))
    }

    fn below(&mut self, end: u32) -> u32 {
        self.1.random_range(0..end)
    }

    /// Items with one time are a basket.
    fn add(&self, user: u32, items: impl IntoIterator<Item = u32>, at: Option<u32>, session: Option<u32>) {
        let mut insert = self.0.prepare("INSERT INTO recsys_events VALUES (?, ?, NULL, NULL, ?, ?)").unwrap();
        for item in items {
            insert.execute(params![user, item, at, session]).unwrap();
        }
    }

    /// The share of 20 cases in which the call's first row is a right one must be 0.9 with the signal beside
    /// `others`, and under 0.5 with those alone.
    #[track_caller]
    fn needs(&self, signal: &str, others: &[&str], call: impl Fn(u32) -> String, is_right: impl Fn(u32, u32) -> bool) {
        let hits = |signals: Vec<&str>| {
            train(&self.0, json!({"signals": signals, "epochs": 20}));
            let is_hit = |case: &u32| {
                is_right(*case, ids(&self.0, &format!("recsys_{} LIMIT 1", call(*case)))[0].parse().unwrap())
            };
            (0..20).filter(is_hit).count()
        };
        let (with, without) = (hits([others, &[signal]].concat()), hits(others.into()));
        assert!(with >= 18 && without < 10, "{signal}: {with} and {without} of 20");
    }
}

/// What co-occurs says nothing in these: each has its own few items, drawn from all.
fn with_noise() -> Log {
    let mut log = Log::new();
    for user in 100..300 {
        let items = [(); 4].map(|()| log.below(200));
        log.add(user, items, None, None);
    }
    log
}

#[test]
fn words_relate_items_that_share_a_rare_word() {
    let log = with_noise();
    for item in 0..200 {
        log.0
            .execute(
                "INSERT INTO recsys_documents VALUES (?, NULL, ?)",
                params![item, format!("thing w{}", item % 100)],
            )
            .unwrap();
    }
    log.needs("words", &["behaviour"], |item| format!("similar({item})"), |item, found| found == item + 100);
}

#[test]
fn attributes_relate_items_of_one_brand_and_serve_users_and_ratings() {
    let mut log = Log::new();
    // Each item has one buyer or none, so only the brand can speak.
    for item in 0..1000 {
        log.0
            .execute("INSERT INTO recsys_attributes VALUES (?, 'brand', ?)", params![item, format!("b{}", item % 20)])
            .unwrap();
    }
    (0..200).for_each(|user| log.add(user, [0, 200, 400, 600].map(|more| user + more), None, None));
    let others = ["behaviour", "graph", "popularity"];
    log.needs("attributes", &others, |user| format!("recommend({user})"), |user, found| found % 20 == user);
    log.needs("attributes", &others, |item| format!("similar({})", item + 900), |item, found| found % 20 == item);
    for (user, item) in (0..4000).map(|at| (at % 40, log.below(900))).collect::<Vec<_>>() {
        let rating = if item % 2 == user % 2 { 5 } else { 1 };
        log.0.execute("INSERT INTO recsys_ratings VALUES (?, ?, ?, NULL)", params![user, item, rating]).unwrap();
    }
    train(&log.0, json!({}));
    let gap: f64 = one(&log.0, "SELECT recsys_predict(0, 950) - recsys_predict(0, 951)");
    assert!(gap > 2.0, "{gap}");
}

#[test]
fn behaviour_finds_what_the_same_people_have_long_apart() {
    let mut log = Log::new();
    for user in 0..400 {
        let between = [(); 12].map(|()| 100 + log.below(300));
        log.add(user, [user % 20].into_iter().chain(between).chain([20 + user % 20]), None, None);
    }
    (0..20).for_each(|item| log.add(1000 + item, [item], None, None));
    log.needs(
        "behaviour",
        &["popularity"],
        |item| format!("recommend({})", 1000 + item),
        |item, found| found == item + 20,
    );
}

#[test]
fn transitions_know_the_direction_of_a_path() {
    let log = Log::new();
    (0..500).for_each(|user| log.add(user, (0..6).map(|step| (user + step) * 7 % 50), None, None));
    let before = |item: u32| (item + 43) % 50;
    log.needs("transitions", &["popularity"], |item| format!("next('[{item}]')"), |item, found| before(found) == item);
}

#[test]
fn popularity_puts_first_what_most_have_had() {
    let log = with_noise();
    (100..200).for_each(|user| log.add(user, [199], None, None));
    (0..20).for_each(|user| log.add(user, [user], None, None));
    log.needs("popularity", &["behaviour"], |user| format!("recommend({user})"), |_, found| found == 199);
}

#[test]
fn the_graph_reaches_a_neighbours_neighbour() {
    let log = Log::new();
    // Items 3n and 3n + 2 never meet.
    (0..400).for_each(|user| log.add(100 + user, [user % 100 * 3 + 1, user % 100 * 3 + user / 200 * 2], None, None));
    (0..20).for_each(|user| log.add(user, [3 * user], None, None));
    let call = |user: u32| format!(r#"recommend({user}, NULL, '{{"except": [{}]}}')"#, 3 * user + 1);
    log.needs("graph", &["behaviour"], call, |user, found| found == 3 * user + 2);
}

#[test]
fn items_of_one_huge_order_go_together_though_all_their_edges_tie() {
    let mut log = Log::new();
    for user in 0..1000 {
        let items = [(); 4].map(|()| user % 20 * 10 + log.below(10));
        log.add(user, items, Some(user), Some(user));
    }
    log.add(1000, 500..650, Some(500), Some(1000));
    train(&log.0, json!({}));
    let listed = ids(&log.0, "recsys_together(505, 10)");
    assert_eq!(listed.iter().filter(|item| item.parse::<u32>().unwrap() >= 500).count(), 10, "{listed:?}");
}

#[test]
fn the_low_rank_filter_finds_broad_groups() {
    let mut log = Log::new();
    for user in 0..1200 {
        let items = [(); 10].map(|()| log.below(40) * 4 + user % 4);
        log.add(user, items, None, None);
    }
    log.needs("low_rank", &["popularity"], |user| format!("recommend({user})"), |user, found| found % 4 == user % 4);
}

#[test]
fn the_vectors_relate_an_item_to_the_texts_that_are_read_beside_it() {
    let mut log = Log::new();
    for user in 0..800 {
        let items = [(); 6].map(|()| log.below(10) * 20 + user % 20);
        log.add(user, items, None, None);
    }
    // The texts of the items from 100 on say nothing.
    for item in 0..200 {
        let text = if item < 100 { format!("w{} thing ", item % 20).repeat(10) } else { "thing".into() };
        log.0.execute("INSERT INTO recsys_documents VALUES (?, NULL, ?)", params![item, text]).unwrap();
    }
    let call = |group: u32| format!("similar({group}, NULL, '{}')", json!({"among": Vec::from_iter(100..200)}));
    log.needs("vectors", &["words"], call, |group, found| found % 20 == group);
}

#[test]
fn repeats_find_a_users_own_habit() {
    let mut log = Log::new();
    for order in 0..2000 {
        let items = [order % 200, log.below(200), log.below(200)];
        log.add(order % 200, items, Some(order), Some(order));
    }
    let call = |user: u32| format!(r#"recommend({user}, NULL, '{{"repeats": true}}')"#);
    log.needs("repeats", &["popularity", "trends"], call, |user, found| found == user);
}

#[test]
fn trends_put_first_what_has_just_taken_off() {
    let mut log = Log::new();
    for at in 0..17_930 {
        let (user, item) = (20 + log.below(1800), if at % 3 == 0 { 100 + at / 150 % 4 } else { log.below(10) });
        log.add(user, [item], Some(at), None);
    }
    (0..20).for_each(|user| log.add(user, [user % 10], Some(user), None));
    log.needs("trends", &["behaviour", "popularity"], |user| format!("recommend({user})"), |_, found| found == 103);
}

#[test]
fn baskets_tell_one_order_from_one_customer() {
    let mut log = Log::new();
    // Every customer has every item in the end.
    for order in 0..1200 {
        let first = (order / 40 + order % 40 * 7) % 30;
        let at = order * 10 + log.below(5);
        log.add(order % 40, [first, first + 30], Some(at), Some(order));
    }
    log.needs("baskets", &["behaviour", "graph"], |item| format!("together({item})"), |item, found| found == item + 30);
}

#[test]
fn the_sequence_follows_a_rule_that_takes_two_clicks_together() {
    let mut log = Log::new();
    // Either of the first two clicks alone says nothing of the third.
    for user in 0..1500 {
        let [one, other] = [(); 2].map(|()| log.below(4));
        for (item, at) in [one, 4 + other, 8 + (one + other) % 4].into_iter().zip(0..) {
            log.0.execute("INSERT INTO recsys_sessions(session, at, item) VALUES (?, ?, ?)", [user, at, item]).unwrap();
        }
    }
    let call = |case: u32| format!("next('[{}, {}]')", case % 4, 4 + case / 5);
    log.needs("sequence", &["transitions"], call, |case, found| found == 8 + (case % 4 + case / 5) % 4);
}
