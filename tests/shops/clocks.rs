//! Wrong clocks, mixed units and noisy visitors, on the generated news site.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::common::groups::{self, items};
use crate::common::guides::{news, train};
use crate::common::{one, summary};

fn trained(change: &str) -> (Connection, Value) {
    let db = news();
    db.execute_batch(&format!("UPDATE recsys_events SET at = unixepoch(at); {change}")).unwrap();
    let summary = train(&db, json!({"signals": ["popularity", "trends"]}));
    (db, summary)
}

/// The days from the publishing of the oldest of the trending five to the end of the clean log.
fn staleness(db: &Connection) -> f64 {
    one(
        db,
        "SELECT max(julianday('2024-04-10') - julianday(published_at)) FROM recsys_trending(5) JOIN articles ON slug = item",
    )
}

#[test]
fn one_visitor_does_not_move_now_and_many_who_come_back_do() {
    let visit = |readers: u32| {
        format!(
            "INSERT INTO recsys_events SELECT 'late-' || (rowid % {readers}), 'sport-0', 'view', 30, unixepoch('2024-05-10') + rowid, NULL
             FROM articles LIMIT 20"
        )
    };
    for (readers, unused) in [(1, 20), (20, 0)] {
        let (at_training, summary_of_training) = trained(&visit(readers));
        let (in_update, _) = trained("");
        in_update.execute_batch(&visit(readers)).unwrap();
        let updated = summary(&in_update, r#"SELECT recsys_update('{"appended": true}')"#);
        assert_eq!([&summary_of_training["unused_times"], &updated["unused_times"]], [unused; 2]);
        for db in [at_training, in_update] {
            let top: String = one(&db, "SELECT item FROM recsys_trending(1)");
            assert!(if readers == 1 { staleness(&db) < 1.5 } else { top == "sport-0" }, "{readers}: {top}");
        }
    }
}

#[test]
fn a_last_visitor_of_a_quiet_site_is_counted_but_not_warned_of() {
    for (day, is_warned_of) in [("2024-04-11", false), ("2024-05-11", true)] {
        let (_, summary) =
            trained(&format!("INSERT INTO recsys_events VALUES ('late', 'sport-0', 'view', 30, '{day}', NULL)"));
        assert!(summary["unused_times"] == 1 && (summary["warnings"] != json!([])) == is_warned_of, "{summary}");
    }
}

#[test]
fn times_in_another_unit_are_read_in_the_usual_one() {
    let half_life = trained("").1["settings"]["half_life"].clone();
    for change in [
        "UPDATE recsys_events SET at = at * 1000 WHERE rowid % 5 = 0",
        "INSERT INTO recsys_sessions SELECT rowid, item, at * 1000000, user FROM recsys_events WHERE rowid % 5 = 0;
         DELETE FROM recsys_events WHERE rowid % 5 = 0",
    ] {
        let (db, summary) = trained(change);
        assert!(summary["warnings"].to_string().contains("another unit"), "{summary}");
        assert!(summary["settings"]["half_life"] == half_life && staleness(&db) < 1.5, "{summary}");
    }
    let (db, _) = trained("UPDATE recsys_attributes SET value = unixepoch(value) * 1000");
    assert!(staleness(&db) < 1.5);
}

#[test]
fn a_time_that_a_migration_gave_the_oldest_rows_counts_as_none() {
    let (db, summary) =
        trained("UPDATE recsys_events SET at = unixepoch('2024-03-01') WHERE at < unixepoch('2024-03-25')");
    let shared: i64 = one(&db, "SELECT count(*) FROM recsys_events WHERE at = unixepoch('2024-03-01')");
    assert!(shared > 1000 && summary["unused_times"] == shared && staleness(&db) < 1.5, "{shared}: {summary}");
}

#[test]
fn one_busy_visitor_whose_clock_starts_at_zero_has_no_times() {
    let (db, summary) =
        trained("INSERT INTO recsys_events SELECT 'kiosk', slug, 'view', 30, 60 * rowid, NULL FROM articles");
    assert!(summary["unused_times"] == 320 && staleness(&db) < 1.5, "{summary}");
}

#[test]
fn trends_count_people_and_not_reloads() {
    let (db, _) = trained(
        "INSERT INTO recsys_events SELECT 'reader-001', 'sport-0', 'view', 30, (SELECT max(at) FROM recsys_events) - 60 * rowid, NULL
         FROM articles LIMIT 100",
    );
    assert!(staleness(&db) < 1.5);
}

#[test]
fn one_visitor_who_goes_back_and_forth_counts_as_one_who_did_so_once() {
    let [once, often] = [3, 800].map(|steps| {
        let db = groups::shop();
        train(&db, json!({}));
        let walk =
            "INSERT INTO recsys_events SELECT 'c0', n % 2, 'purchase', 1, 1600000001 + n, NULL FROM n WHERE n < ?";
        db.execute(walk, [steps]).unwrap();
        summary(&db, "SELECT recsys_update()");
        items(&db, "next('[0]')").iter().position(|&item| item == 1).unwrap()
    });
    assert!(once > 0 && often >= once, "{once}, {often}");
}
