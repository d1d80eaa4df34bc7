//! Every method of the two papers, through SQL on the loaded library.

mod algorithms;
#[path = "../common/mod.rs"]
mod common;
mod evaluate;
mod imported;
mod labels;
mod papers;
mod users;

use std::process::Command;
use std::sync::OnceLock;

use rusqlite::Connection;
use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A database in memory that holds the sample, and no model.
fn sample() -> Connection {
    static FILE: OnceLock<Vec<u8>> = OnceLock::new();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sample.db");
    let bytes = FILE.get_or_init(|| {
        for kind in ["documents", "ratings", "sessions", "labels"] {
            let mut import = Command::new(env!("CARGO_BIN_EXE_recsys"));
            let ran =
                import.arg("import").arg(&path).args([kind, &format!("{ROOT}/sample/{kind}.csv")]).output().unwrap();
            assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        }
        std::fs::read(&path).unwrap()
    });
    std::fs::write(&path, bytes).unwrap();
    let mut db = common::open(":memory:");
    db.restore(rusqlite::MAIN_DB, &path, None::<fn(_)>).unwrap();
    db
}

/// Trains the default model on one thread, so that it is the same in every run.
#[track_caller]
fn train(db: &Connection, mut options: Value) -> Value {
    options["threads"] = 1.into();
    common::summary(db, &format!("SELECT recsys_train('{options}')"))
}

fn floats(blob: &[u8]) -> Vec<f64> {
    blob.as_chunks::<4>().0.iter().map(|bytes| f32::from_le_bytes(*bytes).into()).collect()
}
