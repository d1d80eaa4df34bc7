//! The `recsys` command, run as a user runs it.

mod answers;
mod examples;
mod experiments;
mod exports;
mod import;
mod inputs;
mod privacy;
mod process;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::OnceLock;

use rusqlite::Connection;
use serde_json::Value;
use tempfile::TempDir;

/// A scratch folder in which the database is `site.db`.
struct Site(TempDir);

impl Site {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the sample and its trained model.
    fn demo() -> Self {
        static TRAINED: OnceLock<Vec<u8>> = OnceLock::new();
        let site = Self::new();
        let trained = TRAINED.get_or_init(|| {
            site.ok(&["demo", "site.db"]);
            fs::read(site.path("site.db")).unwrap()
        });
        site.write("site.db", trained);
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_recsys"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    fn run(&self, arguments: &[&str]) -> (Option<i32>, String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    }

    #[track_caller]
    fn ok(&self, arguments: &[&str]) -> String {
        let (code, out, error) = self.run(arguments);
        assert_eq!(code, Some(0), "{arguments:?}: {error}");
        out
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    fn fails(&self, arguments: &[&str], code: i32, cause: &str) {
        let (found, out, error) = self.run(arguments);
        assert!(
            found == Some(code) && error.contains(cause),
            "{arguments:?}: wanted {code} and {cause:?}, got {found:?}: {out}{error}"
        );
    }

    /// An input table, with `|` between values and a line for each row.
    fn rows(&self, kind: &str) -> String {
        let db = Connection::open(self.path("site.db")).unwrap();
        let names: String = db
            .query_row(
                "SELECT group_concat('ifnull(' || name || ', '''')', ' || ''|'' || ') FROM pragma_table_info(?1)",
                [format!("recsys_{kind}")],
                |row| row.get(0),
            )
            .unwrap();
        let sql = format!("SELECT ifnull(group_concat({names}, char(10) ORDER BY rowid), '') FROM recsys_{kind}");
        db.query_row(&sql, [], |row| row.get(0)).unwrap()
    }
}

/// One key of each object in an array, as text.
fn each<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

const BREAD: [&str; 4] = ["sourdough-starter", "crackling-crust", "rye-bread", "overnight-focaccia"];
