//! `recsys_suggest`, and what no suggestion or correction may give away.

use serde_json::json;

use crate::common::guides::trained_shop;
use crate::common::{column, one};
use crate::shop::{describe, opened, searched_for, sell, stocked, suggestions, update, with_every_word};
use crate::{put, train};

#[test]
fn phrases_come_from_titles_and_attributes_by_what_people_take() {
    let db = stocked(&["Christmas tree stand", "Christmas lights", "Christening cup", "Chrome tap", "Wi-Fi plug"]);
    [("Christmas lights", 40), ("Christmas tree stand", 9), ("Chrome tap", 3)]
        .iter()
        .for_each(|sold| sell(&db, sold.0, sold.1));
    describe(&db, "Red kettle", "brand", "Hampton Bay");
    describe(&db, "Red kettle", "sku", "HB-4410");
    put(&db, "Jar", "Jar", "for chutney");
    train(&db, json!({}));
    assert_eq!(suggestions(&db, "ch")[..3], ["christmas", "christmas lights", "christmas tree"]);
    assert_eq!(suggestions(&db, "Christmas  T"), ["christmas tree", "christmas tree stand"]);
    assert_eq!(suggestions(&db, "chrome "), ["chrome", "chrome tap"]);
    assert_eq!(suggestions(&db, "h"), ["hampton", "hampton bay"]);
    assert_eq!(suggestions(&db, "hb-44"), ["hb-4410"]);
    assert_eq!(suggestions(&db, "wi-f")[0], "wi-fi");
    for nothing in ["chut", "", " ", "?", "chrome l", "qqqq"] {
        assert!(suggestions(&db, nothing).is_empty(), "{nothing}");
    }
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_suggest(NULL)"), 0);
    sell(&db, "Christening cup", 90);
    update(&db);
    assert_eq!(suggestions(&db, "ch")[0], "christening");
}

#[test]
fn a_typing_error_is_forgiven() {
    let db = opened(&["Christmas lights", "Crème brûlée dish"]);
    for (typed, first) in [
        ("chrsit", "christmas"),
        ("cristm", "christmas"),
        ("chirstmas li", "christmas lights"),
        ("creme bru", "creme brûlée"),
    ] {
        assert_eq!(suggestions(&db, typed)[0], first, "{typed}");
    }
}

#[test]
fn each_phrase_finds_something_and_a_short_list_starts_a_long_one() {
    let db = trained_shop();
    for typed in ["b", "t", "blue ", "blue s", "red floral t", "alder m", "grene te"] {
        let rows = |k: &str| column::<String>(&db, &format!("SELECT phrase FROM recsys_suggest('{typed}', {k})"));
        let (all, scores) = (rows("NULL"), column::<f64>(&db, &format!("SELECT score FROM recsys_suggest('{typed}')")));
        assert!(!all.is_empty() && all.starts_with(&rows("3")) && scores.is_sorted_by(|a, b| a >= b), "{typed}");
        for (at, phrase) in all.iter().enumerate() {
            assert!(!with_every_word(&db, phrase).is_empty() && !all[..at].contains(phrase), "{typed}: {phrase}");
        }
    }
}

#[test]
fn nothing_shows_of_an_item_that_is_not_listed() {
    let secrets = ["deleted", "gone", "embargoed", "excepted", "unlisted"];
    let db = stocked(&["Zeppelin lamp"]);
    for (id, word) in secrets.iter().zip(["Zenith", "Zephyr", "Zealot", "Zebrawood"]) {
        put(&db, id, &format!("Red kettle {word} zeppelins"), "");
    }
    describe(&db, "embargoed", "published", "2999-01-01");
    describe(&db, "unlisted", "brand", "Zeitgeist");
    secrets.iter().for_each(|item| sell(&db, item, 20));
    train(&db, json!({"lists": {"except": ["excepted"]}}));
    db.execute("DELETE FROM recsys_documents WHERE id = 'deleted'", []).unwrap();
    update(&db);
    db.execute("DELETE FROM recsys_documents WHERE id = 'gone'", []).unwrap();
    assert_eq!(suggestions(&db, "ze"), ["zeppelin", "zeppelin lamp"]);
    assert_eq!(suggestions(&db, "red kettle "), ["red kettle"]);
    for word in ["zenith", "zephyr", "zealot", "zebrawood", "zeitgeist"] {
        for typed in [&word[..word.len() - 1], &word.replace("ze", "za")] {
            let mut shown = [typed.to_owned(), format!("{typed} ket")].map(|typed| suggestions(&db, &typed)).concat();
            shown.extend(searched_for(&db, &format!("kettle {typed}")));
            assert!(shown.iter().all(|phrase| !phrase.contains(word)), "{typed}: {shown:?}");
        }
    }
    assert_eq!(searched_for(&db, "zeppelinz").unwrap(), "zeppelin");
}
