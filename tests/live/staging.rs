//! A large model is stored in steps that no reader sees.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rand::RngExt;
use rusqlite::{Connection, ErrorCode};
use serde_json::json;

use crate::common::{self, column, one, summary};
use crate::overtaking::{assert_meddling_stands, meddle};
use crate::site::{self, File, assert_current, before_each_write};
use crate::trials;

const STAGED: &str = "FROM recsys_pages WHERE id >> 32 IN (SELECT id FROM recsys_sections WHERE model < 0)";

/// Wide vectors make several steps of a model that is quickly trained.
pub fn retraining() -> String {
    site::training(json!({"dimensions": 600, "epochs": 1, "signals": ["vectors"]}))
}

pub fn width(db: &Connection) -> u32 {
    let widths = column(db, "SELECT DISTINCT length(vector) / 4 FROM recsys_item_vectors");
    assert_eq!((widths.len(), one::<String>(db, "SELECT recsys_check()")), (1, "ok".into()));
    widths[0]
}

pub fn assert_nothing_staged(db: &Connection) {
    let left = format!("SELECT (SELECT count(*) {STAGED}) + (SELECT count(*) FROM recsys_staging)");
    assert_eq!(one::<u32>(db, &left), 0);
}

/// Retrains, and has another connection `strike` before each commit. Gives the number of those.
fn retrain(file: &File, mut strike: impl FnMut(&Connection, u32) + Send + 'static) -> u32 {
    let (db, other, commits) = (file.open(), file.open(), Arc::new(AtomicU32::new(0)));
    let counted = commits.clone();
    before_each_write(&db, move |count| {
        counted.store(count + 1, Relaxed);
        strike(&other, count);
    });
    summary(&db, &retraining());
    assert_eq!(width(&file.open()), 600);
    assert_nothing_staged(&file.open());
    commits.load(Relaxed)
}

#[test]
fn between_the_steps_others_write_and_see_one_whole_model() {
    let (file, seen) = (File::of(&site::large()), Arc::new(std::sync::Mutex::new(Vec::new())));
    let noted = seen.clone();
    let commits = retrain(&file, move |other, _| {
        other.execute_batch("INSERT INTO recsys_labels VALUES (1, 'written')").unwrap();
        noted.lock().unwrap().push((width(other), one::<u32>(other, &format!("SELECT count(*) {STAGED}")) > 0));
    });
    let mut seen = seen.lock().unwrap().clone();
    seen.dedup();
    assert!(commits > 4, "{commits}");
    assert_eq!(seen, [(8, false), (8, true), (600, true)]);
}

#[test]
fn in_a_transaction_or_under_a_reading_statement_it_is_one_write() {
    for (before, after) in [("BEGIN", ""), ("", " FROM recsys_documents LIMIT 1")] {
        let (file, commits) = (File::of(&site::large()), Arc::new(AtomicU32::new(0)));
        let (db, counted) = (file.open(), commits.clone());
        before_each_write(&db, move |count| counted.store(count + 1, Relaxed));
        db.execute_batch(before).unwrap();
        summary(&db, &(retraining() + after));
        assert_eq!((commits.load(Relaxed), width(&db)), (1, 600));
    }
}

#[test]
fn what_others_do_before_any_step_stands_and_a_forgotten_user_is_in_no_page() {
    let file = File::of(&site::large());
    let renaming = ["sessions", "ratings", "events"]
        .map(|table| format!("UPDATE recsys_{table} SET user = 'private' || user WHERE user + 0 >= 40;"));
    file.open().execute_batch(&renaming.concat()).unwrap();
    let commits = retrain(&file, |other, count| {
        if count < 20 {
            meddle(other, count);
            let user = format!("private{}", 40 + count);
            summary(other, &format!("SELECT recsys_forget('{user}')"));
            let traces = format!(
                "SELECT count(*) FROM recsys_pages WHERE key = '{user}' OR instr(data, CAST('{user}' AS BLOB))"
            );
            assert_eq!(one::<u32>(other, &traces), 0);
        }
    });
    (0..commits.min(20)).for_each(|round| assert_meddling_stands(&file.open(), round));
    assert_current(&file.open(), "after the retraining");
}

#[test]
fn pages_that_go_missing_are_stored_again_and_only_a_dead_trainings_are_cleared() {
    for harm in [
        format!("DELETE FROM recsys_pages WHERE id = (SELECT max(id) {STAGED})"),
        "UPDATE recsys_staging SET heartbeat = heartbeat - 3600".into(),
        String::new(),
    ] {
        retrain(&File::of(&site::large()), move |other, count| {
            if count == 2 {
                other.execute_batch(&harm).unwrap();
                summary(other, &site::training(json!({"signals": ["vectors"]})).replace("train(", "train('other', "));
                summary(other, "SELECT recsys_drop('other')");
                assert_eq!(one::<u32>(other, &format!("SELECT count(*) {STAGED}")) == 0, harm.contains("heartbeat"));
            }
        });
    }
}

#[test]
fn an_interrupt_or_a_full_disk_at_any_step_leaves_the_old_model_or_the_new() {
    trials::cases("faults in a staged training", 6, |random| {
        let file = File::of(&site::large());
        let (db, step, is_full) = (file.open(), random.random_range(0..7), random.random_bool(0.4));
        let handle = db.get_interrupt_handle();
        if is_full {
            let pages = one::<u32>(&db, "PRAGMA page_count") + 200 * step;
            one::<u32>(&db, &format!("PRAGMA max_page_count = {pages}"));
        } else {
            before_each_write(&db, move |count| {
                if count == step {
                    handle.interrupt()
                }
            });
        }
        match common::try_column::<String>(&db, &retraining()).map_err(|error| error.sqlite_error_code()) {
            Err(Some(ErrorCode::DiskFull)) => assert!(is_full && width(&file.open()) == 8),
            Err(Some(ErrorCode::OperationInterrupted)) => assert!([8, 600].contains(&width(&file.open()))),
            outcome => assert!(outcome.is_ok() && width(&file.open()) == 600, "{outcome:?}"),
        }
        file.open().execute_batch("UPDATE recsys_staging SET heartbeat = heartbeat - 3600").unwrap();
        retrain(&file, |_, _| ());
    });
}

#[test]
fn a_kill_at_any_step_leaves_the_old_model_or_the_new() {
    if let Some(errand) = trials::errand() {
        let (path, step, is_in_commit): (String, u32, bool) = serde_json::from_str(&errand).unwrap();
        let (db, mut commits) = (site::open(path), 0..);
        let die = move |count: u32| (count == step).then(|| std::process::exit(9)).is_some();
        match is_in_commit {
            true => db.commit_hook(Some(move || die(commits.next().unwrap()))).unwrap(),
            false => before_each_write(&db, move |count| _ = die(count)),
        }
        summary(&db, &retraining());
        std::process::exit(9);
    }
    trials::cases("kills in a staged training", 4, |random| {
        let file = File::of(&site::large());
        let errand = json!([file.path, random.random_range(1..7), random.random_bool(0.5)]).to_string();
        let mut child = trials::child("staging::a_kill_at_any_step_leaves_the_old_model_or_the_new", &errand);
        assert_eq!(child.output().unwrap().status.code(), Some(9));
        let db = file.open();
        assert!([8, 600].contains(&width(&db)) && one::<String>(&db, "PRAGMA integrity_check") == "ok");
        db.execute_batch("UPDATE recsys_staging SET heartbeat = heartbeat - 3600").unwrap();
        retrain(&file, |_, _| ());
    });
}
