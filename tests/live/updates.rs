//! What an update must get right, whatever came before it.

use serde_json::json;

use crate::common::{self, column, one, summary};
use crate::site::{self, LATER, answers, assert_same, click, items, update};

#[test]
fn a_visit_that_began_without_a_user_is_all_that_users() {
    for (earlier, later) in [
        (None, json!({"users": [99]})),
        (Some(json!({})), json!({"users": [99]})),
        (Some(json!({"appended": true})), json!({"appended": true})),
    ] {
        let db = site::small();
        [17, 18].into_iter().for_each(|item| click(&db, "visit", item, LATER + item, None));
        earlier.map(|options| update(&db, options));
        click(&db, "visit", 19, LATER + 19, Some(99));
        update(&db, later);
        click(&db, "visit", 20, LATER + 20, None);
        update(&db, json!({"appended": true}));
        let listed = items(&db, "recommend(99)");
        assert!(listed.len() == 116 && (17..=20).all(|item| !listed.contains(&item)));
        site::assert_current(&db, "with the visit");

        assert_eq!(summary(&db, "SELECT recsys_forget(99)")["removed"]["sessions"], 4);
        assert_same(&answers(&db), &answers(&site::small()), "after the forgetting");
    }
}

#[test]
fn forgetting_takes_the_first_clicks_that_the_model_still_holds_as_anonymous() {
    let db = site::small();
    [17, 18].into_iter().for_each(|item| click(&db, "visit", item, LATER + item, None));
    update(&db, json!({}));
    click(&db, "visit", 19, LATER + 19, Some(99));
    summary(&db, "SELECT recsys_forget(99)");
    assert_same(&answers(&db), &answers(&site::small()), "after the forgetting");
    assert_eq!(update(&db, json!({"appended": true}))["warnings"], json!([]));
}

#[test]
fn a_document_that_is_put_back_is_as_it_was() {
    for options in [json!({}), json!({"items": [4]})] {
        let db = site::small();
        let (before, vector) = (answers(&db), "SELECT vector FROM recsys_item_vectors WHERE item = '4'");
        let trained: Vec<u8> = one(&db, vector);
        db.execute_batch("DELETE FROM recsys_documents WHERE id = 4").unwrap();
        update(&db, options.clone());
        assert!(column::<Vec<u8>>(&db, vector).is_empty());
        site::put_document(&db, 4, 0);
        update(&db, options);
        assert_eq!(one::<Vec<u8>>(&db, vector), trained);
        assert_eq!(one::<String>(&db, "SELECT basis FROM recsys_predict(0, 4)"), "personal");
        assert_same(&answers(&db), &before, "put back");
    }
}

#[test]
fn a_rolling_window_makes_a_retraining_due() {
    let db = site::small();
    db.execute_batch("DELETE FROM recsys_sessions; DELETE FROM recsys_events").unwrap();
    summary(&db, "SELECT recsys_train()");
    db.execute_batch("UPDATE recsys_ratings SET user = user + 1000").unwrap();
    let done = update(&db, json!({}));
    assert!(done["retraining_due"] == true && done["since_training"]["events"].as_f64() >= Some(1.0), "{done}");
}

#[test]
fn first_ratings_and_first_events_can_come_by_name() {
    for gone in ["ratings", "ratings; DELETE FROM recsys_sessions; DELETE FROM recsys_events"] {
        let by_name = site::small();
        by_name
            .execute_batch(&format!("CREATE TABLE later AS SELECT * FROM recsys_ratings; DELETE FROM recsys_{gone}"))
            .unwrap();
        summary(&by_name, "SELECT recsys_train()");
        let at_once = site::copy(&by_name);
        for user in 0..site::USERS / 2 {
            for db in [&by_name, &at_once] {
                db.execute("INSERT INTO recsys_ratings SELECT * FROM later WHERE user = ?", [user]).unwrap();
            }
            update(&by_name, json!({"users": [user]}));
        }
        update(&at_once, json!({}));
        // Small updates fit first ratings as they grow by a quarter, so the last few wait for a full one.
        let (early, late) = (answers(&by_name), answers(&at_once));
        assert!(early.values().zip(late.values()).all(|(early, late)| early.keys().eq(late.keys())), "{gone}");
        assert_eq!(
            one::<String>(&by_name, "SELECT basis FROM later l, recsys_predict(0, l.item) WHERE l.user = 0"),
            "personal"
        );
        update(&by_name, json!({}));
        let mean: f64 = one(&by_name, "SELECT avg(rating) FROM recsys_ratings");
        assert!((one::<f64>(&by_name, "SELECT recsys_predict('nobody', 'nothing')") - mean).abs() < 0.1);
        assert_same(&answers(&by_name), &answers(&at_once), gone);
    }
}

#[test]
fn one_rater_leaves_the_likeness_of_the_other_users_as_it_was() {
    let db = site::small();
    db.execute_batch("DELETE FROM recsys_ratings").unwrap();
    summary(&db, "SELECT recsys_train()");
    let likeness = || column::<f64>(&db, "SELECT score FROM recsys_similar_users(1) WHERE user <> '99'");
    let before = likeness();
    db.execute_batch("INSERT INTO recsys_ratings VALUES (99, 1, 5, 1), (99, 2, 1, 2), (99, 5, 4, 3)").unwrap();
    update(&db, json!({}));
    assert_eq!(likeness(), before);
}

#[test]
fn a_wild_rating_moves_no_prediction_off_the_scale() {
    for then in ["recsys_train()", "recsys_update()"] {
        let db = site::small();
        db.execute_batch("INSERT INTO recsys_ratings VALUES (1, 1, 55, 9000)").unwrap();
        summary(&db, &format!("SELECT {then}"));
        assert!(one::<f64>(&db, "SELECT max(recsys_predict(user, 1)) FROM recsys_ratings") <= 5.0, "{then}");
        assert!(one::<f64>(&db, "SELECT avg(rating) FROM recsys_predict(1)") < 4.5, "{then}");
    }
}

#[test]
fn a_small_update_writes_a_few_pages_and_readers_load_only_those() {
    let file = site::File::of(&site::large());
    let (writer, reader) = (file.open(), file.open());
    items(&reader, "recommend(2)");
    click(&writer, "visit", 5, 7990, Some(1));
    click(&writer, "visit", 6, 7991, Some(1));
    let before = writer.total_changes();
    update(&writer, json!({"appended": true}));
    let (written, pages) = (writer.total_changes() - before, one::<u32>(&writer, "SELECT count(*) FROM recsys_pages"));
    assert!(written < 40 && pages > 1000, "{written} of {pages}");

    // With most vectors gone from the file, only a reader that has kept them can answer.
    let expected = items(&site::copy(&writer), "recommend(2, 10)");
    writer.execute_batch("DELETE FROM recsys_pages WHERE key + 0 >= 100 AND bias IS NULL").unwrap();
    assert_eq!(items(&reader, "recommend(2, 10)"), expected);
    drop((writer, reader));
    assert_eq!(items(&common::open(&file.path), "recommend(2, 10)"), expected);
}
