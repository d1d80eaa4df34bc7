//! Each algorithm alone, on the sample's eight topics of ten articles.

use rusqlite::Connection;
use serde_json::json;

use crate::common::{column, fails, one};
use crate::{sample, train};

const READING_TEXT: [&str; 8] = ["hdv", "paragraph2vec", "word2vec", "rnn", "lda", "lda_pca", "lsa", "pca"];

/// The share of each article's three neighbours that have its topic. Chance is 0.11.
fn neighbours_on_topic(db: &Connection) -> f64 {
    one(
        db,
        "SELECT avg(a.label = b.label) FROM recsys_labels a, recsys_similar(a.item, 3) s JOIN recsys_labels b ON b.item = s.item",
    )
}

#[test]
fn every_algorithm_that_reads_text_trains_infers_and_answers() {
    let db = sample();
    for algorithm in READING_TEXT {
        let summary = train(&db, json!({"algorithm": algorithm, "dimensions": 16, "signals": ["vectors"]}));
        assert_eq!((&summary["algorithm"], &summary["settings"]["dimensions"]), (&json!(algorithm), &json!(16)));
        assert_eq!(one::<String>(&db, "SELECT recsys_check()"), "ok", "{algorithm}");
        let share = neighbours_on_topic(&db);
        assert!(share > 0.5, "{algorithm}: {share} of the neighbours are on topic");

        let likeness: f64 = one(
            &db,
            "SELECT min(recsys_cosine(v.vector, recsys_infer(d.title || ' ' || d.text)))
             FROM recsys_documents d JOIN recsys_item_vectors v ON v.item = d.id",
        );
        assert!(likeness > 0.8, "{algorithm}: a text is inferred only {likeness} like its own vector");
        assert!(one::<bool>(
            &db,
            "SELECT recsys_infer('fresh dough') = recsys_infer('Fresh dough!') AND recsys_infer('qqq') IS NULL"
        ));

        let found = "SELECT label FROM recsys_search('sourdough bread flour dough', 1) JOIN recsys_labels USING (item)";
        assert_eq!(one::<String>(&db, found), "baking", "{algorithm}");
        for query in [
            "recsys_keywords('pleiades', 5)",
            "recsys_related_words('telescope', 5)",
            "recsys_recommend('reader-01', 5)",
        ] {
            assert_eq!(
                column::<i64>(&db, &format!("SELECT rank FROM {query}")),
                [1, 2, 3, 4, 5],
                "{algorithm}: {query}"
            );
        }
        assert!(one::<bool>(&db, "SELECT recsys_predict('reader-01', 'rye-bread') BETWEEN 1 AND 5"), "{algorithm}");
    }
}

#[test]
fn item2vec_learns_from_streams_and_says_which_algorithm_has_words() {
    let db = sample();
    train(&db, json!({"algorithm": "item2vec", "dimensions": 16, "signals": ["vectors"]}));
    assert!(neighbours_on_topic(&db) > 0.5);
    for query in ["recsys_infer('bread')", "* FROM recsys_search('bread')", "* FROM recsys_keywords('pleiades')"] {
        fails(&db, &format!("SELECT {query}"), "\"hdv\"");
    }
}

#[test]
fn the_language_models_report_loss_and_held_out_perplexity() {
    let db = sample();
    for algorithm in ["rnn", "lda"] {
        let summary = train(&db, json!({"algorithm": algorithm}));
        assert!(summary["perplexity"].as_f64().unwrap() < summary["unigram_perplexity"].as_f64().unwrap(), "{summary}");
        let brief = train(&db, json!({"algorithm": algorithm, "epochs": 3}));
        assert_eq!((&brief["settings"]["epochs"], brief["loss"].as_array().unwrap().len()), (&json!(3), 3));
    }
}

#[test]
fn a_network_that_diverges_leaves_the_old_model() {
    let db = sample();
    train(&db, json!({"algorithm": "lsa"}));
    fails(&db, r#"SELECT recsys_train('{"algorithm": "rnn", "learning_rate": 1000}')"#, "diverged");
    assert_eq!(one::<String>(&db, "SELECT algorithm FROM recsys_models"), "lsa");
}
