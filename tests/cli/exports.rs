//! `recsys export`.

use std::fs;

use serde_json::Value;

use crate::{Site, each};

#[test]
fn related_items_are_exported_for_every_item() {
    let site = Site::demo();
    site.ok(&["export", "site.db", "related", "-k", "4", "-o", "related.json"]);
    let related: Value = serde_json::from_slice(&fs::read(site.path("related.json")).unwrap()).unwrap();
    assert_eq!(related.as_object().unwrap().len(), 80);
    assert_eq!(
        each(&related["bebop"], "title"),
        each(&site.json(&["similar", "site.db", "bebop", "-k", "4"]), "title")
    );
    site.fails(&["export", "site.db", "items", "-o", "./site.db"], 1, "is the database");
}

#[test]
fn ids_that_word2vec_would_confuse_leave_the_old_file_whole() {
    let site = Site::demo();
    site.ok(&["sql", "site.db", "INSERT INTO recsys_documents VALUES ('a b', '', 'tea'); SELECT recsys_update()"]);
    site.ok(&["export", "site.db", "items", "-o", "vectors.txt"]);
    let exported = fs::read_to_string(site.path("vectors.txt")).unwrap();
    assert!(exported.starts_with("81 ") && exported.contains("\na_b "));
    site.ok(&["sql", "site.db", "INSERT INTO recsys_documents VALUES ('a_b', '', 'tea'); SELECT recsys_update()"]);
    site.fails(&["export", "site.db", "items", "-o", "vectors.txt"], 1, "would both be \"a_b\"");
    assert_eq!(fs::read_to_string(site.path("vectors.txt")).unwrap(), exported);
}

#[test]
fn related_items_can_keep_to_a_least_score_and_to_an_attribute() {
    let site = Site::demo();
    let related = |flags: &[&str]| -> Value {
        let all: Value = serde_json::from_str(&site.ok(&[&["export", "site.db", "related"], flags].concat())).unwrap();
        all["rye-bread"].clone()
    };
    let all = related(&["-k", "79"]);
    let between = (all[2]["score"].as_f64().unwrap() + all[3]["score"].as_f64().unwrap()) / 2.0;
    assert_eq!(each(&related(&["--min-score", &between.to_string()]), "item"), each(&all, "item")[..3]);

    let french = ["rye-bread", each(&all, "item")[5], each(&all, "item")[70]];
    site.write("a.csv", french.iter().fold("item,language\n".into(), |file: String, id| file + id + ",fr\n"));
    site.ok(&["import", "site.db", "attributes", "a.csv"]);
    assert_eq!(each(&related(&["--within", "language"]), "item"), french[1..]);
    site.fails(&["export", "site.db", "related", "--within", "colour"], 1, "no item has the attribute \"colour\"");
}

#[test]
fn every_user_gets_the_list_that_sql_gives_unless_forgotten() {
    let site = Site::demo();
    // Enough for several batches, and all new to the model.
    let newcomers = "WITH RECURSIVE n(id) AS (SELECT 1000 UNION ALL SELECT id + 1 FROM n WHERE id < 1699)
                     INSERT INTO recsys_events (user, item) SELECT id, iif(id % 3, 'oolong', 'bebop') FROM n";
    let forget = "SELECT recsys_forget('reader-01');
                  INSERT INTO recsys_ratings VALUES ('reader-01', 'oolong', 5, NULL), ('NULL', 'oolong', 5, NULL)";
    site.ok(&["sql", "site.db", &format!("{forget}; {newcomers}")]);
    let export = ["export", "site.db", "recommendations", "-k", "3", "--except", "rye-bread", "--diversity", "0.5"];
    let expected = site.ok(&[
        "sql",
        "site.db",
        "--csv",
        r#"SELECT user, rank, item, round(score, 4) AS score
           FROM (SELECT user FROM recsys_events UNION SELECT user FROM recsys_ratings WHERE user > 'reader-01'),
                recsys_recommend(user, 3, '{"except": ["rye-bread"], "diversity": 0.5}')
           ORDER BY user, rank"#,
    ]);
    assert_eq!(expected.lines().count(), 1 + 3 * (700 + 95));
    assert_eq!(site.ok(&[&export[..], &["--csv"]].concat()).replace('"', ""), expected);

    let lists: Value = serde_json::from_str(&site.ok(&export)).unwrap();
    let asked = site.json(&[&["recommend", "site.db", "reader-07"], &export[3..]].concat());
    assert_eq!((lists.as_object().unwrap().len(), each(&lists["reader-07"], "title")), (795, each(&asked, "title")));
}

#[test]
fn csv_keeps_ids_as_a_database_has_them_and_lets_no_spreadsheet_call_anything() {
    let site = Site::demo();
    let ids = r#"["-Nx3", "+4420", "a,\"b\"\\n", "=cmd|x!A0", "@SUM(1)"]"#;
    site.ok(&[
        "sql",
        "site.db",
        &format!("INSERT INTO recsys_events (user, item) SELECT value, 'bebop' FROM json_each('{ids}')"),
    ]);
    let csv = site.ok(&["export", "site.db", "recommendations", "--csv", "-k", "1"]);
    let users: Vec<&str> = csv.lines().skip(1).take(5).map(|line| line.split_once(",1,").unwrap().0).collect();
    assert_eq!(users, [r#""+4420""#, r#""-Nx3""#, r#""'=cmd|x!A0""#, r#""'@SUM(1)""#, r#""a,""b""\n""#]);
    let related = site.ok(&["export", "site.db", "related", "--csv", "--among", "oolong"]);
    assert!(related.starts_with("for_item,rank,item,score\n") && related.contains("\n\"bebop\",1,\"oolong\","));
}

#[test]
fn a_flag_that_does_not_apply_is_refused_before_any_output() {
    let site = Site::demo();
    site.fails(&["export", "site.db", "items", "--diversity", "1"], 2, "not vectors");
    site.fails(&["export", "site.db", "recommendations", "--within", "section"], 2, "for related items");
    let (code, out, error) = site.run(&["export", "site.db", "recommendations", "--csv", "--exact"]);
    assert!(code == Some(1) && out.is_empty() && error.contains("no option \"exact\""), "{out}{error}");
    site.ok(&["sql", "site.db", "DELETE FROM recsys_ratings; DROP TABLE recsys_sessions"]);
    site.fails(&["export", "site.db", "recommendations"], 4, "name no user");
}
