//! Runs the SQL of the README, the reference and the guides, each page in order on its sample.

use std::path::Path;
use std::process::Command;

use rusqlite::Connection;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::Value;

use crate::common::guides::{NEWS, SHOP};
use crate::common::open;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each query as it is written, with its rows.
struct Answers(Vec<(String, Vec<Vec<Value>>)>);

impl Answers {
    /// The rows of the first query that holds this text.
    #[track_caller]
    fn of(&self, text: &str) -> &[Vec<Value>] {
        &self.0.iter().find(|(sql, _)| sql.contains(text)).unwrap_or_else(|| panic!("no example has {text}")).1
    }

    /// The figure that follows these names in a row of `recsys_evaluate`.
    #[track_caller]
    fn figure(&self, names: &[&str]) -> f64 {
        let names: Vec<Value> = names.iter().map(|name| text(name)).collect();
        match self.of("recsys_evaluate").iter().find_map(|row| row.strip_prefix(&names[..])) {
            Some([Value::Real(figure), ..]) => *figure,
            other => panic!("{names:?}: {other:?}"),
        }
    }
}

fn text(text: &str) -> Value {
    text.to_owned().into()
}

/// A page's blocks of SQL, without the shell's dot commands.
fn blocks(page: &str) -> Vec<String> {
    let page = std::fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let blocks = page.split("```sql\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.map(|block| Vec::from_iter(block.lines().filter(|line| !line.starts_with('.'))).join("\n")).collect()
}

/// Every statement must succeed, and every query must have an answer.
fn run(db: &Connection, blocks: &[String]) -> Answers {
    let (script, mut answers) = (blocks.join("\n"), Vec::new());
    let mut statements = rusqlite::Batch::new(db, &script);
    while let Some(mut statement) = statements.next().unwrap() {
        let (sql, width) = (statement.expanded_sql().unwrap(), statement.column_count());
        let rows = statement.query([]).unwrap().map(|row| (0..width).map(|at| row.get(at)).collect());
        let rows: Vec<Vec<Value>> = rows.collect().unwrap_or_else(|error| panic!("{sql}: {error}"));
        assert!(width == 0 || rows.iter().flatten().any(|value| *value != Value::Null), "no answer to {sql}");
        answers.push((sql, rows));
    }
    assert!(answers.len() > 1, "there are no examples");
    Answers(answers)
}

fn on_the_magazine(blocks: &[String]) -> Answers {
    let folder = tempfile::tempdir().unwrap();
    let sample = folder.path().join("sample.db");
    for kind in ["documents", "ratings", "sessions", "labels"] {
        let file = Path::new(ROOT).join(format!("sample/{kind}.csv"));
        let imported =
            Command::new(env!("CARGO_BIN_EXE_recsys")).arg("import").arg(&sample).arg(kind).arg(file).output();
        assert!(imported.unwrap().status.success());
    }
    run(&open(sample), blocks)
}

fn on_own_tables(sample: &str, blocks: &[String]) -> Answers {
    let db = open(":memory:");
    db.execute_batch(sample).unwrap();
    run(&db, blocks)
}

#[test]
fn the_readme_runs_on_the_shop_and_on_the_magazine() {
    let (shop, magazine): (Vec<_>, Vec<_>) =
        blocks("README.md").into_iter().partition(|block| block.contains("order_lines"));
    on_own_tables(SHOP, &shop);
    on_the_magazine(&magazine);
}

#[test]
fn every_example_of_the_reference_has_an_answer() {
    for page in ["docs/sql.md", "docs/options.md", "docs/evaluation.md"] {
        on_the_magazine(&blocks(page));
    }
}

#[test]
fn the_shop_guide_gives_what_it_says() {
    let answers = on_own_tables(SHOP, &blocks("docs/shop.md"));
    assert_eq!(answers.of("'warnings'"), [[text("[]")]]);
    assert_eq!(answers.of("recsys_together('blue-striped-teapot'")[0][0], text("Blue striped mug"));
    assert_eq!(answers.of("p.category = 'kitchen'").len(), 5);
    let of_garden = answers.of("category = 'garden'");
    let brands: Vec<_> = of_garden.iter().map(|row| &row[1]).collect();
    assert!(brands.len() == 10 && brands.iter().all(|brand| brands.iter().filter(|own| *own == brand).count() == 2));
    let pinned = answers.of("0 AS rank");
    assert!(pinned.len() == 6 && pinned[1..].iter().all(|row| row[1] != pinned[0][1]));
    assert!(answers.of("'2024-06-27'").chunk_by(|a, b| a[0] == b[0]).all(|picks| picks.len() == 3));
    assert!(answers.figure(&["ndcg", "recsys"]) > answers.figure(&["ndcg", "popularity"]));
}

#[test]
fn the_search_page_builds_a_results_page() {
    let answers = on_own_tables(SHOP, &blocks("docs/search.md"));
    assert_eq!(answers.of("AS showing_results_for"), [[Value::Integer(5), text("blue teapot")]]);
    assert_eq!(answers.of("GROUP BY brand").len(), 5);
    assert_eq!(answers.of("ORDER BY price")[0][0], text("Blue striped teapot"));
    assert!(answers.of("recsys_suggest").contains(&vec![text("blue teapot")]));
    assert_eq!(answers.of("'blue cup'")[0], [text("blue cup")]);
}

#[test]
fn the_page_on_live_sites_runs_on_the_shop() {
    let answers = on_own_tables(SHOP, &[&blocks("docs/shop.md")[..1], &blocks("docs/live.md")].concat());
    assert!(!answers.of("\"live\": true").contains(&vec![text("black-striped-teapot")]));
    assert!(matches!(&answers.of("\"appended\"")[0][0], Value::Text(read) if read.contains("\"events\":1")));
}

#[test]
fn the_news_guide_gives_what_it_says() {
    let answers = on_own_tables(NEWS, &blocks("docs/news.md"));
    assert_eq!(answers.of("'warnings'"), [[text("[]")]]);
    assert_eq!(answers.of("a.section = 'science'").len(), 5);
    assert!(answers.figure(&["recsys"]) > answers.figure(&["trending"]));
    assert!(answers.figure(&["trending"]) > 2.0 * answers.figure(&["popularity"]));
}

#[test]
fn the_guide_to_experiments_gives_what_it_says() {
    let answers = on_own_tables(SHOP, &[&blocks("docs/shop.md")[..1], &blocks("docs/experiments.md")].concat());
    let verdicts = Vec::from_iter(answers.of("FROM recsys_experiment").iter().map(|row| row[7].clone()));
    assert_eq!(verdicts, vec![[Value::Null, text("undecided")]; 3].concat());
}
