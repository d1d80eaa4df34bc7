//! Any text is plain text, as a query and as a document.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::json;

use crate::common::{empty, one};
use crate::{prose, put, random, scored, search, train, trained};

#[test]
fn operators_punctuation_and_a_million_characters_are_plain_text() {
    let db = trained(300, &[("Quince jam", ""), ("Medlar", "")]);
    for query in
        ["quince NOT jam", "\"quince", "title: quince*", "^quince AND (jam", "NEAR(quince jam, 2)", "-quince {jam}"]
    {
        assert_eq!(search(&db, query, 1), ["0"], "{query}");
    }
    for query in [
        "",
        " ",
        "*",
        "\"\"",
        "?!…—",
        "\0",
        &"-".repeat(1_000_000),
        &"w".repeat(1_000_000),
        &"<".repeat(1_000_000),
        &"[ww ww=".repeat(100_000),
        &".".repeat(1_000_000),
    ] {
        assert!(search(&db, query, 1).is_empty(), "{query:.20}");
    }
    let distinct: String = (0..130_000).map(|number| format!(" w{number}")).collect();
    for query in [
        "medlar ".repeat(150_000),
        format!("medlar{distinct}"),
        format!("{distinct} medlar"),
        "medlar-".repeat(150_000),
    ] {
        assert_eq!(search(&db, &query, 1), ["1"], "{query:.20}");
    }
    assert_eq!(search(&db, &prose(&mut random(1), 200_000), 5).len(), 5);
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    " ", " ", " ", "-", ".", "'", "’", "_", "/", "+", "#", "\0", "\u{ad}", "\u{200d}", "\u{301}", "\u{fe0f}", "ß", "İ", "ǅ", "ﷺ", "㎏",
    "½", "ŉ", "c", "7", "<p>", "</", "<", ">", "<!--", "<script>", "&amp;", "&#", "&#x110000;", ";", "東", "の", "ก", "ี", "한", "😀",
    "1", "3/4", "x", " x ", "in", "\"", ",", "000", "¾", "⁄", "[a ", "b=\"", "[/a]", "]", "](/", ")", "{{", "{%", "%}", "}}", "@",
    "ing", "ies", "ement", "ción", "ões", "heit", "ssä", "ları", "ului", "ами", "ість", "ال", "ون",
    " ισαισαμε ", " αντιθετε ", "ματα", "ουσ", "ιζα", "ησ", "εισ", "ακι", "ωντασ", "αγαμε", "ισμοσ", "ιστοσ", "ά", "ΐ",
];
/// The Latin, Greek, Cyrillic and Arabic letters, and all of Unicode.
const RANGES: [[char; 2]; 6] = [['a', 'z'], ['à', 'ž'], ['ά', 'ώ'], ['а', 'я'], ['ء', 'ي'], ['\0', char::MAX]];

#[test]
fn the_tokeniser_and_every_stemmer_take_any_text() {
    let mut random = random(8);
    let mut text = |length: usize| {
        let [first, last] = *RANGES.choose(&mut random).unwrap();
        let piece = |_| match random.random_bool(0.5) {
            true => PIECES.choose(&mut random).unwrap().to_string(),
            false => random.random_range(first..=last).into(),
        };
        (0..length).map(piece).collect::<String>()
    };
    let languages: Vec<&str> =
        "ar eu ca cs da nl en et fi fr de el hi hu id it lt no fa pl pt ro ru es sv tr uk".split(' ').collect();
    let db = empty();
    (0..300).for_each(|item| put(&db, &item.to_string(), &text(item % 9), &text(100)));
    train(&db, json!({"stop_words": {"languages": languages}}));
    (300..400).for_each(|item| put(&db, &item.to_string(), &format!("mark{item} {}", text(5)), &text(100)));
    one::<String>(&db, "SELECT recsys_update()");
    (300..400).for_each(|item| assert_eq!(search(&db, &format!("mark{item}"), 1), [item.to_string()]));
    for round in 0..1500 {
        let query = text(1 + round % 12);
        let rows = scored(&db, &query, 5, json!({"exact": round % 4 > 0, "every_word": round % 3 == 0}));
        db.query_row("SELECT count(*) FROM recsys_suggest(?, 5)", [&query], |row| row.get::<_, i64>(0)).unwrap();
        assert!(rows.iter().all(|row| row.1.is_finite()) && rows.is_sorted_by(|a, b| a.1 >= b.1), "{query:?}");
    }
    assert_eq!(one::<String>(&db, "SELECT recsys_check()"), "ok");
}
