//! The scripts in `examples/papers`, run as they are written. Each must find the structure that the sample plants.

use std::path::Path;

use rusqlite::Batch;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::{FromSql, Value};

use crate::common::{column, one};
use crate::{ROOT, sample};

/// Guessing the mean misses the sample's held-out ratings by about 1.15, and so do biases alone.
const WITHOUT_TASTE: f64 = 1.1;
/// The sample's ratings are noisy, so a smaller error means that held-out ones have reached the training.
const TOO_GOOD: f64 = 0.6;

/// Runs a script, and gives its table of results, which must have that many rows.
fn run(name: &str, expected: usize) -> Vec<Vec<Value>> {
    let script = std::fs::read_to_string(Path::new(ROOT).join("examples/papers").join(name)).unwrap();
    let (db, mut table) = (sample(), Vec::new());
    let mut statements = Batch::new(&db, &script);
    while let Some(mut statement) = statements.next().unwrap() {
        let width = statement.column_count();
        let rows = statement.query_map([], |row| (0..width).map(|at| row.get(at)).collect()).unwrap();
        table.extend(rows.map(Result::unwrap).filter(|row: &Vec<Value>| row.len() > 1));
    }
    assert_eq!(table.len(), expected, "{table:?}");
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_models"), 0);
    table
}

fn cells<T: FromSql>(table: &[Vec<Value>], column: usize) -> Vec<T> {
    table.iter().map(|row| T::column_result((&row[column]).into()).unwrap()).collect()
}

fn knows_tastes(rmse: f64) -> bool {
    (TOO_GOOD..WITHOUT_TASTE).contains(&rmse)
}

#[test]
fn every_script_has_a_test_here() {
    for script in Path::new(ROOT).join("examples/papers").read_dir().unwrap() {
        let name = script.unwrap().file_name();
        assert!(include_str!("papers.rs").contains(&format!("run({name:?}")), "{name:?}");
    }
}

#[test]
fn the_four_queries_stay_near_the_first_article() {
    let (db, answers) = (sample(), cells::<String>(&run("four_queries.sql", 20), 3));
    let first = "FROM recsys_documents ORDER BY rowid LIMIT 1";
    let topic = format!("SELECT label FROM recsys_labels WHERE item = (SELECT id {first})");
    let on_topic = column::<String>(&db, &format!("SELECT item FROM recsys_labels WHERE label = ({topic})"));
    let text: String = one(&db, &format!("SELECT lower(title || ' ' || text) {first}"));
    // One article in eight is on the topic, and fewer words than that are in the text.
    for (query, answers) in answers.chunks(5).enumerate() {
        let is_near =
            |answer: &&String| if query % 2 == 0 { text.contains(*answer) } else { on_topic.contains(answer) };
        assert!(answers.iter().filter(is_near).count() >= 3, "{answers:?}");
    }
}

#[test]
fn every_method_tells_the_eight_topics_and_text_with_reading_order_beats_the_order_alone() {
    let table = run("genre_accuracy.sql", 4);
    let (methods, accuracies) = (cells::<String>(&table, 0), cells::<f64>(&table, 1));
    let of = |method: &str| accuracies[methods.iter().position(|name| name == method).unwrap()];
    assert!(accuracies.iter().all(|accuracy| (0.7..=1.0).contains(accuracy)), "{table:?}");
    assert!(of("hdv") > 0.9 && of("hdv") > of("item2vec"), "{table:?}");
    assert_eq!(cells::<f64>(&table, 2), [0.125; 4]);
}

#[test]
fn all_features_beat_biases_alone_and_the_published_equation() {
    let table = run("rmse_by_features.sql", 5);
    let [published, with_biases, alone] = [1, 2, 3].map(|column| cells::<f64>(&table, column));
    for at in 0..table.len() {
        assert!(knows_tastes(with_biases[at]) && with_biases[at] < 0.9 * alone[at].min(published[at]), "{table:?}");
    }
}

#[test]
fn two_dimensions_are_too_few_for_eight_topics() {
    let table = run("rmse_by_dimensions.sql", 5);
    for features in 1..=5 {
        let rmse = cells::<f64>(&table, features);
        assert!(rmse[2..].iter().all(|&more| knows_tastes(more) && more < rmse[0]), "{table:?}");
    }
}

#[test]
fn a_small_lambda_overfits_and_a_large_one_leaves_only_the_biases() {
    let rmse = cells::<f64>(&run("rmse_by_lambda.sql", 7), 2);
    assert!(rmse[0] > WITHOUT_TASTE && knows_tastes(rmse[3]) && rmse[6] > WITHOUT_TASTE, "{rmse:?}");
}

#[test]
fn gradient_descent_ends_where_the_normal_equation_does() {
    let rmse = cells::<f64>(&run("rmse_by_solver.sql", 10), 3);
    let (one_step, many_steps, normal) = (rmse[0], rmse[6], rmse[7]);
    assert!((many_steps - normal).abs() < 0.002 && one_step > normal + 0.02, "{rmse:?}");
    assert!(rmse[1..].iter().copied().all(knows_tastes), "{rmse:?}");
}
