//! Each ranked table against the same rows in a plain table, in queries of many shapes.

use rand::RngExt;
use rusqlite::Connection;

use crate::site::{self, rows, run};
use crate::trials::{self, Random, pick};

/// The table, its first argument, what it lists, and values for that argument.
struct Ranked(&'static str, &'static str, &'static str, [&'static str; 3]);

const ITEMS: [&str; 3] = ["'d1'", "'d2'", "'absent'"];
const USERS: [&str; 3] = ["'u1'", "'u2'", "'nobody'"];
const TEXTS: [&str; 3] = ["'moon'", "'rye - soil'", "'unheard'"];
const TABLES: &[Ranked] = &[
    Ranked("recsys_similar", "for_item", "item", ITEMS),
    Ranked("recsys_keywords", "for_item", "word", ITEMS),
    Ranked("recsys_classify", "for_item", "label", ITEMS),
    Ranked("recsys_search", "for_query", "item", TEXTS),
    Ranked("recsys_related_words", "for_query", "word", TEXTS),
    Ranked("recsys_next", "for_query", "item", [r#"'["d1"]'"#, r#"'["d0", "d3"]'"#, "'[]'"]),
    Ranked("recsys_recommend", "for_user", "item", USERS),
    Ranked("recsys_similar_users", "for_user", "user", USERS),
];

/// `{one}` is the table for a constant. `{each}` is the table for `o.x`, if `{bound}` holds. `{bare}` has no
/// argument until `{is}` gives it one. `{f}` and `{g}` are filters. Without ORDER BY, the order is free.
const SHAPES: &[&str] = &[
    "SELECT s.rank, s.{id} FROM {one} WHERE {f} ORDER BY {order} LIMIT {n} OFFSET {m}",
    "SELECT s.rank, s.{id} FROM {one} WHERE {f} OR {g} ORDER BY {order}",
    "SELECT s.score FROM {one} WHERE {f} ORDER BY s.score DESC LIMIT {n}",
    "SELECT DISTINCT s.score FROM {one} WHERE {f}",
    "SELECT s.score, count(*), min(s.rank) FROM {one} GROUP BY s.score ORDER BY s.score DESC",
    "SELECT max(s.score), min(s.rank), count(*) FROM {one} WHERE {f}",
    "SELECT min(s.rank) FROM {one} WHERE {f}",
    "SELECT max(s.score) FROM {one} WHERE {f}",
    "SELECT o.x, s.rank, s.{id} FROM {outer} o, {each} WHERE {bound} AND {f}",
    "SELECT o.x, s.rank FROM {each}, {outer} o WHERE {bound} AND ({f} OR {g})",
    "SELECT o.x, s.rank FROM {outer} o, {each} WHERE {bound} AND s.rank <= o.n ORDER BY s.rank, o.rowid LIMIT {n} OFFSET {m}",
    "SELECT o.x, s.rank, s.{id} FROM {outer} o LEFT JOIN {each} ON {bound} AND {f}",
    "SELECT o.x, s.rank FROM {outer} o LEFT JOIN {each} ON {bound} WHERE s.rank IS NULL OR {f}",
    "SELECT o.x, s.{id} FROM {outer} o LEFT JOIN {each} ON {bound} AND s.rank = o.n",
    "SELECT d.id, s.rank FROM {one} JOIN recsys_documents d ON d.id = s.{id} WHERE {f} ORDER BY {order} LIMIT {n}",
    "SELECT d.id, s.rank FROM recsys_documents d LEFT JOIN {one} ON d.id = s.{id} AND {f}",
    "SELECT o.x, s.rank FROM {one} LEFT JOIN {outer} o ON o.n = s.rank WHERE {f}",
    "SELECT o.x, s.rank FROM {outer} o RIGHT JOIN {one} ON o.n = s.rank",
    "SELECT o.x, s.rank FROM {outer} o FULL JOIN {one} ON o.n = s.rank AND {f}",
    "SELECT o.x, s.rank FROM {one} RIGHT JOIN {outer} o ON o.n = s.rank",
    "SELECT s.{for}, s.rank FROM {bare} WHERE {is} IN ({a}, {b}, NULL) AND {f} ORDER BY s.rank, s.{for}",
    "SELECT s.rank FROM {bare} WHERE {is} IN (SELECT x FROM {outer}) AND {f} ORDER BY s.rank LIMIT {n}",
    "SELECT s.{for}, s.rank FROM {bare} WHERE ({is} = {a} AND {f}) OR ({is} = {b} AND {g})",
    "SELECT s.{for}, s.rank FROM {bare} WHERE {is} = {a} AND {is} = {b}",
    "SELECT s.rank FROM {bare} WHERE {is} IS {a} AND {f}",
    "SELECT id FROM recsys_documents WHERE id NOT IN (SELECT s.{id} FROM {one} WHERE {f})",
    "SELECT o.x, (SELECT s.{id} FROM {each} WHERE {bound} AND {f} ORDER BY {order} LIMIT 1 OFFSET {m}) FROM {outer} o",
    "SELECT o.x FROM {outer} o WHERE EXISTS (SELECT 1 FROM {each} WHERE {bound} AND {f})",
    "WITH c AS (SELECT s.rank, s.{id} FROM {one} WHERE {f}) SELECT a.{id}, b.{id} FROM c a JOIN c b ON b.rank = a.rank + 1",
    "WITH RECURSIVE o(x, n) AS (SELECT {a}, 0 UNION ALL SELECT s.{id}, n + 1 FROM o, {each} WHERE {bound} AND s.rank <= 2 AND n < {depth})
     SELECT * FROM o",
    "SELECT o.x, s.rank, row_number() OVER w, lag(s.{id}) OVER w FROM {outer} o, {each} WHERE {bound} AND {f}
     WINDOW w AS (PARTITION BY o.rowid ORDER BY {order})",
    "SELECT s.rank, count(*) OVER (ORDER BY s.score DESC) FROM {one} WHERE {f}",
    "SELECT s.rank FROM {one} WHERE {f} UNION ALL SELECT s.rank FROM {one} WHERE {g} ORDER BY 1 LIMIT {n} OFFSET {m}",
];

const FILTERS: &[&str] = &[
    "1",
    "s.rank <= 3",
    "s.rank < 2.5",
    "s.rank = 2",
    "s.rank = '2'",
    "s.rank <= '4'",
    "s.rank < 'x'",
    "s.rank <= NULL",
    "s.rank > 2",
    "s.rank <= -1",
    "s.rank < 1e30",
    "4 >= s.rank",
    "s.rank IN (1, 3, 12)",
    "s.rank BETWEEN 2 AND 11",
    "s.rank % 2 = 0",
    "s.score > 0.3",
    "s.{id} > 'd2'",
    "s.{id} IN ('d4', 'u4', 'star', 'sky')",
    "s.{id} IS NOT NULL",
    "(s.rank, 1) < (3, 2)",
    "s.model IS NULL",
];

const ORDERS: &[&str] = &[
    "s.rank",
    "s.rank DESC",
    "s.score DESC, s.rank",
    "s.score DESC, s.{id}",
    "s.score DESC, s.{id} DESC",
    "s.score, s.rank",
    "s.{id}",
];

/// Twin documents make scores tie.
fn prepared() -> Connection {
    let db = site::trained("");
    run(
        &db,
        "INSERT INTO recsys_documents SELECT 'twin' || rowid, 'moon', 'moon star' FROM recsys_documents LIMIT 4;
              SELECT recsys_update(); CREATE TABLE nothing_at_all (x, n)",
    );
    for Ranked(table, argument, id, [a, b, c]) in TABLES {
        let more = if *table == "recsys_similar" { "UNION SELECT id FROM recsys_documents" } else { "" };
        run(&db, &format!(
            "CREATE TABLE outer_{table} (x, n);
             INSERT INTO outer_{table} VALUES ({a}, 2), ({a}, 12), ({b}, 1), (NULL, 3), ({c}, 2), ({a}, NULL);
             CREATE TABLE plain_{table} (rank INTEGER, {id}, score REAL, {argument}, model);
             INSERT INTO plain_{table} SELECT rank, {id}, score, x, NULL FROM (SELECT DISTINCT x FROM outer_{table} {more}), {table}(x)"
        ));
    }
    db
}

/// The same query on the ranked table and on the plain one.
fn pair(random: &mut Random, shape: &str) -> [String; 2] {
    let Ranked(table, argument, id, values) = &TABLES[random.random_range(0..TABLES.len())];
    let (a, b, k) =
        (pick(random, values), pick(random, values), pick(random, &[None, Some(0), Some(3), Some(11), Some(99)]));
    let outer = if random.random_bool(0.15) { "nothing_at_all".into() } else { format!("outer_{table}") };
    let mut sql = shape.to_owned();
    for (name, value) in [
        ("{f}", pick(random, FILTERS)),
        ("{g}", pick(random, FILTERS)),
        ("{order}", pick(random, ORDERS)),
        ("{n}", pick(random, &["0", "1", "4", "15", "-1"])),
        ("{m}", pick(random, &["0", "1", "10"])),
        ("{depth}", if *table == "recsys_similar" { "3" } else { "1" }),
        ("{outer}", &outer),
        ("{id}", id),
        ("{for}", argument),
        ("{a}", a),
        ("{b}", b),
    ] {
        sql = sql.replace(name, value);
    }
    let [passed, set, kept] =
        k.map_or(Default::default(), |k| [format!(", {k}"), format!("s.k = {k} AND "), format!("s.rank <= {k} AND ")]);
    let (each, bound) = if random.random_bool(0.5) {
        (format!("{table}(o.x{passed}) s"), "1".into())
    } else {
        (format!("{table} s"), format!("{set}s.{argument} = o.x"))
    };
    let ranked = [format!("{table}({a}{passed}) s"), each, bound, format!("{table} s"), format!("{set}s.{argument}")];
    let plain = [
        format!("(SELECT * FROM plain_{table} s WHERE {kept}{argument} = {a}) s"),
        format!("plain_{table} s"),
        format!("{kept}s.{argument} = o.x"),
        format!("plain_{table} s"),
        format!("{kept}s.{argument}"),
    ];
    let names = ["{one}", "{each}", "{bound}", "{bare}", "{is}"];
    [ranked, plain].map(|parts| names.iter().zip(parts).fold(sql.clone(), |sql, (name, part)| sql.replace(name, &part)))
}

#[test]
fn ranked_tables_behave_as_plain_ones() {
    let (db, mut faults, mut with_rows) = (prepared(), std::collections::BTreeMap::new(), 0);
    trials::cases("query shapes", 3000, |random| {
        let shape = pick(random, SHAPES);
        let queries = pair(random, shape);
        let [found, expected] = queries.each_ref().map(|sql| {
            let mut rows: Vec<String> = rows(&db, sql)?.iter().map(|row| format!("{row:?}")).collect();
            if !shape.rsplit(')').next().unwrap().contains("ORDER BY") {
                rows.sort();
            }
            Ok::<_, String>(rows)
        });
        with_rows += usize::from(!expected.as_ref().expect(&queries[1]).is_empty());
        if found != expected {
            faults.entry(shape).or_insert(format!("{}\n  gives {found:?}\n  and not {expected:?}\n", queries[0]));
        }
    });
    assert!(faults.is_empty(), "{}", faults.into_values().collect::<String>());
    assert!(with_rows > 1000);
}

#[test]
fn predictions_behave_as_a_plain_table() {
    let db = prepared();
    run(
        &db,
        "CREATE TABLE plain AS SELECT x AS for_user, p.* FROM (SELECT DISTINCT x FROM outer_recsys_recommend), recsys_predict(x) p",
    );
    for shape in [
        "SELECT item FROM {t} WHERE for_user = 'u1' ORDER BY rating DESC, item LIMIT 9 OFFSET 2",
        "SELECT item FROM {t} WHERE for_user = 'u1' ORDER BY rating, item DESC",
        "SELECT for_user, item FROM {t} WHERE (for_user = 'u1' AND rating > 3) OR (for_user = 'u2' AND rating < 3) ORDER BY 1, 2",
        "SELECT rating FROM {t} WHERE for_user IN ('u1', 'u2') ORDER BY rating DESC",
        "SELECT x, rating FROM outer_recsys_recommend LEFT JOIN {t} ON for_user = x AND item = 'd3' ORDER BY 1, 2",
    ] {
        let [found, expected] =
            ["recsys_predict", "plain"].map(|table| rows(&db, &shape.replace("{t}", table)).unwrap());
        assert!(found == expected && !found.is_empty(), "{shape}");
    }
}
