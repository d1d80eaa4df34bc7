//! Words, numbers and units that the shopper and the catalogue write differently.

use serde_json::json;

use crate::shop::{all, assert_finds, opened, stocked, with_every_word};
use crate::{put, search, train};

#[track_caller]
fn assert_shop_finds(wanted: &[(&str, &[&str])]) {
    assert_finds(&opened(&Vec::from_iter(wanted.iter().map(|title| title.0))), wanted);
}

#[test]
fn words_are_split_and_joined_by_what_the_catalogue_holds() {
    assert_shop_finds(&[
        ("Rain coat for dogs", &["raincoat", "raincoats", "dog raincoat"]),
        ("Coat hook, rain proof", &[]),
        ("NeverWet spray", &["never wet", "never-wet spray"]),
        ("Wet wipes", &[]),
        ("Outdoor mat", &["out door"]),
        ("Forgetmenot seeds", &["forget me not"]),
        ("RJ45 plug", &["rj 45", "rj-45"]),
        ("Torx T 20 bit", &["t20"]),
        ("Oak shelf for the bathroom", &["bathroomshelf"]),
    ]);
}

#[test]
fn a_word_that_is_written_both_ways_finds_both_and_no_more() {
    let db = opened(&["Teapot", "Glass tea pot", "Tea towel", "Plant pot", "Pot for tea", "Vitamin C", "Vitamin E"]);
    assert_eq!(all(&db, "teapot"), ["Glass tea pot", "Teapot"]);
    assert_eq!(with_every_word(&db, "tea pot"), ["Glass tea pot", "Pot for tea", "Teapot"]);
    assert_eq!(with_every_word(&db, "vitamin e"), ["Vitamin E"]);
}

#[test]
fn numbers_and_units_match_as_people_type_them() {
    let wanted: &[(&str, &[&str])] = &[
        ("Card 128GB", &["128 gb", "card 128", "128-GB", "128 gigabytes"]),
        ("Card 64 GB with 128 bit key", &["64gb"]),
        ("18-Volt drill", &["18v", "18 v drill", "18 volts"]),
        ("12V drill with 18 bits", &["12 volt"]),
        ("Stud 2 in. x 4 in. x 8 ft.", &["2x4x8", "2 x 4 x 8", "2×4×8", "2\" x 4\" x 8'", "2inx4inx8ft"]),
        ("Stud 2 in. x 8 in. x 4 ft.", &["2x8x4", "2x8", "2 by 8 stud"]),
        ("Tile 18 in. W x 18 in. L", &["18x18", "18X18 tile"]),
        ("Tile 12 in. x 18 in.", &["12x18"]),
        ("Pipe 3/4 in.", &["3/4", "¾ pipe", "3/4\"", "3/4 inch", "0.75 in", ".75in pipe"]),
        ("Pipe 1-3/4 in.", &["1 3/4", "1¾", "1.75 inches"]),
        ("Pipe 3.4 in.", &["3.4", "3,4 in"]),
        ("Pipe 4 in. x 3 ft.", &["4x3"]),
        ("Jug 1,5 l", &["1.5l", "1.50 litres"]),
        ("Heater 36,000 BTU", &["36000 btu", "36000"]),
    ];
    let db = opened(&Vec::from_iter(wanted.iter().map(|title| title.0)));
    assert_finds(&db, wanted);
    for query in ["128 gb", "2x4x8", "18x18", "3/4", "18v"] {
        assert_eq!(with_every_word(&db, query).len(), 1, "{query} has found another size");
    }
    assert!(with_every_word(&db, "2x4x12").is_empty());
}

#[test]
fn compounds_are_taken_apart_in_the_languages_that_write_them() {
    let german: &[(&str, &[&str])] = &[
        ("Wanderstiefel aus Leder", &["stiefel", "stiefeln", "wander stiefel", "stiefel aus leder"]),
        ("Regenjacken mit Kapuze", &["jacke", "jacken", "regen kapuze"]),
        ("Schreibtisch", &["tisch"]),
        ("Hose für die Arbeit", &["arbeitshose"]),
        ("Mütze", &["pudelmütze"]),
    ];
    let db = stocked(&Vec::from_iter(german.iter().map(|title| title.0)));
    put(&db, "Korb", "Korb", "Der Korb ist praktisch");
    put(&db, "Reis", "Reis", "");
    train(&db, json!({"stop_words": "german"}));
    assert_finds(&db, german);
    assert_eq!(all(&db, "tisch"), ["Schreibtisch"]);
    assert!(crate::search_with(&db, "eis", 1, json!({"exact": true})).is_empty());
    for (language, title, query) in [("dutch", "Regenlaarzen", "laarzen"), ("swedish", "Vinterjacka", "jacka")] {
        let db = stocked(&[title]);
        train(&db, json!({"stop_words": language}));
        assert_eq!(all(&db, query), [title]);
    }
    assert!(all(&opened(&["Carpentry"]), "entry").is_empty());
}

#[test]
fn a_name_may_start_with_a_dot_or_a_sign() {
    let wanted: &[(&str, &[&str])] = &[
        ("A long guide to .NET for beginners", &[".net", "(.NET)"]),
        ("Net", &["net"]),
        ("Poster of the #metoo march", &["#metoo", "metoo"]),
        ("Candle from the @home range", &["@home"]),
        ("Home", &["home"]),
        ("Holster for a .38 revolver", &[".38", "38 holster"]),
        ("Shoe 38", &[]),
    ];
    let db = opened(&Vec::from_iter(wanted.iter().map(|title| title.0)));
    assert_finds(&db, wanted);
    assert_eq!(with_every_word(&db, ".net").len(), 1);
}

#[test]
fn a_page_builders_markup_is_not_text() {
    #[rustfmt::skip]
    let pages = [
        ("quince", r#"[vc_row][vc_column width="1/2"][vc_column_text]Quince jam[/vc_column_text][/vc_column][/vc_row]"#),
        ("medlar", r#"[et_pb_blurb title="Medlar" admin_label="hidden"]<p>Ripe</p>[/et_pb_blurb]"#),
        ("damson", r#"<!-- wp:paragraph {"align":"hidden"} --><p>Damson</p><!-- /wp:paragraph -->[gallery ids="7"]"#),
        ("sloe", r#"{{widget type="hidden" template="column"}} Sloe gin {% include 'hidden' %}"#),
        ("loquat", r#"{"type":"root","children":[{"type":"paragraph","children":[{"type":"text","value":"Loquat"}]}]}"#),
        ("rowan", "[Rowan](https://example.com/hidden) berries"),
        ("sic", "It was teh [sic] best, and a[i] = {x}"),
    ];
    let db = stocked(&[]);
    pages.iter().for_each(|(word, page)| put(&db, word, "", page));
    train(&db, json!({"lists": {"exact": true}}));
    pages.iter().for_each(|(word, _)| assert_eq!(search(&db, word, 2), [*word]));
    for word in ["vc", "column", "width", "pb", "hidden", "paragraph", "gallery", "widget", "children", "https"] {
        assert!(search(&db, word, 1).is_empty(), "{word}");
    }
}
