//! Brands, categories and SKUs, and the option `synonyms`.

use serde_json::json;

use crate::common::{fails, one, summary};
use crate::shop::{all, assert_finds, describe, searched_for, stocked, suggestions, update, with_every_word};
use crate::{put, search, train};

#[test]
fn brands_categories_and_skus_are_found() {
    let db =
        stocked(&["Filter for KT-4410", "KT-4410", "Arrabbiata", "Pasta bowl", "Soy sauce", "Sauce pan for pasta"]);
    describe(&db, "Red kettle", "Variant SKU", "KT-4410");
    describe(&db, "Blue kettle", "sku", "KT-4410-B");
    describe(&db, "Grey kettle", "sku", "0071234");
    describe(&db, "Red towel", "Brand", "Marisco & Søn");
    describe(&db, "Red lantern", "tags", r#"["camping", "storm proof"]"#);
    describe(&db, "Arrabbiata", "categories.name", "Pasta sauce");
    train(&db, json!({}));
    assert_finds(
        &db,
        &[
            ("Red kettle", &["KT-4410", "kt4410", "kt 4410"]),
            ("Blue kettle", &["KT-4410-B"]),
            ("Grey kettle", &["0071234"]),
            ("Red towel", &["marisco", "marisco son towel", "marsico", "maris"]),
            ("Red lantern", &["camping lantern", "stormproof"]),
            ("Arrabbiata", &["pasta sauce"]),
        ],
    );
}

#[test]
fn only_searchable_attributes_show_anywhere() {
    let db = stocked(&[]);
    let private = ["supplier", "cost", "supplier_sku", "author_email", "cost_type", "vendor", "note"];
    private.iter().for_each(|name| describe(&db, "Red kettle", name, "Halvorsen"));
    describe(&db, "Red kettle", "productType", "Cookware");
    let is_found = |word: &str| {
        let (start, slip) = (&word[..5], word.replace('o', "u"));
        let signs =
            [!all(&db, word).is_empty(), !suggestions(&db, start).is_empty(), searched_for(&db, &slip).is_some()];
        assert!(signs.iter().all(|sign| *sign == signs[0]), "{word}: {signs:?}");
        signs[0]
    };
    assert_eq!(train(&db, json!({}))["settings"]["searchable"], json!(["producttype"]));
    assert_eq!(["halvorsen", "cookware"].map(is_found), [false, true]);
    let warnings = train(&db, json!({"searchable": ["Supplier", "notes"]}))["warnings"].to_string();
    assert!(warnings.contains("did you mean \\\"note\\\""), "{warnings}");
    train(&db, json!({}));
    assert_eq!(["halvorsen", "cookware"].map(is_found), [true, false]);
    train(&db, json!({"searchable": []}));
    assert_eq!(["halvorsen", "cookware"].map(is_found), [false, false]);
    train(&db, json!({"searchable": null}));
    assert_eq!(["halvorsen", "cookware"].map(is_found), [false, true]);
    fails(&db, r#"SELECT recsys_train('{"searchable": "brand"}')"#, "a list of attributes' names");
}

#[test]
fn an_update_takes_in_attributes_and_documents_apart() {
    let db = stocked(&[]);
    train(&db, json!({}));
    describe(&db, "Red kettle", "brand", "Halvorsen");
    update(&db);
    put(&db, "Red kettle", "Scarlet kettle", "");
    update(&db);
    assert_eq!(with_every_word(&db, "halvorsen scarlet"), ["Red kettle"]);
    db.execute("UPDATE recsys_attributes SET value = 'Okonta'", []).unwrap();
    one::<String>(&db, r#"SELECT recsys_update('{"items": ["Red kettle"]}')"#);
    assert_eq!(with_every_word(&db, "okonta scarlet"), ["Red kettle"]);
    assert!(all(&db, "halvorsen").is_empty() && suggestions(&db, "halv").is_empty());
}

#[test]
fn synonyms_are_one_word_and_stay_with_the_model() {
    let db = stocked(&["Leather couch", "Sofa bed", "Soft toy", "Christmas tree", "Bed for a sofa table", "Futon"]);
    train(&db, json!({"synonyms": [["sofa", "Couch", "settee"], ["xmas", "christmas"], ["futon", "sofa bed"]]}));
    train(&db, json!({}));
    assert_eq!(all(&db, "settees"), ["Bed for a sofa table", "Leather couch", "Sofa bed"]);
    assert_eq!(searched_for(&db, "settees").unwrap(), "settees");
    assert_eq!(search(&db, "couch", 1), ["Leather couch"]);
    assert_eq!(with_every_word(&db, "xmas tree"), ["Christmas tree"]);
    assert_eq!(suggestions(&db, "xmas tr"), ["xmas tree"]);
    assert_eq!(all(&db, "futon"), ["Futon", "Sofa bed"]);
    assert!(with_every_word(&db, "sofa bed").contains(&"Futon".into()));

    summary(&db, r#"SELECT recsys_update('{"synonyms": [["brolly", "umbrella"]]}')"#);
    for step in ["recsys_check()", "recsys_update()", "recsys_train()"] {
        one::<String>(&db, &format!("SELECT {step}"));
        assert!(all(&db, "brolly").len() == 6 && all(&db, "xmas").is_empty(), "{step}");
    }
    summary(&db, r#"SELECT recsys_update('{"synonyms": null}')"#);
    assert!(all(&db, "brolly").is_empty());
    assert_eq!(one::<String>(&db, "SELECT recsys_check()"), "ok");
    for wrong in [r#"["sofa", "couch"]"#, r#"[["sofa"]]"#, r#"[["sofa", "?"]]"#] {
        fails(&db, &format!(r#"SELECT recsys_update('{{"synonyms": {wrong}}}')"#), "groups of two or more");
    }
}
