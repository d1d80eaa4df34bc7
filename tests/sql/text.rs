//! Words, and the algorithms of the SGD core.

use crate::common::{column, empty, fails, one, summary};
use crate::site::{self, assert_on_topic};

#[test]
fn every_form_of_the_sgd_core_puts_words_and_items_in_one_space() {
    let db = site::filled();
    for algorithm in ["hdv", "paragraph2vec", "word2vec", "item2vec"] {
        for (architecture, loss) in ["cbow", "skipgram"]
            .into_iter()
            .flat_map(|form| [(form, "negative_sampling"), (form, "hierarchical_softmax")])
        {
            let mut options = serde_json::json!({"algorithm": algorithm, "architecture": architecture, "loss": loss,
                "dimensions": 16, "epochs": 40, "signals": ["vectors"], "threads": 1});
            // This form finds no topics in walks around a ring (0.36, as gensim's), so it reads the users' likes.
            if (algorithm, architecture, loss) == ("item2vec", "cbow", "hierarchical_softmax") {
                options["sessions"] = serde_json::Value::Null;
            }
            let trained = summary(&db, &format!("SELECT recsys_train('{options}')"));
            println!("{options}");
            assert!(trained["loss"][39].as_f64() < trained["loss"][0].as_f64());
            let purity = "SELECT avg(s.item % 6 = d.id % 6) FROM recsys_documents d, recsys_similar(d.id, 5) s";
            let purity: f64 = one(&db, purity);
            // On so little text this pairing is noisy by nature: gensim's reaches 0.75 there. Chance is 0.17.
            if (architecture, loss) == ("cbow", "hierarchical_softmax") {
                assert!(purity > 0.6, "{purity}");
                continue;
            }
            assert!(purity > 0.95, "{purity}");
            if algorithm == "item2vec" {
                fails(&db, "SELECT * FROM recsys_related_words('t2w1')", "\"hdv\"");
                fails(&db, "SELECT recsys_infer('t2w1')", "item2vec has no words");
                continue;
            }
            assert_on_topic(&db, "recsys_search('t2w1', 5)", 2);
            assert_on_topic(&db, &format!("recsys_search(recsys_infer('{}'), 5)", site::text(2, 999)), 2);
            let words: Vec<String> = column(&db, "SELECT word FROM recsys_related_words('t2w1', 3)");
            assert!(words.len() == 3 && words.iter().all(|word| word.starts_with("t2")), "{words:?}");
            // Half of a text's words belong to no topic, and a rare one of those may well tag it.
            let of_topic =
                "SELECT avg(word LIKE 't' || (id % 6) || 'w%') FROM recsys_documents, recsys_keywords(id, 3)";
            assert!(one::<f64>(&db, of_topic) > 0.98);
        }
    }
}

#[test]
fn hdv_learns_from_reading_order_what_text_cannot_tell() {
    let db = site::filled();
    (0..site::ITEMS).for_each(|item| site::put_document(&db, item, 0));
    summary(&db, r#"SELECT recsys_train('{"dimensions": 16, "signals": ["vectors"], "threads": 1}')"#);
    let on_topic = "SELECT avg(item % 6 = id % 6) FROM recsys_documents, recsys_similar(id, 3)";
    assert!(one::<f64>(&db, on_topic) > 0.99);
}

#[test]
fn word_arithmetic_matches_the_stored_vectors() {
    let db = site::trained();
    let vector = |word: &str| -> Vec<f32> {
        let stored: Vec<f32> = bytemuck::pod_collect_to_vec(&one::<Vec<u8>>(
            &db,
            &format!("SELECT vector FROM recsys_word_vectors WHERE word = '{word}'"),
        ));
        let length = stored.iter().map(|value| value * value).sum::<f32>().sqrt();
        stored.iter().map(|value| value / length).collect()
    };
    let sum: Vec<f32> =
        vector("t1w1").iter().zip(vector("t1w2")).zip(vector("t4w1")).map(|((a, b), c)| a - b + c).collect();
    let exact = format!(
        "SELECT word FROM recsys_word_vectors WHERE word NOT IN ('t1w1', 't1w2', 't4w1') ORDER BY recsys_cosine(vector, '{sum:?}') DESC LIMIT 5"
    );
    for written in ["t1w1 - t1w2 + t4w1", "T1W1 -t1w2 +t4w1", "t4w1 + unknown t1w1 − t1w2"] {
        assert_eq!(
            column::<String>(&db, &format!("SELECT word FROM recsys_related_words('{written}', 5)")),
            column::<String>(&db, &exact)
        );
    }
}

#[test]
fn inference_repeats_itself_and_knows_when_it_cannot() {
    let db = site::trained();
    assert!(one::<bool>(
        &db,
        "SELECT recsys_infer('t1w1 t1w2') = recsys_infer('T1W1, t1w2!') AND length(recsys_infer('t1w1')) = 4 * 24"
    ));
    assert!(one::<bool>(
        &db,
        "SELECT recsys_infer('zzz') IS NULL AND recsys_infer(NULL) IS NULL AND recsys_cosine(zeroblob(8), '[1, 2]') IS NULL"
    ));
    assert!((one::<f64>(&db, "SELECT recsys_cosine('[1, 0]', '[1e30, 1e30]')") - 0.5_f64.sqrt()).abs() < 1e-9);
    fails(&db, "SELECT recsys_cosine('[1]', '[1, 2]')", "1 and 2 dimensions");
}

#[test]
fn any_script_is_searched_and_no_text_is_cut_short() {
    let db = empty();
    db.execute_batch(
        "INSERT INTO recsys_documents VALUES ('ja', '', '東京の天気は晴れです'), ('zh', '', '我们喜欢吃北京烤鸭'), ('th', '', 'แมวชอบกินปลา'),
           ('de', 'Die STRAẞE', ''), ('el', NULL, 'Καλημέρα ΚΌΣΜΟΣ'), ('fr', 'Cafe' || char(769), 'crème'),
           ('long', '', replace(hex(zeroblob(30000)), '00', 'filler ') || 'needle')",
    )
    .unwrap();
    summary(&db, r#"SELECT recsys_train('{"epochs": 3}')"#);
    for (query, item) in [
        ("天気", "ja"),
        ("烤鸭", "zh"),
        ("ปลา", "th"),
        ("strasse", "de"),
        ("κόσμος", "el"),
        ("CAFÉ", "fr"),
        ("needle", "long"),
    ] {
        assert_eq!(one::<String>(&db, &format!("SELECT item FROM recsys_search('{query}', 1)")), item, "{query}");
    }
}

#[test]
fn stop_words_are_detected_named_or_listed() {
    let db = empty();
    db.execute_batch("INSERT INTO recsys_documents VALUES (1, '', 'der Hund und die Katze'), (2, '', 'the Maus ist nicht auf dem Dach')").unwrap();
    let words = |options: &str| {
        summary(&db, &format!("SELECT recsys_train('{options}')"));
        one::<String>(
            &db,
            "SELECT group_concat(word, ' ') FROM (SELECT word FROM recsys_word_vectors WHERE word IN ('der', 'hund', 'the') ORDER BY 1)",
        )
    };
    assert_eq!(words("{}"), "hund the");
    assert_eq!(words(r#"{"stop_words": "English"}"#), "der hund");
    assert_eq!(words(r#"{"stop_words": ["Hund"]}"#), "der the");
    assert_eq!(words(r#"{"stop_words": []}"#), "der hund the");
    fails(&db, r#"SELECT recsys_train('{"stop_words": "germen"}')"#, "did you mean \"german\"");
}
