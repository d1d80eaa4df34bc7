//! The generated site that these tests train on, and all that can be asked of a model of it.

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::Value;
use tempfile::TempDir;

use crate::common::{self, column, one};

/// One thread and one seed give the same model every time.
pub const QUICK: &str = r#""dimensions": 4, "epochs": 3, "threads": 1, "progress": false"#;

pub const CHANGES: &str = include_str!("changes.sql");

/// Between them, these store every kind of encoder.
pub const VARIANTS: &[(&str, &str)] = &[
    ("hdv", r#""user_layer": true"#),
    ("cbow", r#""architecture": "cbow", "loss": "hierarchical_softmax", "solver": "gradient""#),
    ("pca", r#""algorithm": "pca""#),
    ("lda_pca", r#""algorithm": "lda_pca""#),
    ("rnn", r#""algorithm": "rnn", "biases": false"#),
    ("item2vec", r#""algorithm": "item2vec""#),
];

pub const QUESTIONS: &[&str] = &[
    "SELECT recsys_predict('u1', 'd2'), recsys_predict('u2', 'd23'), recsys_predict('nobody', 'd3')",
    "SELECT * FROM recsys_similar('d1')",
    "SELECT * FROM recsys_search('moon orbit and a comet at night', 5)",
    "SELECT * FROM recsys_search('[1, -2, 3, 4]', 5)",
    "SELECT * FROM recsys_keywords('d2', 5)",
    "SELECT * FROM recsys_related_words('bread - flour + soil', 5)",
    "SELECT * FROM recsys_recommend('u1')",
    "SELECT * FROM recsys_recommend('nobody', 3)",
    r#"SELECT * FROM recsys_next('["d0", "d3"]', 5)"#,
    "SELECT * FROM recsys_similar_users('u1')",
    "SELECT * FROM recsys_classify('d7')",
    "SELECT * FROM recsys_predict('u2')",
    "SELECT signal, total(contribution) FROM recsys_explain('u1', 'd22') GROUP BY 1",
    r#"SELECT * FROM recsys_together('["d0", "d3"]', 5)"#,
    "SELECT * FROM recsys_trending(5)",
    "SELECT * FROM recsys_audience('d1', 5)",
    "SELECT * FROM recsys_search('comit mars orb', 5)",
    r#"SELECT * FROM recsys_recommend('u2', 5, '{"repeats": true, "diversity": 0.5, "live": true}')"#,
    r#"SELECT * FROM recsys_next('["d0", "d3"]', 5, '{"repeats": true}')"#,
    r#"SELECT * FROM recsys_similar('d0', 20, '{"approximate": true, "user": "u1"}')"#,
    r#"SELECT recsys_score('u1', 'd2'), recsys_score('c7', 'd3', '{"explore": 0.5}'), recsys_score(NULL, 'nothing')"#,
    "SELECT recsys_cosine(recsys_infer('rye bread dough'), '[1, 1, 1, 1]')",
];

pub type Answer = Result<Vec<Vec<Value>>, String>;

pub fn rows(db: &Connection, sql: &str) -> Answer {
    let ask = || -> rusqlite::Result<_> {
        let mut statement = db.prepare(sql)?;
        let width = statement.column_count();
        statement.query_map([], |row| (0..width).map(|at| row.get(at)).collect())?.collect()
    };
    ask().map_err(|error| error.to_string())
}

pub fn answers(db: &Connection) -> Vec<Answer> {
    QUESTIONS.iter().map(|sql| rows(db, sql)).collect()
}

/// An answer must be finite numbers or an error of ours, and never a panic that was caught.
#[track_caller]
pub fn assert_orderly(answer: &Answer, context: &str) {
    match answer {
        Ok(rows) => {
            let is_finite = |value: &Value| !matches!(value, Value::Real(number) if !number.is_finite());
            assert!(rows.iter().flatten().all(is_finite), "{context}: {rows:?}");
        }
        Err(message) => {
            assert!(message.starts_with("recsys: ") && !message.contains("internal error"), "{context}: {message}");
        }
    }
}

pub fn fill(db: &Connection) {
    one::<String>(db, "SELECT recsys_init()");
    run(db, include_str!("site.sql"));
}

/// The call that trains a model quickly. `more` options overrule the quick ones.
pub fn training(model: &str, more: &str) -> String {
    format!("recsys_train('{model}', '{{{QUICK}{}{more}}}')", if more.is_empty() { "" } else { ", " })
}

#[track_caller]
pub fn train(db: &Connection, model: &str, more: &str) {
    one::<String>(db, &format!("SELECT {}", training(model, more)));
    one::<String>(db, &format!("SELECT recsys_fit_labels('{model}')"));
}

/// The site in memory, with a model.
pub fn trained(more: &str) -> Connection {
    let db = common::open(":memory:");
    fill(&db);
    train(&db, "default", more);
    db
}

#[track_caller]
pub fn run(db: &Connection, sql: &str) {
    use rusqlite::fallible_iterator::FallibleIterator;
    let mut batch = rusqlite::Batch::new(db, sql);
    let mut all = || -> rusqlite::Result<()> {
        while let Some(mut statement) = batch.next()? {
            statement.raw_query().map(|_| Ok(())).count()?;
        }
        Ok(())
    };
    all().unwrap_or_else(|error| panic!("{sql}: {error}"));
}

#[track_caller]
pub fn assert_sound(db: &Connection, context: &str) {
    assert_eq!(one::<String>(db, "PRAGMA integrity_check"), "ok", "{context}");
    assert_eq!(one::<String>(db, "SELECT recsys_check()"), "ok", "{context}");
}

/// All that writers change, but for times, random tokens and the journal that names those.
pub fn state(db: &Connection) -> u64 {
    let all: Vec<String> = column(
        db,
        "SELECT id || ' ' || checksum FROM main.recsys_pages
         WHERE id >> 32 NOT IN (SELECT id FROM main.recsys_sections WHERE name = 'journal')
         UNION ALL SELECT json_array(id, model, name, row_count, page_rows, width) FROM main.recsys_sections
         UNION ALL SELECT json_array(name, algorithm, options, is_default) FROM main.recsys_models
         UNION ALL SELECT count(*) || '' FROM main.recsys_ratings
         UNION ALL SELECT count(*) || '' FROM main.recsys_sessions",
    );
    xxhash_rust::xxh3::xxh3_64(all.join("\n").as_bytes())
}

/// A database file in a folder that is deleted with it.
pub struct File {
    pub path: PathBuf,
    _folder: TempDir,
}

impl File {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("site.db"), _folder: folder }
    }

    pub fn copy_of(original: &Path) -> Self {
        let copy = Self::new();
        std::fs::copy(original, &copy.path).unwrap();
        copy
    }

    /// The site with a model, in that journal mode.
    pub fn trained(journal: &str) -> Self {
        let file = Self::new();
        let db = file.open();
        run(&db, &format!("PRAGMA page_size = 1024; PRAGMA journal_mode = {journal}"));
        fill(&db);
        train(&db, "default", "");
        file
    }

    pub fn open(&self) -> Connection {
        open(&self.path)
    }
}

/// No test here cuts the power, so none needs to wait for the disk.
pub fn open(path: impl AsRef<Path>) -> Connection {
    let db = common::open(path);
    run(&db, "PRAGMA synchronous = OFF");
    db
}
