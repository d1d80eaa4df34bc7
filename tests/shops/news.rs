//! Time: what is new leads on a news site, and does not in a library.

use serde_json::json;

use crate::common::guides::{news, train};
use crate::common::{one, summary};
use crate::ids;

#[test]
fn an_update_moves_now_and_an_article_that_nobody_has_opened_can_lead() {
    let db = news();
    train(&db, json!({}));
    let age = "SELECT max(julianday('2024-04-10') - julianday(published_at)) FROM recsys_trending(5) JOIN articles ON slug = item";
    assert!(one::<f64>(&db, age) < 1.5);
    let before = ids(&db, "recsys_trending(1)").remove(0);
    db.execute_batch(
        "INSERT INTO recsys_documents VALUES ('fresh', 'News of the comet and the orbit', 'The comet is in the news.');
         INSERT INTO recsys_attributes VALUES ('fresh', 'published', '2024-04-12 07:00');
         INSERT INTO recsys_events SELECT printf('reader-%03d', 10 + rowid), 'sport-0', 'view', 30, '2024-04-12 09:00', NULL
         FROM articles LIMIT 6",
    )
    .unwrap();
    summary(&db, "SELECT recsys_update()");
    assert_eq!(ids(&db, "recsys_recommend('reader-002', 1)"), ["fresh"]);
    assert!(ids(&db, "recsys_trending(2)").contains(&"fresh".into()) && ids(&db, "recsys_trending(1)") != [before]);
}

#[test]
fn where_age_foretells_nothing_the_newest_items_do_not_lead() {
    let db = news();
    // Readers keep to their section, but take any of its articles, and the lowest numbers most.
    db.execute_batch(
        "UPDATE recsys_attributes SET value = datetime(value, '-50 days');
         UPDATE recsys_events SET item = (
             SELECT slug FROM articles WHERE rowid = 1 + substr(user, 8) % 4
                 + 4 * ((recsys_events.rowid * 7919 % 80) * (recsys_events.rowid * 104729 % 83) / 83))",
    )
    .unwrap();
    train(&db, json!({}));
    let newest = "SELECT count(*) FROM recsys_trending(20) JOIN articles ON slug = item WHERE articles.rowid > 240";
    assert_eq!(one::<i64>(&db, newest), 0);
}
