//! A model that does not fit leaves the database as usable as it was.

use std::path::Path;
use std::process::Command;

use rusqlite::{Connection, ErrorCode};

use crate::common::{one, summary, try_column};
use crate::site::{self, File, before_each_write};
use crate::staging::{assert_nothing_staged, retraining, width};
use crate::trials;

#[track_caller]
fn assert_refused(db: &Connection, sql: &str) {
    let error = try_column::<String>(db, sql).unwrap_err();
    assert_eq!(error.sqlite_error_code(), Some(ErrorCode::DiskFull), "{error}");
    assert!(error.to_string().contains("MB more, and only "), "{error}");
    assert_eq!(width(db), 8);
    assert_nothing_staged(db);
}

fn allow_pages(db: &Connection, pages: u32) {
    one::<u32>(db, &format!("PRAGMA max_page_count = {pages}"));
}

#[test]
fn a_model_that_cannot_fit_is_refused_before_the_file_grows() {
    let wide = File::of(&site::large());
    summary(&wide.open(), &retraining());
    for journal in ["WAL", "DELETE"] {
        let file = File::of(&site::large());
        let db = file.open();
        one::<String>(&db, &format!("PRAGMA journal_mode = {journal}"));
        let pages = one::<u32>(&db, "PRAGMA page_count");
        allow_pages(&db, pages + 700);
        assert_refused(&db, &retraining());
        db.execute("ATTACH ?1 AS wide", [wide.path.to_str()]).unwrap();
        assert_refused(&db, "SELECT recsys_copy('default', 'wide')");
        assert_eq!(one::<u32>(&db, "PRAGMA page_count"), pages);
    }
}

#[test]
fn a_dead_trainings_pages_make_room_for_the_next() {
    for seconds_dead in [3600, 0] {
        let file = File::of(&site::large());
        let db = file.open();
        // What a training leaves if it is killed just before its switch.
        summary(&db, &retraining().replace("train(", "train('dead', "));
        db.execute_batch(&format!(
            "UPDATE recsys_sections SET model = -5 WHERE model = (SELECT id FROM recsys_catalog WHERE name = 'dead');
             DELETE FROM recsys_catalog WHERE name = 'dead';
             INSERT INTO recsys_staging VALUES (-5, unixepoch() - {seconds_dead})"
        ))
        .unwrap();
        allow_pages(&db, one::<u32>(&db, "PRAGMA page_count") + 300);
        summary(&db, &retraining());
        assert_eq!(width(&db), 600);
        assert_nothing_staged(&db);
    }
}

/// Has a file beside the database take all of a disk of 34 MB but that many bytes.
fn leave_free(folder: &Path, bytes: u64) {
    let used: u64 = folder.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    std::fs::write(folder.join("other"), vec![1; ((34 << 20) - used - bytes) as usize]).unwrap();
}

fn refuse_a_training(folder: &Path) {
    for (journal, begin, fills_at) in
        [("WAL", "", None), ("WAL", "BEGIN", None), ("DELETE", "", None), ("WAL", "", Some(1))]
    {
        let (path, disk) = (folder.join("site.db"), folder.to_owned());
        site::large().execute("VACUUM INTO ?1", [path.to_str()]).unwrap();
        let db = site::open(path);
        one::<String>(&db, &format!("PRAGMA journal_mode = {journal}"));
        match fills_at {
            None => leave_free(folder, if journal == "WAL" { 7 << 20 } else { 3 << 20 }),
            Some(step) => before_each_write(&db, move |count| _ = (count == step).then(|| leave_free(&disk, 5 << 20))),
        }
        db.execute_batch(begin).unwrap();
        assert_refused(&db, &retraining());
        db.execute_batch(if db.is_autocommit() { "" } else { "COMMIT" }).unwrap();
        for _ in 0..1500 {
            db.execute_batch("INSERT INTO recsys_labels VALUES (1, 'written'); DELETE FROM recsys_labels").unwrap();
        }
        summary(&db, "SELECT recsys_drop('default')");
        drop(db);
        clear(folder);
    }
}

/// A secure delete, which is Debian's default, puts all that it deletes into the journal.
fn drop_a_model_that_is_larger_than_the_free_space(folder: &Path) {
    for journal in ["WAL", "DELETE"] {
        let (wide, path) = (site::copy(&site::large()), folder.join("site.db"));
        summary(&wide, &retraining().replace("600", "2400"));
        wide.execute("VACUUM INTO ?1", [path.to_str()]).unwrap();
        let db = site::open(path);
        db.execute_batch(&format!("PRAGMA journal_mode = {journal}; PRAGMA secure_delete = 1")).unwrap();
        leave_free(folder, 9 << 20);
        summary(&db, "SELECT recsys_drop('default')");
        assert_eq!(one::<u32>(&db, "SELECT count(*) FROM recsys_pages"), 0);
        drop(db);
        clear(folder);
    }
}

fn clear(folder: &Path) {
    folder.read_dir().unwrap().for_each(|file| std::fs::remove_file(file.unwrap().path()).unwrap());
}

#[test]
fn on_a_disk_that_is_nearly_full_the_shop_goes_on_writing() {
    if let Some(folder) = trials::errand() {
        refuse_a_training(Path::new(&folder));
        return drop_a_model_that_is_larger_than_the_free_space(Path::new(&folder));
    }
    // In a namespace of its own, anyone may mount a disk, where the system allows such namespaces.
    let folder = tempfile::tempdir().unwrap();
    let mounted = || {
        let mut command = Command::new("unshare");
        command.args(["-rm", "sh", "-c", r#"mount -t tmpfs -o size=34m none "$0" && exec "$@""#]).arg(folder.path());
        command
    };
    if !mounted().arg("true").output().is_ok_and(|ran| ran.status.success()) {
        return println!("skipped: no disk can be mounted here");
    }
    let test = "disk::on_a_disk_that_is_nearly_full_the_shop_goes_on_writing";
    let child = trials::child(test, folder.path().to_str().unwrap());
    let settings = child.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let ran = mounted().arg(child.get_program()).args(child.get_args()).envs(settings).output().unwrap();
    let printed = String::from_utf8_lossy(&ran.stdout) + String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.success() && printed.contains("1 passed"), "{printed}");
}
