//! Interrupts, a full disk and a busy database, at every stage of every writer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rand::RngExt;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, ErrorCode};

use crate::common::{self, one};
use crate::site::{self, File, assert_sound, run, state};
use crate::trials::{self, Random};

pub const WRITERS: &[&str] = &[
    "recsys_train()",
    r#"recsys_train('third', '{"algorithm": "lsa", "dimensions": 4, "threads": 1, "progress": false}')"#,
    "recsys_update()",
    r#"recsys_update('{"appended": true}')"#,
    r#"recsys_update('{"users": ["u1", "new-u2"], "items": ["d4", "d5", "new-d1"]}')"#,
    "recsys_fit_users()",
    "recsys_fit_labels()",
    "recsys_use('second')",
    "recsys_drop('default')",
    "recsys_copy('second', 'staging')",
    "recsys_forget('u1')",
];

/// What runs before the writer, and the statement that calls it.
pub const CALLERS: [(&str, &str); 3] =
    [("", "SELECT"), ("BEGIN; INSERT INTO notes VALUES ('mine')", "SELECT"), ("", "INSERT INTO notes SELECT")];

/// Two models, changes that they have not taken in, and a staging file with a newer model.
pub struct Scene {
    pub start: File,
    pub staging: File,
}

impl Scene {
    pub fn new(journal: &str) -> Self {
        let (start, staging) = (File::trained(journal), File::trained("DELETE"));
        run(&staging.open(), &format!("{}; SELECT {}", site::CHANGES, site::training("second", "")));
        let db = start.open();
        site::train(&db, "second", "");
        run(
            &db,
            &format!("{}; CREATE TABLE notes (note); INSERT INTO notes VALUES ('committed'); VACUUM", site::CHANGES),
        );
        Self { start, staging }
    }

    /// The state that a writer starts from and the one that it makes, and the steps that it takes.
    pub fn rehearse(&self, writer: &str) -> ([u64; 2], Steps) {
        let file = File::copy_of(&self.start.path);
        let db = connect(&file.path, &self.staging.path);
        let old = state(&db);
        let counts = at_step(&db, (0, u64::MAX), || false);
        one::<String>(&db, &format!("SELECT {writer}"));
        let steps = Steps([counts[0].load(Relaxed), counts[1].load(Relaxed)]);
        assert_ne!(old, state(&db), "{writer} must have something to write");
        ([old, state(&db)], steps)
    }
}

/// A small cache makes SQLite write to the file long before the commit.
pub fn connect(path: &std::path::Path, staging: &std::path::Path) -> Connection {
    let db = site::open(path);
    db.busy_timeout(Duration::ZERO).unwrap();
    db.execute("ATTACH ?1 AS staging", [staging.to_str()]).unwrap();
    run(&db, "PRAGMA cache_size = 5");
    db
}

/// Steps of SQLite's virtual machine before the atomic write begins, and from then on.
pub struct Steps(pub [u64; 2]);

/// One of those two phases, and a step in it.
pub type Moment = (usize, u64);

impl Steps {
    /// Mostly in the write, and often near its end, where the commit is.
    pub fn moment(&self, random: &mut Random) -> Moment {
        match random.random_range(0..6) {
            0 => (0, random.random_range(0..self.0[0])),
            1 => (1, self.0[1].saturating_sub(random.random_range(1..20))),
            _ => (1, random.random_range(0..self.0[1])),
        }
    }
}

/// Calls `strike` at that moment; if it answers true, the running statement is cancelled. Gives the steps so far.
pub fn at_step(
    db: &Connection,
    moment: Moment,
    mut strike: impl FnMut() -> bool + Send + 'static,
) -> Arc<[AtomicU64; 2]> {
    let (writing, counts) = (Arc::new(AtomicBool::new(false)), Arc::new([AtomicU64::new(0), AtomicU64::new(0)]));
    let (noticed, counted) = (writing.clone(), counts.clone());
    let notice = move |context: AuthContext| {
        noticed.fetch_or(matches!(context.action, AuthAction::Insert { table_name: "recsys_writes" }), Relaxed);
        Authorization::Allow
    };
    let step = move || {
        let phase = usize::from(writing.load(Relaxed));
        (phase, counted[phase].fetch_add(1, Relaxed)) == moment && strike()
    };
    db.authorizer(Some(notice)).unwrap();
    db.progress_handler(1, Some(step)).unwrap();
    counts
}

