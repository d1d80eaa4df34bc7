use std::fs;

use serde_json::{Value, json};

use crate::{BREAD, Site, each};

#[test]
fn the_demo_answers_its_queries_and_overwrites_nothing() {
    let site = Site::new();
    let tour = site.ok(&["demo"]);
    assert!(tour.contains("Raising a sourdough starter") && tour.contains("Seeing the rings of Saturn"), "{tour}");
    assert!(!tour.contains("--\n\n"), "a query has no rows: {tour}");
    site.write("mine.db", "precious");
    site.fails(&["demo", "mine.db"], 1, "exists already");
}

#[test]
fn each_question_gives_what_its_sql_gives() {
    let site = Site::demo();
    let title = "(SELECT title FROM recsys_documents WHERE id = item) AS title";
    for (question, sql) in [
        (&["similar", "bebop"][..], format!("SELECT rank, item, {title}, score FROM recsys_similar('bebop', 3)")),
        (&["search", "green", "tea"], format!("SELECT rank, item, {title}, score FROM recsys_search('green tea', 3)")),
        (
            &["recommend", "reader-07"],
            format!("SELECT rank, item, {title}, score, basis FROM recsys_recommend('reader-07', 3)"),
        ),
        (
            &["recommend", "reader-07", "--repeats=only", "--diversity", "0.5", "--except", "oolong"],
            format!(
                r#"SELECT rank, item, {title}, score, basis
                   FROM recsys_recommend('reader-07', 3, '{{"repeats": "only", "diversity": 0.5, "except": ["oolong"]}}')"#
            ),
        ),
        (
            &["next", "--repeats", "bebop", "oolong"],
            format!(
                r#"SELECT rank, item, {title}, score, basis FROM recsys_next('["bebop", "oolong"]', 3, '{{"repeats": true}}')"#
            ),
        ),
        (
            &["together", "bebop", "oolong", "--user", "reader-07"],
            format!(
                r#"SELECT rank, item, {title}, score, basis FROM recsys_together('["bebop", "oolong"]', 3, '{{"user": "reader-07"}}')"#
            ),
        ),
        (
            &["trending", "--among", "bebop", "--among", "oolong"],
            format!(
                "SELECT row_number() OVER (ORDER BY rank) AS rank, item, {title}, score FROM recsys_trending() WHERE item IN ('bebop', 'oolong')"
            ),
        ),
        (
            &["predict", "reader-07"],
            format!("SELECT item, {title}, rating, basis FROM recsys_predict('reader-07') LIMIT 3"),
        ),
        (
            &["predict", "reader-07", "oolong"],
            format!("SELECT item, {title}, rating, basis FROM recsys_predict('reader-07', 'oolong')"),
        ),
    ] {
        let answer = site.json(&[&[question[0], "site.db", "-k", "3"], &question[1..]].concat());
        assert!(answer[0]["title"].is_string());
        assert_eq!(answer, site.json(&["sql", "site.db", &sql]));
    }
    let sql = |query: &str| site.json(&["sql", "site.db", query]);
    assert_eq!(site.json(&["audience", "site.db", "bebop"]), sql("SELECT * FROM recsys_audience('bebop', 10)"));
    let best = site.json(&["recommend", "site.db", "reader-07"])[0]["item"].as_str().unwrap().to_owned();
    assert_eq!(
        site.json(&["explain", "site.db", "reader-07", &best]),
        sql(&format!(
            "SELECT signal, because, (SELECT title FROM recsys_documents WHERE id = because) AS title, contribution
             FROM recsys_explain('reader-07', '{best}')"
        ))
    );
    site.fails(&["similar", "site.db", "bebop", "--repeats"], 1, "has no option \"repeats\"");
    for (flag, option) in
        [("--live", "live"), ("--approximate", "approximate"), ("--exact", "exact"), ("--vector=[1]", "vector")]
    {
        site.fails(&["audience", "site.db", "bebop", flag], 1, &format!("has no option {option:?}"));
    }
    site.fails(&["similar", "site.db", "nothing"], 4, "check the id");
    site.fails(&["search", "site.db", "zzzz"], 4, "none of those words");
    site.fails(&["similar", "site.db", "bebop", "--model", "other"], 1, "no model named \"other\"");
}

