//! What an event means: roles, undoing, dislikes, small amounts, and ratings that are none.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::common::groups::{self, END, items};
use crate::common::guides::train;
use crate::common::{column, empty, one, summary};

/// Adds events of the user `me`, a minute apart: each a kind, an item and an amount.
fn act(db: &Connection, events: &[(&str, i64, Option<f64>)]) {
    for ((kind, item, amount), minute) in events.iter().zip(0..) {
        let row = rusqlite::params![item, kind, amount, END - 86_400 + 60 * minute];
        db.execute("INSERT INTO recsys_events VALUES ('me', ?, ?, ?, ?, NULL)", row).unwrap();
    }
}

fn changed(change: &str) -> (Connection, Value) {
    let db = groups::shop();
    db.execute_batch(&change.replace("END", &END.to_string())).unwrap();
    let trained = train(&db, json!({}));
    (db, trained)
}

#[test]
fn roles_come_from_whole_names_in_any_casing() {
    let names = [
        ("shown", "impression, view_item_list, Product List Viewed, view_promotion, collection_viewed, list_view"),
        (
            "interest",
            "return_visit, view_item, select_item, Product Added, checkout_completed, skip_intro, Order Completed",
        ),
        (
            "undo",
            "orderRefunded, remove_from_cart, Product Removed, product_removed_from_cart, Order Cancelled, UNLIKE",
        ),
        ("against", "skip, Skipped, dismiss"),
        ("dislike", "hide, thumbs_down, ThumbsDown, not_interested"),
    ];
    let db = groups::shop();
    act(&db, &Vec::from_iter(names.iter().flat_map(|(_, names)| names.split(", ")).map(|name| (name, 1, None))));
    let roles = train(&db, json!({"signals": ["popularity"]}))["settings"]["roles"].clone();
    for (role, names) in names {
        names.split(", ").for_each(|name| assert_eq!(roles[name.to_lowercase()], role, "{name}"));
    }
    let given = json!({"signals": ["popularity"], "kinds": {"skip": "seen", "return_visit": {"undoes": "purchase"}}});
    let roles = train(&db, given)["settings"]["roles"].clone();
    assert_eq!([&roles["skip"], &roles["return_visit"]], ["seen", "undo"]);
}

#[test]
fn a_guessed_role_that_the_log_speaks_against_is_warned_of() {
    let (_, trained) =
        changed("INSERT INTO recsys_events SELECT user, 79 - item, 'return', 1, at, NULL FROM recsys_events");
    assert!(trained["warnings"].to_string().contains("few of its events follow one"), "{trained}");
}

#[test]
fn what_was_only_shown_is_neither_hidden_nor_popular() {
    let (db, _) = changed(
        "INSERT INTO recsys_documents VALUES (100, 'Banner', NULL);
         INSERT INTO recsys_events SELECT user, 100, 'view_item_list', NULL, at - 9, NULL FROM recsys_events;
         INSERT INTO recsys_events SELECT 'c1', id, 'impression', NULL, END - 9, NULL FROM recsys_documents",
    );
    assert_eq!(items(&db, "recommend('c1')").len(), 81 - 8);
    assert!(!items(&db, "trending(40)").contains(&100));
}

#[test]
fn an_undoing_takes_back_what_it_answers_and_what_led_to_that() {
    type Story = &'static [(&'static str, Option<f64>)];
    let stories: [(Story, bool); 9] = [
        (&[("view", None), ("return", Some(1.0))], false),
        (&[("purchase", Some(1.0)), ("view", None), ("remove_from_cart", None)], true),
        (&[("purchase", Some(1.0)), ("add_to_cart", None), ("remove_from_cart", None)], true),
        (&[("view", None), ("add_to_cart", None), ("remove_from_cart", None)], false),
        (&[("purchase", Some(1.0)), ("view", Some(45.0)), ("return", Some(1.0))], false),
        (&[("purchase", Some(1.0)), ("purchase", Some(1.0)), ("refund", Some(1.0))], true),
        (&[("purchase", Some(10.0)), ("return", Some(1.0))], true),
        (&[("purchase", Some(1.0)), ("like", None), ("unlike", None)], true),
        (&[("purchase", Some(1.0)), ("refund", Some(1.0)), ("purchase", Some(1.0))], true),
    ];
    let events =
        (0..).zip(stories).flat_map(|(item, (story, _))| story.iter().map(move |&(kind, amount)| (kind, item, amount)));
    let standing = Vec::from_iter((0..).zip(stories).filter(|(_, (_, stands))| *stands).map(|(item, _)| item));
    let db = groups::shop();
    train(&db, json!({}));
    act(&db, &Vec::from_iter(events));
    for write in ["version", "update", "train"] {
        one::<String>(&db, &format!("SELECT recsys_{write}()"));
        let mut again = items(&db, r#"recommend('me', NULL, '{"repeats": "only"}')"#);
        again.sort_unstable();
        assert_eq!(again, standing, "{write}");
    }
}