/// Also closes any other connection that the fault holds.
pub fn lift_faults(db: &Connection) {
    db.progress_handler(0, None::<fn() -> bool>).unwrap();
    run(db, "PRAGMA max_page_count = 1000000");
}

type Fault = fn(&Connection, &File, Moment, &mut Random);

pub fn interrupt(db: &Connection, _: &File, moment: Moment, random: &mut Random) {
    // An interrupt fails every statement from then on. A progress handler fails just one, which is harder.
    let (handle, by_handler) = (db.get_interrupt_handle(), random.random_bool(0.5));
    at_step(db, moment, move || {
        if !by_handler {
            handle.interrupt();
        }
        by_handler
    });
}

pub fn fill_disk(db: &Connection, _: &File, _: Moment, random: &mut Random) {
    let spare = random.random_range(0..6_i64).pow(2);
    run(db, &format!("PRAGMA max_page_count = {}", one::<i64>(db, "PRAGMA page_count") + spare));
}

pub fn lock(db: &Connection, file: &File, moment: Moment, random: &mut Random) {
    let other = Connection::open(&file.path).unwrap();
    other.busy_timeout(Duration::ZERO).unwrap();
    let taking = trials::pick(random, &["BEGIN IMMEDIATE", "BEGIN EXCLUSIVE", "BEGIN; SELECT count(*) FROM notes"]);
    // Once the write has begun, only a reader can still get in its way.
    let moment = if taking.contains("SELECT") || moment.0 == 0 { moment } else { (0, moment.1 % 200) };
    at_step(db, moment, move || {
        other.execute_batch(taking).ok();
        false
    });
}

fn every_writer_survives(name: &str, quick: u64, fault: Fault, expected: ErrorCode) {
    let (mut case, mut struck) = (0, 0);
    for journal in ["DELETE", "WAL"] {
        let scene = Scene::new(journal);
        for writer in WRITERS {
            let ([old, new], steps) = scene.rehearse(writer);
            for (before, statement) in
                CALLERS.into_iter().cycle().take(CALLERS.len() * (quick * trials::effort()) as usize)
            {
                case += 1;
                let (file, mut random) = (File::copy_of(&scene.start.path), trials::random(case));
                let (db, moment) = (connect(&file.path, &scene.staging.path), steps.moment(&mut random));
                run(&db, before);
                fault(&db, &file, moment, &mut random);
                let outcome = common::try_column::<String>(&db, &format!("{statement} {writer}"));
                lift_faults(&db);
                let context =
                    format!("{name} {case} at {moment:?}, {journal}, {before} {statement} {writer}: {outcome:?}");

                // After some errors SQLite itself rolls the caller's transaction back; otherwise it goes on.
                let keeps_own_note = !db.is_autocommit();
                if keeps_own_note {
                    run(&db, "COMMIT");
                }
                let is_noted = keeps_own_note || statement.starts_with("INSERT") && outcome.is_ok();
                for reader in [&db, &file.open()] {
                    assert_sound(reader, &context);
                    assert_eq!(one::<i64>(reader, "SELECT count(*) FROM notes"), 1 + i64::from(is_noted), "{context}");
                }
                let found = state(&db);
                let Err(error) = outcome else {
                    assert_eq!(found, new, "{context}");
                    continue;
                };
                struck += 1;
                assert_eq!(error.sqlite_error_code(), Some(expected), "{context}");
                // An interrupt can also reach the caller's statement just after the write has ended.
                assert!(found == old || found == new && expected == ErrorCode::OperationInterrupted, "{context}");
                if found == old && case % 4 == 0 {
                    one::<String>(&db, &format!("SELECT {writer}"));
                    assert_eq!(state(&db), new, "{context}: the second try");
                }
            }
        }
    }
    assert!(struck * 8 >= case, "only {struck} of {case} faults made the writer fail");
    println!("{name}: {struck} of {case} faults made the writer fail");
}

#[test]
fn an_interrupt_leaves_the_old_model_or_the_new() {
    every_writer_survives("interrupt", 2, interrupt, ErrorCode::OperationInterrupted);
}