#[test]
fn titles_come_from_the_table_that_the_model_read() {
    let site = Site::demo();
    site.ok(&[
        "sql",
        "site.db",
        r#"CREATE TABLE "my ""posts" AS SELECT rowid AS n, upper(title) AS head, text FROM recsys_documents"#,
    ]);
    let documents = r#"documents={"table": "my \"posts", "id": "n", "title": "head"}"#;
    site.ok(&["train", "site.db", "-m", "own", "-s", documents, "-s", "ratings=null", "-s", "sessions=null"]);
    let summary = site.json(&["train", "site.db", "-m", "own", "--set", "algorithm=lsa"]);
    assert_eq!(
        (&summary["algorithm"], &summary["read"]["ratings"]),
        (&json!("lsa"), &json!(0)),
        "--set keeps the rest"
    );

    let nearest = &site.json(&["similar", "site.db", "2", "-m", "own"])[0];
    let head =
        &site.json(&["sql", "site.db", &format!(r#"SELECT head FROM "my ""posts" WHERE n = {}"#, nearest["item"])])[0];
    assert_eq!(nearest["title"], head["head"]);
    site.ok(&["report", "site.db", "-m", "own"]);
    assert!(fs::read_to_string(site.path("report.html")).unwrap().contains("DARK RYE BREAD"));
}

#[test]
fn behaviour_alone_gives_answers_and_a_report() {
    let site = Site::new();
    site.ok(&["import", "site.db", "sessions", concat!(env!("CARGO_MANIFEST_DIR"), "/sample/sessions.csv")]);
    site.fails(&["similar", "site.db", "bebop"], 1, "`recsys train` makes one");
    site.ok(&["train", "site.db"]);
    assert_eq!(site.json(&["similar", "site.db", "bebop"])[0]["title"], Value::Null);
    site.ok(&["report", "site.db"]);
    site.fails(&["export", "site.db", "words"], 4, "no word vectors");
}

#[test]
fn update_takes_in_a_new_document() {
    let site = Site::demo();
    site.write(
        "spelt.md",
        "# Spelt bread\n\nSpelt flour makes a soft dough. Let the loaf rise, and bake it in a hot oven.",
    );
    site.ok(&["import", "site.db", "documents", "spelt.md"]);
    site.fails(&["similar", "site.db", "spelt"], 4, "recsys update");
    site.ok(&["update", "site.db", "--item", "spelt"]);
    assert!(each(&site.json(&["similar", "site.db", "spelt", "-k", "2"]), "item").iter().any(|id| BREAD.contains(id)));
}

#[test]
fn live_reads_a_new_event_and_an_appended_update_reads_no_old_row() {
    let site = Site::demo();
    let best = |flags: &[&str]| site.json(&[&["recommend", "site.db", "reader-07"], flags].concat())[0]["item"].clone();
    let seen = best(&[]);
    let rate = format!(
        "INSERT INTO recsys_ratings (user, item, rating) VALUES ('reader-07', '{}', 5)",
        seen.as_str().unwrap()
    );
    site.ok(&[
        "sql",
        "site.db",
        &format!("{rate}; UPDATE recsys_documents SET text = 'Green tea.' WHERE id = 'rye-bread'"),
    ]);
    assert!(best(&[]) != seen && best(&["--live=false"]) == seen && best(&["--live"]) != seen);

    let knows_of_tea = || each(&site.json(&["search", "site.db", "green tea"]), "item").contains(&"rye-bread");
    site.ok(&["update", "site.db", "--appended"]);
    assert!(best(&["--live=false"]) != seen && !knows_of_tea());
    site.ok(&["update", "site.db"]);
    assert!(knows_of_tea());
}

#[test]
fn exact_corrects_no_spelling() {
    let site = Site::demo();
    assert!(BREAD.contains(&each(&site.json(&["search", "site.db", "focacia"]), "item")[0]));
    site.fails(&["search", "site.db", "focacia", "--exact"], 4, "none of those words");
}

#[test]
fn a_shops_own_table_needs_no_text_to_give_titles_and_attributes() {
    let site = Site::new();
    site.ok(&["sql", "site.db", "--", include_str!("../../sample/shop.sql")]);
    let documents =
        r#"documents={"table": "products", "id": "sku", "title": "name", "text": null, "attributes": ["brand"]}"#;
    site.ok(&["train", "site.db", "--set", documents, "--set", "epochs=1"]);
    let nearest = site.json(&["similar", "site.db", "blue-plain-mug", "--among", "red-plain-mug"]);
    assert_eq!(each(&nearest, "title"), ["Red plain mug"]);
    site.ok(&["report", "site.db", "--no-evaluate"]);
    let page = fs::read_to_string(site.path("report.html")).unwrap();
    assert!(page.contains("Red plain mug") && page.contains("Damson"));
}

#[test]
fn every_model_of_the_first_release_gets_a_report() {
    let site = Site::new();
    site.write("site.db", include_bytes!("../fixtures/format-1.db"));
    let models = site.json(&["sql", "site.db", "SELECT name FROM recsys_models"]);
    assert!(each(&models, "name").contains(&"item2vec"), "it has read words, and has no vectors for them");
    for model in each(&models, "name") {
        site.fails(&["report", "site.db", "--model", model, "--no-evaluate"], 0, "Wrote report.html");
    }
}

#[test]
fn the_report_refuses_sizes_past_its_limits() {
    let site = Site::demo();
    site.fails(&["report", "site.db", "--items", "50001"], 2, "1..=50000");
    site.fails(&["report", "site.db", "--points", "10001"], 2, "1..=10000");
    site.fails(&["report", "site.db", "--no-evaluate", "--items", "1"], 0, "holds 1 of the 80 items");
}

#[test]
fn evaluate_gives_a_line_to_each_system_and_sweeps() {
    let site = Site::demo();
    let table = site.ok(&["evaluate", "site.db"]);
    assert!(table.lines().next().unwrap().contains("rmse"), "{table}");
    assert_eq!(table.lines().filter(|line| line.starts_with("recsys ")).count(), 1, "{table}");
    let (_, out, notes) = site.run(&["evaluate", "site.db", "--intervals", "--csv"]);
    assert!(
        out.starts_with("system,options,measure,value,value_low,value_high,paired_difference,paired_low,paired_high\n"),
        "{out}"
    );
    let table = site.ok(&["evaluate", "site.db", "--intervals", "--set", "measures=[\"rmse\"]"]);
    assert!(table.lines().any(|line| line.starts_with("mean ") && line.contains("(recsys ")), "{table}");
    assert!(out.contains("\ntrending,") && !notes.contains("warning"), "{out}{notes}");
    let (_, _, notes) = site.run(&["evaluate", "site.db", "--set", "split=per_user"]);
    assert!(notes.contains("\"split\": \"time\" is truer"), "{notes}");
    let swept = site.json(&["evaluate", "site.db", "--set", "dimensions=8", "--sweep", "algorithm=lsa,pca"]);
    let ours = swept.as_array().unwrap().iter().filter(|row| row["system"] == "recsys" && row["measure"] == "rmse");
    assert_eq!(ours.count(), 2);
}
