//! The log decides how much words, attributes, buyers and quality count among related items. All data is generated.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use rusqlite::{Connection, params};
use serde_json::json;

use crate::common::guides::train;
use crate::common::{empty, one};
use crate::{ids, scored};

fn random() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(1)
}

fn buy(db: &Connection, user: usize, items: impl IntoIterator<Item = usize>) {
    let mut insert = db.prepare("INSERT INTO recsys_events(user, item) VALUES (?, ?)").unwrap();
    for item in items {
        insert.execute([user as u32, item as u32]).unwrap();
    }
}

fn describe(db: &Connection, item: usize, text: String) {
    db.execute("INSERT INTO recsys_documents VALUES (?, NULL, ?)", params![item as u32, text]).unwrap();
}

/// The share of the first `k` related items of each of `items` that have the same `group`.
fn in_group(db: &Connection, items: usize, k: usize, group: impl Fn(usize) -> usize) -> f64 {
    let hits = |item: usize| {
        let related = ids(db, &format!("recsys_similar({item}, {k})"));
        related.iter().filter(|other| group(other.parse().unwrap()) == group(item)).count()
    };
    (0..items).map(hits).sum::<usize>() as f64 / (items * k) as f64
}

#[test]
fn a_product_that_is_only_bought_with_one_other_has_it_first() {
    for (orders, has_texts) in [(6, false), (1, false), (6, true)] {
        let (db, mut random) = (empty(), random());
        (0..100 * orders).for_each(|order| buy(&db, order, [0, 1].map(|side| order % 100 * 2 + side)));
        for item in (0..200).filter(|_| has_texts) {
            describe(&db, item, format!("colour{} thing{}", random.random_range(0..8), random.random_range(0..20)));
        }
        train(&db, json!({}));
        let share = in_group(&db, 200, 1, |item| item / 2);
        assert!(share > 0.95, "{orders} orders, texts {has_texts}: {share}");
    }
}

/// Item `n` has the words of group `n % 12`, and the attribute of group `n / 12`.
fn catalogue() -> Connection {
    let db = empty();
    for item in 0..144 {
        describe(&db, item, format!("pack{0} size{0} sku{item}", item % 12));
        db.execute("INSERT INTO recsys_attributes VALUES (?1, 'aisle', 'a' || (?1 / 12))", [item as u32]).unwrap();
    }
    db
}

#[test]
fn words_or_attributes_lead_as_the_buyers_follow_them() {
    let by_words: (fn(usize) -> usize, _) = (|item| item % 12, ["words", "attributes"]);
    for (group, [telling, idle]) in [by_words, (|item| item / 12, ["attributes", "words"])] {
        let (db, mut random) = (catalogue(), random());
        for user in 0..600 {
            // Three of a favourite group, each after two of any, so that no two in a row are alike.
            let own = Vec::from_iter((0..144).filter(|&item| group(item) == user % 12));
            for at in sample(&mut random, 12, 3) {
                buy(&db, user, [random.random_range(0..144), random.random_range(0..144), own[at]]);
            }
        }
        let blend = &train(&db, json!({}))["blend"]["similar"];
        assert!(blend[telling].as_f64().unwrap() > 4.0 * blend[idle].as_f64().unwrap(), "{blend}");
        let share = in_group(&db, 144, 5, group);
        assert!(share > 0.95, "{telling}: {share}");
    }
}

#[test]
fn buyers_who_agree_on_nothing_leave_the_words_in_the_lead() {
    let (db, mut random) = (catalogue(), random());
    (0..300).for_each(|user| buy(&db, user, sample(&mut random, 144, 4)));
    train(&db, json!({}));
    assert!(in_group(&db, 144, 5, |item| item % 12) > 0.95);
}

#[test]
fn a_well_loved_film_with_the_same_fans_beats_an_obscure_one_with_a_like_plot() {
    let (db, mut random) = (empty(), random());
    // Films below 60 are well known, and `n % 10` is their genre. Film `n + 60` has the plot of film `n`.
    for film in 0..120 {
        describe(&db, film, format!("genre{0} hero{1} place{1} deed{1} name{film}", film % 10, film % 60));
    }
    let rate = |user: usize, film: usize, stars: u32| {
        db.execute("INSERT INTO recsys_ratings VALUES (?, ?, ?, NULL)", [user as u32, film as u32, stars]).unwrap();
    };
    for user in 0..600 {
        for film in sample(&mut random, 6, 4).into_iter().map(|at| at * 10 + user % 10) {
            rate(user, film, if random.random_bool(if film < 30 { 0.9 } else { 0.6 }) { 5 } else { 3 });
        }
    }
    (60..120).for_each(|film| rate(random.random_range(0..600), film, 4));
    train(&db, json!({}));
    for film in 0..60 {
        let first: usize = ids(&db, &format!("recsys_similar({film}, 1)"))[0].parse().unwrap();
        assert!(first < 60 && first % 10 == film % 10, "{film}: {first}");
    }
}

#[test]
fn of_two_films_with_one_plot_and_no_fans_in_common_the_better_liked_comes_first() {
    let (db, mut random) = (empty(), random());
    // In each three, the first has no ratings, the second is found middling, and the third is loved.
    (0..90).for_each(|film| describe(&db, film, format!("hero{0} place{0}", film / 3)));
    for user in 0..300_u32 {
        for plot in sample(&mut random, 10, 4).into_iter().map(|at| at as u32 * 3 + user % 3) {
            let (film, stars) = if random.random_bool(0.5) { (plot * 3 + 1, 3) } else { (plot * 3 + 2, 5) };
            db.execute("INSERT INTO recsys_ratings VALUES (?, ?, ?, NULL)", [user, film, stars]).unwrap();
        }
    }
    // Without the vectors, nothing else sets the two apart.
    train(&db, json!({"signals": ["words", "behaviour", "popularity"]}));
    for film in (0..90).step_by(3) {
        assert_eq!(ids(&db, &format!("recsys_similar({film}, 1)")), [(film + 2).to_string()]);
    }
}

#[test]
fn scores_compare_from_one_list_to_another() {
    let (db, mut random) = (empty(), random());
    // Pairs below 100 are always bought together. The other items meet by chance alone.
    (0..500).for_each(|order| buy(&db, order, [0, 1].map(|side| order % 50 * 2 + side)));
    (500..1000).for_each(|order| buy(&db, order, sample(&mut random, 100, 2).into_iter().map(|item| item + 100)));
    train(&db, json!({}));
    let best = |item| scored(&db, &format!("recsys_similar({item}, 1)"))[0].2;
    let (weakest_partner, strongest_stranger) =
        ((0..100).map(best).fold(f64::MAX, f64::min), (100..200).map(best).fold(f64::MIN, f64::max));
    assert!(weakest_partner > 2.0 * strongest_stranger, "{weakest_partner} {strongest_stranger}");
}

#[test]
fn text_alone_keeps_the_fixed_weights() {
    let db = catalogue();
    db.execute("DELETE FROM recsys_attributes", []).unwrap();
    train(&db, json!({}));
    let words: f64 = one(&db, "SELECT summary ->> '$.blend.similar.words' FROM recsys_models");
    assert!((words - 2.3 / 3.3).abs() < 1e-6, "{words}");
}