/// A progress handler asks just once, so the statement that it fails must not be one whose errors are passed over.
#[test]
fn a_request_to_stop_is_lost_in_no_statement_before_the_commit() {
    let scene = Scene::new("WAL");
    for writer in WRITERS {
        let file = File::copy_of(&scene.start.path);
        let db = connect(&file.path, &scene.staging.path);
        run(&db, "PRAGMA secure_delete = OFF");
        for statement in 1.. {
            let (prepared, asked) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicBool::new(false)));
            let committed = Arc::new(AtomicBool::new(false));
            let (counted, asking, noted, is_late) =
                (prepared.clone(), asked.clone(), committed.clone(), committed.clone());
            let count = move |context: AuthContext| {
                let is_query = matches!(context.action, AuthAction::Select | AuthAction::Pragma { .. });
                counted.fetch_add(is_query.into(), Relaxed);
                Authorization::Allow
            };
            let stop =
                move || prepared.load(Relaxed) >= statement && !is_late.load(Relaxed) && !asking.swap(true, Relaxed);
            let commit = move || {
                noted.store(true, Relaxed);
                false
            };
            db.authorizer(Some(count)).unwrap();
            db.progress_handler(1, Some(stop)).unwrap();
            db.commit_hook(Some(commit)).unwrap();
            let outcome = common::try_column::<String>(&db, &format!("SELECT {writer}"));
            lift_faults(&db);
            let code = outcome.as_ref().err().and_then(|error| error.sqlite_error_code());
            let context = format!("{writer}, statement {statement}: {outcome:?}");
            assert_eq!(code, asked.load(Relaxed).then_some(ErrorCode::OperationInterrupted), "{context}");
            assert_eq!(one::<i64>(&db, "PRAGMA secure_delete"), 0, "{context}");
            if committed.load(Relaxed) {
                assert!(statement > 3, "{context}");
                break;
            }
        }
    }
}

#[test]
fn a_full_disk_leaves_the_old_model() {
    every_writer_survives("full disk", 1, fill_disk, ErrorCode::DiskFull);
}

#[test]
fn a_busy_database_leaves_the_old_model() {
    every_writer_survives("busy", 1, lock, ErrorCode::DatabaseBusy);
}

#[test]
fn a_first_init_that_is_cut_short_is_finished_by_the_next() {
    let schema = "SELECT group_concat(name) FROM sqlite_schema WHERE name LIKE 'recsys%'";
    let (whole, mut struck): (String, _) = (one(&common::empty(), schema), 0);
    for case in 0..30 * trials::effort() {
        let (file, mut random) = (File::new(), trials::random(case));
        let db = file.open();
        run(&db, &format!("PRAGMA journal_mode = {}", trials::pick(&mut random, &["DELETE", "WAL"])));
        run(&db, "CREATE TABLE notes (note); INSERT INTO notes VALUES ('committed')");
        let ((before, statement), moment) = (trials::pick(&mut random, &CALLERS), (0, random.random_range(0..400)));
        run(&db, before);
        [interrupt, fill_disk, lock][case as usize % 3](&db, &file, moment, &mut random);
        struck += u64::from(common::try_column::<String>(&db, &format!("{statement} recsys_init()")).is_err());
        lift_faults(&db);
        assert_sound(&db, &format!("case {case}"));
        run(&db, "SELECT recsys_init()");
        assert_eq!(one::<String>(&db, schema), whole, "case {case}");
        assert_eq!(one::<String>(&db, "SELECT note FROM notes LIMIT 1"), "committed");
    }
    assert!(struck >= 10);
    println!("init: {struck} faults made the writer fail");
}

/// Only our own look for an interrupt takes this many steps here, so the calls end only if they do look.
#[test]
fn long_work_notices_a_request_to_stop() {
    let db = site::trained("");
    run(&db, "CREATE TABLE long AS SELECT 1 AS id, replace(hex(zeroblob(1000000)), '00', 'Café moon ') AS text");
    db.progress_handler(5000, Some(|| true)).unwrap();
    for sql in [
        "SELECT recsys_infer(text) FROM long".into(),
        "SELECT item FROM long, recsys_search(text)".into(),
        format!("SELECT {}", site::training("default", r#""documents": "long", "epochs": 1000000"#)),
        r#"SELECT value FROM recsys_evaluate('{"epochs": 1000000, "progress": false}')"#.into(),
    ] {
        let error = common::try_column::<rusqlite::types::Value>(&db, &sql).expect_err(&sql);
        assert_eq!(error.sqlite_error_code(), Some(ErrorCode::OperationInterrupted), "{sql}");
    }
    lift_faults(&db);
    assert_sound(&db, "after the interrupts");
}
