//! The order of the matches, and labels from words.

use serde_json::json;

use crate::common::{column, one, summary};
use crate::{planted, prose, put, random, search, search_with, train, trained};

#[test]
fn near_words_titles_and_short_texts_rank_higher() {
    let filler = "zazozu ".repeat(20);
    let (near, far) = (format!("{filler} solar panel"), format!("solar {filler} panel"));
    let (short, long) = ("quince zazozu".to_owned(), format!("quince {filler}"));
    let db = trained(500, &[("", &far), ("", &near), ("zazozu", &long), ("zazozu", &short), ("quince zazozu", "")]);
    assert_eq!(search(&db, "solar panel", 2), ["1", "0"]);
    assert_eq!(search(&db, "quince", 3), ["4", "3", "2"]);
}

#[test]
fn popularity_breaks_near_ties_and_a_user_reorders_just_the_matches() {
    let kinds = ["tea leaves oolong steep", "coffee beans espresso roast"];
    let db = planted(
        100,
        &[
            ("Steel kettle", kinds[0]),
            ("Steel kettle", kinds[1]),
            ("Steel kettle lid", kinds[1]),
            ("Jug", "glass"),
            ("Jug", "glass"),
        ],
    );
    let click = |user: &str, item: &str| {
        db.execute("INSERT INTO recsys_sessions VALUES (?1, ?2, NULL, ?1)", [user, item]).unwrap()
    };
    for (at, user) in (0..10).flat_map(|at| [(at, 0), (at, 1)]) {
        let item = format!("{user}-{at}");
        put(&db, &item, "", kinds[user]);
        click(["ann", "bob"][user], &item);
    }
    for (visitor, item) in (0..8).map(|at| (at, "4")).chain((8..200).map(|at| (at, "2"))) {
        click(&visitor.to_string(), item);
    }
    train(&db, json!({}));
    assert_eq!(search(&db, "jug", 2), ["4", "3"]);
    assert_eq!(search(&db, "steel kettle", 3)[2], "2");
    assert_eq!(search_with(&db, "steel kettle", 1, json!({"user": "ann"})), ["0"]);
    assert_eq!(search_with(&db, "steel kettle", 1, json!({"user": "bob"})), ["1"]);
    assert_eq!(search_with(&db, "steel", 200, json!({"user": "ann"})).len(), 3);
}

#[test]
fn labels_are_learned_from_words_that_the_vectors_miss() {
    let (db, mut random) = (planted(0, &[]), random(4));
    for item in 0..300 {
        let label = ["ripe", "raw", "dried"][item % 3];
        put(&db, &item.to_string(), label, &prose(&mut random, 30));
        db.execute("INSERT INTO recsys_labels VALUES (?, ?)", (item as i64, label)).unwrap();
    }
    let accuracy = |options| {
        train(&db, options);
        summary(&db, "SELECT recsys_fit_labels()")["accuracy"].as_f64().unwrap()
    };
    assert!(accuracy(json!({"signals": ["vectors"]})) < 0.8 && accuracy(json!({})) > 0.95);
    put(&db, "new", "dried", &prose(&mut random, 10));
    one::<String>(&db, "SELECT recsys_update()");
    assert_eq!(column::<String>(&db, "SELECT label FROM recsys_classify('new') WHERE score > 0"), ["dried"]);
    assert_eq!(
        one::<i64>(
            &db,
            "SELECT count(*) FROM recsys_classify((SELECT vector FROM recsys_item_vectors WHERE item = '1'))"
        ),
        3
    );
    assert_eq!(one::<String>(&db, "SELECT recsys_check()"), "ok");
}
