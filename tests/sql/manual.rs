//! Runs the SQL in the README and the reference, in order, on the sample.

use std::path::Path;
use std::process::Command;

use rusqlite::fallible_iterator::FallibleIterator;

use crate::common::open;

#[test]
fn every_example_runs_and_every_query_has_an_answer() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let sample = folder.path().join("sample.db");
    for kind in ["documents", "ratings", "sessions", "labels"] {
        let mut import = Command::new(env!("CARGO_BIN_EXE_recsys"));
        let imported =
            import.arg("import").arg(&sample).arg(kind).arg(root.join(format!("sample/{kind}.csv"))).output();
        assert!(imported.unwrap().status.success());
    }
    for (page, at) in ["README.md", "docs/sql.md", "docs/options.md"].into_iter().zip(0..) {
        let copy = folder.path().join(format!("{at}.db"));
        std::fs::copy(&sample, &copy).unwrap();
        let (db, text) = (open(copy), std::fs::read_to_string(root.join(page)).unwrap());
        let blocks = text.split("```sql\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let script: Vec<&str> = blocks.flat_map(str::lines).filter(|line| !line.starts_with('.')).collect();
        let (script, mut count) = (script.join("\n"), 0);
        let mut statements = rusqlite::Batch::new(&db, &script);
        while let Some(mut statement) = statements.next().unwrap_or_else(|error| panic!("{page}: {error}")) {
            let (sql, is_query) = (statement.expanded_sql().unwrap(), statement.column_count() > 0);
            let rows = statement
                .query([])
                .unwrap()
                .map(|_| Ok(()))
                .count()
                .unwrap_or_else(|error| panic!("{page}: {sql}: {error}"));
            assert!(rows > 0 || !is_query, "{page}: no answer to {sql}");
            count += 1;
        }
        assert!(count > 1, "{page} has no examples");
    }
}
