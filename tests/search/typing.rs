//! What people really type finds what they mean.

use serde_json::json;

use crate::common::{fails, one};
use crate::{planted, prose, random, search, search_with, train, trained};

/// Each title, with a generated text, is first for each of its queries.
#[track_caller]
fn assert_first(titles: &[(&str, &[&str])]) {
    let texts: Vec<String> = (0..titles.len()).map(|seed| prose(&mut random(seed as u64 + 7), 30)).collect();
    let db =
        trained(3000, &titles.iter().zip(&texts).map(|(title, text)| (title.0, text.as_str())).collect::<Vec<_>>());
    for (at, (title, queries)) in titles.iter().enumerate() {
        for query in queries.iter().chain([title]) {
            assert_eq!(search(&db, query, 1), [at.to_string()], "{query} should find {title}");
        }
    }
}

#[test]
fn a_title_of_stop_words_alone_is_found_first() {
    assert_first(&[
        ("It", &["it"]),
        ("The Who", &["the who"]),
        ("To Be or Not to Be", &["to be or not to b"]),
        ("Who?", &[]),
    ]);
}

#[test]
fn accents_may_be_left_out() {
    assert_first(&[
        ("Crème brûlée", &["creme brulee", "CREME", "brule\u{301}e"]),
        ("Łódź", &["lodz"]),
        ("Straße", &["strasse"]),
        ("Smørrebrød", &["smorrebrod"]),
        ("Καλημέρα", &["καλημερα"]),
        ("Ёжик", &["ежик"]),
        ("Jalapeno", &["jalapeño"]),
    ]);
}

#[test]
fn an_exact_spelling_ranks_higher() {
    let db = trained(300, &[("Notes", "a résumé of it"), ("Notes", "a resume of it"), ("Pâté", ""), ("Pate", "")]);
    for (query, expected) in
        [("résumé", ["0", "1"]), ("resume", ["1", "0"]), ("pâté", ["2", "3"]), ("pate", ["3", "2"])]
    {
        assert_eq!(search(&db, query, 2), expected, "{query}");
    }
}

#[test]
fn signs_letters_and_versions_tell_titles_apart() {
    assert_first(&[
        ("Intro to F#", &["f#"]),
        ("Intro to F", &[]),
        ("Intro to C++", &["c++"]),
        ("Intro to C#", &["c#"]),
        ("Intro to C", &[]),
        ("Lamp B-2", &["lamp b2", "lamp b 2"]),
        ("Lamp K-2", &["lamp k2"]),
        ("Lamp 2-B", &[]),
        ("Rust 1.56.0", &["1.56.0"]),
        ("Rust 1.56.1", &["1.56.1"]),
        ("Rust 1.1.56", &[]),
        ("Galaxy S9", &[]),
        ("Galaxy S9+", &[]),
        (&prose(&mut random(99), 80), &[]),
        ("Spider-Man", &["spiderman", "spider man"]),
    ]);
}

#[test]
fn other_forms_slips_and_unfinished_words_find_it() {
    assert_first(&[
        ("Garden lanterns", &["lantern", "lanterns", "lantren", "lante", "lnatrens", "gardne lant", "garden l"]),
        ("Running shoes", &["run shoe", "runs"]),
    ]);
}

#[test]
fn exact_neither_completes_nor_corrects_and_nor_does_inference() {
    let db = trained(300, &[("Garden lanterns", "")]);
    assert_eq!(search_with(&db, "lantern", 1, json!({"exact": true})), ["0"]);
    for query in ["lante", "lantren"] {
        assert!(search_with(&db, query, 1, json!({"exact": true})).is_empty(), "{query}");
        assert!(one::<bool>(&db, &format!("SELECT recsys_infer('{query}') IS NULL")), "{query}");
    }
    for query in ["lxnxerxs", "98765"] {
        assert!(search(&db, query, 1).is_empty(), "{query}");
    }
    assert!(search(&db, "lan wwwwww", 1).is_empty(), "only the last word is completed");
    fails(&db, r#"SELECT * FROM recsys_similar('0', 1, '{"exact": true}')"#, "has no option \"exact\"");
    train(&db, json!({"stemming": false, "lists": {"exact": true}}));
    assert!(search(&db, "lantern", 1).is_empty() && search(&db, "lanterns", 1) == ["0"]);
}

#[test]
fn a_word_or_code_of_one_document_is_found_whatever_the_vocabulary() {
    let hash = "9f86d081884c7d659a2feaa0c55ad015".repeat(9);
    let text = format!("{} quokka, part B-56-2.1 and {hash}", prose(&mut random(2), 6000));
    let db = planted(2000, &[("", &text)]);
    train(&db, json!({"min_count": 5, "max_vocabulary": 100}));
    for query in ["quokka", "B-56-2.1", &hash] {
        assert_eq!(search_with(&db, query, 1, json!({"exact": true})), ["0"], "{query}");
    }
}

#[test]
fn scripts_without_spaces_are_searched() {
    assert_first(&[
        ("東京の天気予報", &["天気", "東京の天気"]),
        ("京都の東の寺", &["京都", "寺"]),
        ("北京烤鸭的做法", &["烤鸭", "北京 做法"]),
        ("แมวชอบกินปลา", &["ปลา", "แมวกินปลา"]),
    ]);
}