#[test]
fn a_dislike_is_never_listed_and_lifts_none_of_its_relatives() {
    let db = groups::shop();
    act(&db, &[("purchase", 0, None), ("purchase", 1, None)]);
    train(&db, json!({}));
    let mean_rank = |db: &Connection| -> f64 {
        one(db, "SELECT avg(rank) FROM recsys_recommend('me') WHERE item % 4 = 1 AND item <> '5'")
    };
    let before = mean_rank(&db);
    act(&db, &[("purchase", 5, None), ("hide", 5, None)]);
    summary(&db, "SELECT recsys_update()");
    assert!(mean_rank(&db) > before, "{} after {before}", mean_rank(&db));
    for call in [r#"recommend('me', NULL, '{"repeats": true}')"#, r#"similar(1, NULL, '{"user": "me"}')"#] {
        assert!(!items(&db, call).contains(&5), "{call}");
    }
}

#[test]
fn someone_who_has_only_dislikes_gets_what_is_trending_less_those() {
    let db = groups::shop();
    db.execute_batch("INSERT INTO recsys_ratings SELECT user, item, 3 + rowid % 3, at FROM recsys_events").unwrap();
    train(&db, json!({}));
    let trending = items(&db, "trending(12)");
    act(&db, &[("thumbs_down", trending[0], None)]);
    db.execute("INSERT INTO recsys_ratings VALUES ('me', ?, 0.5, ?)", [trending[1], END]).unwrap();
    assert_eq!(items(&db, "recommend('me', 10)"), trending[2..]);
}

#[test]
fn a_track_that_everyone_leaves_at_once_does_not_trend() {
    let plays = "UPDATE recsys_events SET kind = 'play', amount = 150 + rowid % 100;
                 INSERT INTO recsys_documents VALUES (100, 'Jingle', NULL)";
    for (seconds, trends) in [(2, false), (180, true)] {
        let leaves = format!(
            "INSERT INTO recsys_events SELECT 'c' || n, 100, 'play', {seconds}, {END} - n, NULL FROM n WHERE n < 60"
        );
        let (db, _) = changed(plays);
        db.execute_batch(&leaves).unwrap();
        for write in ["update", "train"] {
            summary(&db, &format!("SELECT recsys_{write}()"));
            assert_eq!(items(&db, "trending(10)").contains(&100), trends, "{seconds} s, {write}");
        }
    }
}

#[test]
fn a_small_price_is_still_a_purchase() {
    let (db, _) = changed("UPDATE recsys_events SET amount = iif(item + 0 < 8, 0.5, 40)");
    let cheap = "SELECT count(*) FROM recsys_events e, recsys_recommend(e.user, NULL, '{\"repeats\": \"only\"}') r
                 WHERE r.item = e.item";
    assert_eq!(one::<i64>(&db, cheap), 800);
}

/// Forty users rate twenty items.
fn rated(rating: &str) -> (Connection, String) {
    let db = empty();
    db.execute_batch(&format!(
        "WITH RECURSIVE n(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n WHERE n < 799)
         INSERT INTO recsys_ratings SELECT n / 20, n % 20, {rating}, NULL FROM n"
    ))
    .unwrap();
    let warnings = train(&db, json!({}))["warnings"].to_string();
    (db, warnings)
}

#[test]
fn many_zeros_mean_not_rated_and_a_rare_one_is_a_rating() {
    let mean = |db: &Connection| one::<f64>(db, "SELECT avg(rating) FROM recsys_predict(3)");
    let (db, warnings) = rated("iif(n * 7 % 23 < 9, 0, 3 + n % 3)");
    assert!(warnings.contains("not rated") && (mean(&db) - 4.0).abs() < 0.3, "{warnings} {}", mean(&db));
    let (db, warnings) = rated("iif(n % 20 = 0, 0, 1 + n % 9)");
    assert!(warnings == "[]" && one::<f64>(&db, "SELECT recsys_predict(3, 0)") < 1.5, "{warnings}");
}

#[test]
fn a_wild_rating_that_is_corrected_leaves_no_trace() {
    let predictions = |db: &Connection| column::<f64>(db, "SELECT rating FROM recsys_predict(9) ORDER BY item");
    let [wild, tame] = [12, 5].map(|first| {
        let (db, _) = rated(&format!("iif(n = 0, {first}, 1 + n % 7 % 5)"));
        db.execute_batch(
            r#"UPDATE recsys_ratings SET rating = 2 WHERE rowid = 1; SELECT recsys_update('{"users": [0]}')"#,
        )
        .unwrap();
        predictions(&db)
    });
    assert!(wild.iter().zip(&tame).all(|(wild, tame)| (wild - tame).abs() < 1e-3), "{wild:?}\n{tame:?}");
}

#[test]
fn the_id_of_all_guests_is_nobody_and_a_real_user_of_that_id_is_somebody() {
    let basis =
        |db: &Connection, user: &str| one::<String>(db, &format!("SELECT basis FROM recsys_recommend({user}, 1)"));
    for guest in ["0", "'Guest'"] {
        let (db, trained) =
            changed(&format!("UPDATE recsys_events SET session = user, user = {guest} WHERE rowid % 100 >= 50"));
        assert!(trained["warnings"].to_string().contains("400 rows"), "{trained}");
        assert_eq!((basis(&db, guest), items(&db, &format!("recommend({guest})")).len()), ("popular".into(), 80));
    }
    let (db, trained) = changed("UPDATE recsys_events SET user = 0 WHERE user = 'c0'");
    assert_eq!((basis(&db, "0"), &trained["warnings"]), ("personal".into(), &json!([])));
}
