//! Seeded damage to the generated shop and news site, as real logs have it. Their lists must stay much the same.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rusqlite::Connection;
use rusqlite::backup::Backup;
use rusqlite::functions::FunctionFlags;
use serde_json::json;

use crate::common::guides::{news, shop, train};
use crate::common::{column, open, summary};
use crate::ids;

/// Each is SQL on the inputs. `clean` is the log without damage, where each row has a `roll` from 0 to 999. `people`
/// and `things` are its users and items, each in a random order `n`; and `site` has its first time, its last, and its
/// kind. Lists are compared for the people from 100 on, so that what the others do is no part of their own history.
const DAMAGES: [(&str, &str); 13] = [
    (
        "dislikes",
        "INSERT INTO recsys_events SELECT user, item, iif(things.n % 2, 'hide', 'Thumbs Down'), NULL, last - people.n * 60, NULL
         FROM people, things, site WHERE people.n < 40 AND things.n < 4",
    ),
    (
        "impressions",
        "INSERT INTO recsys_events SELECT user, things.item, iif(roll % 2, 'impression', 'view_item_list'), NULL, at - 5, session
         FROM clean JOIN things ON n = roll % 12",
    ),
    (
        "refunds",
        "INSERT INTO recsys_events SELECT user, item, value, 1, last - people.n * 600 - 300 + key * 60, NULL
         FROM people, things, site, json_each('[\"Order Completed\", \"orderRefunded\"]') WHERE people.n < 40 AND things.n IN (4, 5)",
    ),
    (
        "tidied carts",
        "INSERT INTO recsys_events SELECT user, item, value, NULL, min(last, at + 86400 * 9) - 9 + key, NULL
         FROM clean, site, json_each('[\"add_to_cart\", \"remove_from_cart\"]') WHERE roll < 100",
    ),
    (
        "brief plays",
        "INSERT INTO recsys_events SELECT user, item, kind, 0.02 * (SELECT avg(amount) FROM clean), last - people.n * 900, NULL
         FROM people, things, site WHERE people.n < 60 AND things.n = 6 AND kind = 'view'",
    ),
    (
        "guests",
        "UPDATE recsys_events SET user = iif(rowid % 2, 0, 'guest') WHERE user IS NULL",
    ),
    (
        "reloads",
        "INSERT INTO recsys_events SELECT user, things.item, clean.kind, amount, last - id * 70, NULL
         FROM (SELECT id, kind, amount FROM clean LIMIT 100) clean, people, things, site WHERE people.n = 0 AND things.n = 7",
    ),
    (
        "two pages in turn",
        "INSERT INTO recsys_events SELECT user, things.item, clean.kind, amount, last - id * 20, NULL
         FROM (SELECT id, kind, amount FROM clean LIMIT 400) clean, people, things, site WHERE people.n = 1 AND things.n = 8 + id % 2",
    ),
    (
        "a clock ahead",
        "INSERT INTO recsys_events SELECT user, item, kind, NULL, last + 86400 * 30 + things.n, NULL
         FROM people, things, site WHERE people.n = 2 AND things.n IN (10, 11)",
    ),
    (
        "a clock at zero",
        "UPDATE recsys_events SET at = rowid WHERE user = (SELECT user FROM people WHERE n = 3)",
    ),
    (
        "one time for the oldest half",
        "UPDATE recsys_events SET at = (SELECT (first + last) / 2 FROM site) WHERE at BETWEEN 1e9 AND (SELECT (first + last) / 2 FROM site)",
    ),
    (
        "milliseconds",
        "UPDATE recsys_events SET at = at * 1000 WHERE user IN (SELECT user FROM people WHERE n % 4 = 0)",
    ),
    (
        "microseconds",
        "UPDATE recsys_events SET at = at * 1000000 WHERE at < 1e10 AND rowid IN (SELECT id FROM clean WHERE roll % 10 = 3)",
    ),
];

