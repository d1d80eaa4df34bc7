//! What takes more than one process: `kill -9`, readers elsewhere, and a fork.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use rand::RngExt;

use crate::common::one;
use crate::concurrency::{Retraining, read_until_done};
use crate::faults::{CALLERS, Moment, Scene, WRITERS, at_step, connect};
use crate::site::{self, File, assert_sound, run, state};
use crate::trials;

fn die() -> bool {
    // SAFETY: the signal goes to this process, which the test has started for that purpose.
    unsafe { libc::raise(libc::SIGKILL) == 0 }
}

#[test]
fn a_killed_writer_leaves_the_old_model_or_the_new() {
    if let Some(errand) = trials::errand() {
        let (path, staging, moment, sql): (PathBuf, PathBuf, Moment, String) = serde_json::from_str(&errand).unwrap();
        let db = connect(&path, &staging);
        at_step(&db, moment, die);
        run(&db, &sql);
        die();
    }
    let mut case = 0;
    for journal in ["DELETE", "WAL"] {
        let scene = Scene::new(journal);
        for writer in WRITERS {
            let ([old, new], steps) = scene.rehearse(writer);
            for (before, statement) in CALLERS.into_iter().cycle().take(CALLERS.len() * trials::effort() as usize) {
                case += 1;
                let (file, moment) = (File::copy_of(&scene.start.path), steps.moment(&mut trials::random(case)));
                let sql = format!("{before}; {statement} {writer}");
                let errand = serde_json::json!([file.path, scene.staging.path, moment, sql]).to_string();
                let mut child = trials::child("processes::a_killed_writer_leaves_the_old_model_or_the_new", &errand);
                assert_eq!(child.output().unwrap().status.signal(), Some(libc::SIGKILL), "{errand}");
                let db = file.open();
                assert_sound(&db, &errand);
                assert!(state(&db) == old || state(&db) == new && before.is_empty(), "{errand}");
                assert_eq!(one::<String>(&db, "SELECT note FROM notes LIMIT 1"), "committed");
            }
        }
    }
    println!("kill -9 at a step: {case} faults");
}

/// A kill at a step never falls inside a commit or a checkpoint. One from outside can.
#[test]
fn a_kill_at_any_time_loses_no_commit() {
    const TEST: &str = "processes::a_kill_at_any_time_loses_no_commit";
    if let Some(path) = trials::errand() {
        let db = site::open(path);
        run(&db, "PRAGMA wal_autocheckpoint = 20");
        for seed in 1..10_000 {
            run(&db, &format!("SELECT {}", site::training("default", &format!(r#""seed": {seed}"#))));
            println!("committed {seed}");
        }
    }
    let starts = [File::trained("DELETE"), File::trained("WAL")];
    trials::cases("kill -9 at any time", 8, |random| {
        let file = File::copy_of(&starts[random.random_range(0..2)].path);
        let mut child = trials::child(TEST, file.path.to_str().unwrap()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut commits = lines.filter_map(|line| line.split_once("committed ")?.1.parse::<i64>().ok());
        let first = commits.next().unwrap();
        std::thread::sleep(Duration::from_micros(random.random_range(0..30_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        let (last, db) = (commits.last().unwrap_or(first), file.open());
        assert_sound(&db, "after the kill");
        assert!((last..=last + 1).contains(&one(&db, "SELECT options ->> 'seed' FROM recsys_models")));
    });
}

#[test]
fn a_reader_in_another_process_sees_one_model_a_statement() {
    if let Some(path) = trials::errand() {
        return read_until_done(&site::open(path));
    }
    for journal in ["DELETE", "WAL"] {
        let retraining = Retraining::new(journal);
        let test = "processes::a_reader_in_another_process_sees_one_model_a_statement";
        let mut reader =
            trials::child(test, retraining.file.path.to_str().unwrap()).stdout(Stdio::null()).spawn().unwrap();
        retraining.run(1, || reader.try_wait().unwrap().is_some());
        assert!(reader.wait().unwrap().success());
    }
}

/// A thread that outlived its call, such as one of rayon's global pool, would be missed in the child of a fork.
#[test]
fn no_thread_outlives_its_call_and_a_fork_works() {
    trials::in_own_process("processes::no_thread_outlives_its_call_and_a_fork_works", &["fork"], |_| {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let use_everything = |more: &str| {
            let db = site::trained(&format!(r#"{more}, "threads": 3"#));
            site::answers(&db).iter().for_each(|answer| site::assert_orderly(answer, more));
            run(&db, site::CHANGES);
            run(&db, "SELECT recsys_update(), recsys_fit_users(), recsys_forget('u1'), recsys_check()");
            run(&db, r#"SELECT * FROM recsys_evaluate('{"model": "default"}')"#);
        };
        let before = threads();
        site::VARIANTS.iter().for_each(|(_, more)| use_everything(more));
        // A thread that has been joined may stay listed for an instant.
        let are_gone = (0..500).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            threads() == before
        });
        assert!(are_gone, "{} threads, and {before} at first", threads());
        // SAFETY: the only other thread is the harness, which waits and holds no lock. The child never returns.
        unsafe {
            let (child, mut status) = (libc::fork(), -1);
            if child == 0 {
                libc::alarm(120);
                libc::_exit(std::panic::catch_unwind(|| use_everything(site::VARIANTS[0].1)).is_err().into());
            }
            assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
        }
    });
}
