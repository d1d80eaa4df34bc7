//! `recsys experiment`, and experiments in the report.

use std::fs;

use crate::{Site, each};

/// A fifth of the control buys, and two fifths of the test.
const EXPERIMENT: &str = "
    CREATE TEMP TABLE people AS WITH RECURSIVE n(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n WHERE id < 2999)
    SELECT id, iif(id % 3, 'control', '<new>') AS arm FROM n;
    INSERT INTO recsys_exposures SELECT 'box', id, arm, '2024-03-01' FROM people;
    INSERT INTO recsys_events SELECT id, 'oolong', 'purchase', 2, '2024-03-02', NULL FROM people WHERE id % 5 <= (arm <> 'control');
    INSERT INTO recsys_attributes VALUES ('oolong', 'price', 5)";

#[test]
fn an_experiment_is_told_in_plain_words() {
    let site = Site::demo();
    site.ok(&["sql", "site.db", EXPERIMENT]);
    site.fails(&["experiment", "site.db", "box"], 1, "plainly wrong");
    site.fails(&["experiment", "site.db", "box", "--arms", "control"], 2, "ARM=SHARE");
    let design = ["--arms", "control=2,<new>=1", "--value", "price"];
    let command = [&["experiment", "site.db", "box"], &design[..]].concat();
    let (told, sentences) = (
        site.ok(&command),
        ["box has 2000 users in control, 1000 users in", "40.00% against 20.00%", "4.000 against 2.000", "+100.0%"],
    );
    assert!(told.contains("Revenue for each user: <new> is better than control"), "{told}");
    assert_eq!(each(&site.json(&command), "measure").len(), 6);

    let report = ["report", "site.db", "--no-evaluate"];
    site.fails(&report, 0, "box has no result: the sizes");
    site.ok(&[&report[..], &design].concat());
    let page = fs::read_to_string(site.path("report.html")).unwrap();
    assert!(
        sentences.iter().all(|part| told.contains(part) && page.contains(part)) && !page.contains("<new>"),
        "{told}"
    );
}
