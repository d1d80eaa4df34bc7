//! Everything that a site does, side by side, in threads and in processes. `RECSYS_SOAK_SECONDS` makes it long.

use std::time::{Duration, Instant};

use rand::RngExt;
use rusqlite::Connection;
use serde_json::json;

use crate::common::{one, summary};
use crate::site::{self, File, LATER, USERS, click, items, liked, update};
use crate::trials::{self, Random};

const TEST: &str = "soak::no_call_fails_and_the_lists_end_near_those_of_a_full_update";

/// What one connection does once, and the milliseconds that it rests afterwards.
type Role = (fn(&Connection, &mut Random, u32), u64);

const ROLES: [Role; 8] = [
    (read, 10),
    (read_live, 10),
    (click_and_name, 20),
    (append, 40),
    (edit_a_document, 60),
    (|db, _, _| _ = update(db, json!({})), 700),
    (|db, random, _| _ = summary(db, &format!("SELECT recsys_forget({})", random.random_range(0..USERS))), 500),
    (|db, random, _| _ = summary(db, &site::training(json!({"seed": random.random_range(0..99)}))), 500),
];

fn read(db: &Connection, random: &mut Random, _: u32) {
    let (user, item) = (random.random_range(0..USERS), random.random_range(100..1000));
    for call in [format!("recommend({user}, 10)"), format!("similar({item}, 10)"), format!("next('[{item}]', 10)")] {
        assert_eq!(items(db, &call).len(), 10, "{call}");
    }
}

/// Its users are its own, so that nobody forgets them in between.
fn read_live(db: &Connection, random: &mut Random, at: u32) {
    let list = |user: u32| items(db, &format!("recommend({user}, 5, '{{\"live\": true}}')"));
    let user = random.random_range(200..300);
    let first = list(user)[0];
    click(db, &format!("live{user}"), first, at, Some(user));
    assert!(!list(user).contains(&first));
    db.execute("DELETE FROM recsys_sessions WHERE user = ? AND at < ?", [user, at - 200]).unwrap();
    update(db, json!({"users": [user]}));
}

fn click_and_name(db: &Connection, random: &mut Random, at: u32) {
    let user = random.random_range(0..USERS);
    click(db, &format!("{user} at {}", at / 100), liked(user, 1000, random), at, Some(user));
    db.execute("INSERT INTO recsys_ratings VALUES (?, ?, 4, ?)", [user, liked(user, 1000, random), at]).unwrap();
    update(db, json!({"users": [user]}));
}

fn append(db: &Connection, random: &mut Random, at: u32) {
    let (visit, user) = (format!("visit {}", random.random::<u32>()), random.random_range(0..USERS));
    for user in [None, Some(user)] {
        click(db, &visit, random.random_range(0..1000), at, user);
        update(db, json!({"appended": true}));
    }
}

fn edit_a_document(db: &Connection, random: &mut Random, _: u32) {
    let item = random.random_range(0..100);
    match random.random_range(0..3) {
        0 => _ = db.execute("DELETE FROM recsys_documents WHERE id = ?", [item]).unwrap(),
        edition => site::put_document(db, item, edition),
    }
    update(db, json!({"items": [item]}));
}

fn megabytes() -> Option<u32> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse::<u32>().ok())?
            / 1024,
    )
}

/// Plays every role, each in a thread. Gives how often each was played.
fn play(path: &str, process: u64) -> [u32; 8] {
    let seconds = std::env::var("RECSYS_SOAK_SECONDS").map_or(5, |seconds| seconds.parse().unwrap());
    let (start, length) = (Instant::now(), Duration::from_secs(seconds));
    std::thread::scope(|scope| {
        let mut cases = 8 * process..;
        let threads = ROLES.map(|(act, rest)| {
            let (db, mut random) = (site::open(path), trials::random(cases.next().unwrap()));
            scope.spawn(move || {
                let mut rounds = 0;
                while rounds < 2 || start.elapsed() < length {
                    act(&db, &mut random, LATER + start.elapsed().as_millis() as u32 / 100);
                    std::thread::sleep(Duration::from_millis(random.random_range(0..2 * rest)));
                    rounds += 1;
                }
                rounds
            })
        });
        for minute in 1..=seconds / 60 {
            std::thread::sleep(Duration::from_secs(60));
            println!("process {process}, minute {minute}: {} MB", megabytes().unwrap_or(0));
        }
        threads.map(|thread| thread.join().unwrap())
    })
}

#[test]
fn no_call_fails_and_the_lists_end_near_those_of_a_full_update() {
    if let Some(path) = trials::errand() {
        return println!("rounds in the second process: {:?}", play(&path, 1));
    }
    let file = File::of(&site::large());
    let path = file.path.to_str().unwrap();
    let mut child = trials::child(TEST, path).spawn().unwrap();
    println!("rounds: {:?}", play(path, 0));
    assert!(child.wait().unwrap().success());
    let db = file.open();
    assert_eq!(one::<String>(&db, "PRAGMA integrity_check"), "ok");
    site::assert_current(&db, "after the soak");
}
