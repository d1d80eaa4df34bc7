//! The scripts in `examples/papers`, run as they are written.

use rusqlite::Batch;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::Value;

use crate::common::one;
use crate::{ROOT, sample};

/// Each script, with the number of rows in its table of results.
const SCRIPTS: [(&str, usize); 6] = [
    ("four_queries.sql", 20),
    ("genre_accuracy.sql", 4),
    ("rmse_by_dimensions.sql", 5),
    ("rmse_by_features.sql", 5),
    ("rmse_by_lambda.sql", 7),
    ("rmse_by_solver.sql", 10),
];

#[test]
fn every_script_gives_its_whole_table_and_leaves_no_model() {
    let folder = std::path::Path::new(ROOT).join("examples/papers");
    assert_eq!(folder.read_dir().unwrap().count(), SCRIPTS.len());
    for (name, expected) in SCRIPTS {
        let (db, script) = (sample(), std::fs::read_to_string(folder.join(name)).unwrap());
        let (mut statements, mut table) = (Batch::new(&db, &script), Vec::new());
        while let Some(mut statement) = statements.next().unwrap() {
            let width = statement.column_count();
            let rows = statement.query_map([], |row| (0..width).map(|at| row.get(at)).collect()).unwrap();
            let rows: Vec<Vec<Value>> = rows.map(|row| row.unwrap_or_else(|error| panic!("{name}: {error}"))).collect();
            table.extend(rows.into_iter().filter(|row| row.len() > 1));
        }
        assert_eq!(table.len(), expected, "{name}: {table:?}");
        for row in &table {
            assert!(
                matches!(row[row.len() - 1], Value::Real(figure) if figure > 0.0 && figure < 4.0),
                "{name}: {row:?}"
            );
            assert!(name == "rmse_by_solver.sql" || !row.contains(&Value::Null), "{name}: {row:?}");
        }
        assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_models"), 0, "{name}");
    }
}