/// A site where some people are not logged in, with the tables that the damages read.
fn with_dice(db: Connection, seed: u64) -> Connection {
    let random = std::sync::Mutex::new(Xoshiro256PlusPlus::seed_from_u64(seed));
    db.create_scalar_function("roll", 0, FunctionFlags::SQLITE_UTF8, move |_| {
        Ok(random.lock().unwrap().random_range(0..1000))
    })
    .unwrap();
    db.execute_batch(
        "UPDATE recsys_events SET at = unixepoch(at) WHERE typeof(at) = 'text';
         UPDATE recsys_events SET user = NULL, session = ifnull(session, user || date(at, 'unixepoch')) WHERE user LIKE '%7' OR user LIKE '%3';
         CREATE TABLE clean AS SELECT rowid id, *, roll() roll FROM recsys_events;
         CREATE TABLE people AS SELECT user, row_number() OVER (ORDER BY sum(roll) % 1000, user) - 1 n FROM clean
         WHERE user NOTNULL GROUP BY user;
         CREATE TABLE things AS SELECT item, row_number() OVER (ORDER BY sum(roll) % 1000, item) - 1 n FROM clean GROUP BY item;
         CREATE TABLE site AS SELECT min(at) first, max(at) last, kind FROM clean",
    )
    .unwrap();
    db
}

fn copy(db: &Connection) -> Connection {
    let mut copy = open(":memory:");
    Backup::new(db, &mut copy).unwrap().step(-1).unwrap();
    copy
}

/// The trending top ten, and then those of the people who are compared.
fn top_tens(db: &Connection) -> Vec<Vec<String>> {
    let people = column::<String>(db, "SELECT user FROM people WHERE n BETWEEN 100 AND 149 ORDER BY n");
    let personal = people.iter().map(|user| ids(db, &format!("recsys_recommend('{user}', 10)")));
    [ids(db, "recsys_trending(10)")].into_iter().chain(personal).collect()
}

fn share_kept(before: &[Vec<String>], after: &[Vec<String>]) -> f64 {
    let kept =
        before.iter().zip(after).map(|(before, after)| before.iter().filter(|item| after.contains(item)).count());
    kept.sum::<usize>() as f64 / (10 * before.len()) as f64
}

/// Damages copies of a site in each way and in all at once, and lets `write` take that into the model.
fn lists_withstand_damage(site: &Connection, write: impl Fn(&Connection)) {
    let lists = |damages: &[(&str, &str)]| {
        let db = copy(site);
        damages.iter().for_each(|(name, sql)| db.execute_batch(sql).unwrap_or_else(|error| panic!("{name}: {error}")));
        write(&db);
        top_tens(&db)
    };
    let clean = lists(&[]);
    let alone = DAMAGES.chunks(1).map(|damage| (damage[0].0, damage));
    let kept = alone.chain([("all together", &DAMAGES[..])]).map(|(name, damages)| {
        let damaged = lists(damages);
        (name, share_kept(&clean[..1], &damaged[..1]), share_kept(&clean[1..], &damaged[1..]))
    });
    let kept = Vec::from_iter(kept);
    let table = kept.iter().map(|(name, trending, personal)| format!("{name}: {trending:.2} {personal:.2}\n"));
    let table = String::from_iter(table);
    println!("{table}");
    for shares in [Vec::from_iter(kept.iter().map(|kept| kept.1)), Vec::from_iter(kept.iter().map(|kept| kept.2))] {
        let mean = shares.iter().sum::<f64>() / shares.len() as f64;
        // Many of the generated items all but tie, so a single figure is noisy. A list that is spoilt keeps far less.
        assert!(mean >= 0.8 && shares.iter().all(|&share| share >= 0.6), "trending and personal:\n{table}");
    }
}

fn seed(own: u64) -> u64 {
    own + std::env::var("SEED").map_or(0, |seed| seed.parse().unwrap())
}

fn at_training(site: Connection, own: u64) {
    lists_withstand_damage(&with_dice(site, seed(own)), |db| drop(train(db, json!({}))));
}

/// The training has seen the clean log without its last twentieth.
fn in_an_update(site: Connection, own: u64) {
    let site = with_dice(site, seed(own));
    site.execute("DELETE FROM recsys_events WHERE at > (SELECT last - (last - first) / 20 FROM site)", []).unwrap();
    train(&site, json!({}));
    site.execute_batch(
        "INSERT OR IGNORE INTO recsys_events(rowid, user, item, kind, amount, at, session)
         SELECT id, user, item, kind, amount, at, session FROM clean",
    )
    .unwrap();
    lists_withstand_damage(&site, |db| drop(summary(db, "SELECT recsys_update()")));
}

#[test]
fn the_shops_lists_withstand_damage_at_training() {
    at_training(shop(), 1);
}

#[test]
fn the_news_sites_lists_withstand_damage_at_training() {
    at_training(news(), 2);
}

#[test]
fn the_shops_lists_withstand_damage_in_an_update() {
    in_an_update(shop(), 3);
}

#[test]
fn the_news_sites_lists_withstand_damage_in_an_update() {
    in_an_update(news(), 4);
}
