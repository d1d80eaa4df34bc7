//! No input is known to cause a panic, so the guards against one are tried with functions that do nothing else.

use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::types::Value;

use super::boundary::{self, READER, Scalar, WRITER};
use super::runner::Runner;
use super::table::{self, Definition};
use super::{atomic, tables};
use crate::options::{Json, Options};
use crate::store::workers::Workers;

const SCALARS: &[Scalar] = &[
    Scalar { name: "in_a_scalar", arguments: 0..=0, flags: READER, run: |_| panic!("planted") },
    Scalar {
        name: "on_a_worker",
        arguments: 0..=0,
        flags: READER,
        run: |call| Runner::new(call.db, &Options::new(Json::new())?)?.compute(|_| panic!("planted")),
    },
    Scalar {
        name: "in_a_write",
        arguments: 0..=0,
        flags: WRITER,
        run: |call| {
            atomic::write(call, || {
                call.db.execute("INSERT INTO recsys_labels VALUES ('half', 'written')", [])?;
                panic!("planted")
            })
        },
    },
];

const TABLE: Definition = Definition { name: "in_a_table", open: |_| panic!("planted"), ..tables::ALL[0] };

#[test]
fn a_panic_anywhere_becomes_an_error_and_writes_nothing() {
    let (db, cache) = (Connection::open_in_memory().unwrap(), Arc::default());
    super::register(&db, None).unwrap();
    SCALARS.iter().for_each(|scalar| boundary::register(&db, scalar, &cache).unwrap());
    table::register(&db, &TABLE, &cache, None).unwrap();
    let first = |sql: &str| db.query_row(sql, [], |row| row.get::<_, Value>(0));
    first("SELECT recsys_init()").unwrap();
    for sql in ["SELECT in_a_scalar()", "SELECT on_a_worker()", "SELECT in_a_write()", "SELECT * FROM in_a_table(1)"] {
        let message = first(sql).unwrap_err().to_string();
        assert!(message.starts_with("recsys: internal error (planted)"), "{sql}: {message}");
        assert_eq!(first("SELECT count(*) FROM recsys_labels"), Ok(Value::Integer(0)));
    }
}
