//! What the integration tests share: the really loaded library, and short ways to ask it things.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod groups;
pub mod guides;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use rusqlite::Connection;
use rusqlite::types::FromSql;

/// Builds the loadable library, once for the test binary, and gives its path.
pub fn extension() -> &'static Path {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    BUILT.get_or_init(|| {
        // A test's child process is told, so that it does not run Cargo again.
        if let Some(built) = std::env::var_os("RECSYS_TEST_LIBRARY") {
            return built.into();
        }
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let built = Command::new(env!("CARGO")).args(["extension", "--quiet"]).current_dir(root).status();
        assert!(built.expect("cargo runs").success(), "cargo extension failed");
        let name = format!("{}recsys{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
        root.join("target/release").join(name)
    })
}

pub fn load(db: Connection) -> Connection {
    // SAFETY: the library is the one that this checkout has just built.
    unsafe {
        db.load_extension_enable().unwrap();
        db.load_extension(extension(), None::<&str>).unwrap();
    }
    db
}

pub fn open(path: impl AsRef<Path>) -> Connection {
    load(Connection::open(path).unwrap())
}

/// A database in memory with the input tables.
pub fn empty() -> Connection {
    let db = open(":memory:");
    one::<String>(&db, "SELECT recsys_init()");
    db
}

#[track_caller]
pub fn one<T: FromSql>(db: &Connection, sql: &str) -> T {
    db.query_row(sql, [], |row| row.get(0)).unwrap_or_else(|error| panic!("{sql}: {error}"))
}

/// The first column of every row.
#[track_caller]
pub fn column<T: FromSql>(db: &Connection, sql: &str) -> Vec<T> {
    try_column(db, sql).unwrap_or_else(|error| panic!("{sql}: {error}"))
}

pub fn try_column<T: FromSql>(db: &Connection, sql: &str) -> rusqlite::Result<Vec<T>> {
    db.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}

/// Runs a writer, and parses its summary.
#[track_caller]
pub fn summary(db: &Connection, sql: &str) -> serde_json::Value {
    serde_json::from_str(&one::<String>(db, sql)).unwrap()
}

/// Asserts that a statement fails with one of our messages, and that the message holds `cause`.
#[track_caller]
pub fn fails(db: &Connection, sql: &str, cause: &str) {
    let message = try_column::<rusqlite::types::Value>(db, sql).expect_err(sql).to_string();
    assert!(message.starts_with("recsys: ") && message.contains(cause), "{sql}: expected {cause:?} in {message:?}");
}
