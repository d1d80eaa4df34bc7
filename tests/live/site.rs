//! A generated site with every kind of input, the things that happen on it, and what it answers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use rand::RngExt;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, params};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{self, one, summary};
use crate::trials::{self, Random};

const TOPICS: u32 = 4;
pub const USERS: u32 = 60;
/// Later than anything that a new site holds.
pub const LATER: u32 = 10_000;
/// The signals that every update brings up to date.
pub const ADDITIVE: [&str; 7] = ["vectors", "words", "transitions", "popularity", "repeats", "trends", "attributes"];

pub fn text(item: u32, edition: u32) -> String {
    let mut random = trials::random(u64::from(item * 16 + edition));
    (0..20).map(|_| format!("t{}w{} ", (item + edition) % TOPICS, random.random_range(0..25))).collect()
}

pub fn put_document(db: &Connection, item: u32, edition: u32) {
    db.execute("INSERT OR REPLACE INTO recsys_documents VALUES (?, NULL, ?)", params![item, text(item, edition)])
        .unwrap();
}

/// An item of the user's topic, mostly.
pub fn liked(user: u32, items: u32, random: &mut Random) -> u32 {
    let topic = if random.random_bool(0.8) { user } else { random.random() } % TOPICS;
    random.random_range(0..items / TOPICS) * TOPICS + topic
}

pub fn click(db: &Connection, session: &str, item: u32, at: u32, user: Option<u32>) {
    db.execute("INSERT INTO recsys_sessions VALUES (?, ?, ?, ?)", params![session, item, at, user]).unwrap();
}

pub fn fill(db: &Connection, items: u32) {
    fill_with_visits(db, items, 400);
}

/// The visits span the same time however many they are, and the users grow with them.
pub fn fill_with_visits(db: &Connection, items: u32, visits: u32) {
    let mut random = trials::random(0);
    one::<String>(db, "SELECT recsys_init()");
    db.execute_batch("SAVEPOINT filling").unwrap();
    for item in 0..items {
        put_document(db, item, 0);
        db.execute("INSERT INTO recsys_attributes VALUES (?1, 'shelf', 'no' || (?1 % 8))", [item]).unwrap();
    }
    for visit in 0..visits {
        let (user, at) = (random.random_range(0..USERS * visits / 400), 8000 * visit / visits);
        for step in 0..4 {
            click(
                db,
                &format!("s{visit}"),
                liked(user, items, &mut random),
                at + step,
                (visit % 5 > 0).then_some(user),
            );
        }
        let item = liked(user, items, &mut random);
        let rating = random.random_range(1..3) + if item % TOPICS == user % TOPICS { 3 } else { 0 };
        db.execute("INSERT INTO recsys_ratings VALUES (?, ?, ?, ?)", [user, item, rating, at + 5]).unwrap();
        for (kind, item) in [("view", item), ("purchase", liked(user, items, &mut random))] {
            db.execute("INSERT INTO recsys_events VALUES (?, ?, ?, 1, ?, NULL)", params![user, item, kind, at + 9])
                .unwrap();
        }
    }
    db.execute_batch("RELEASE filling").unwrap();
}

pub fn training(more: Value) -> String {
    let mut options = json!({"dimensions": 8, "epochs": 3, "threads": 1, "progress": false, "signals": ADDITIVE});
    options.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    format!("SELECT recsys_train('{options}')")
}

pub fn trained(items: u32, more: Value) -> Connection {
    let db = common::open(":memory:");
    fill(&db, items);
    summary(&db, &training(more));
    db
}

/// A small site in memory.
pub fn small() -> Connection {
    static SITE: std::sync::OnceLock<std::sync::Mutex<Connection>> = std::sync::OnceLock::new();
    common::guides::copy_of(&SITE, || trained(120, json!({})))
}

/// One whose model is stored in steps.
pub fn large() -> Connection {
    static SITE: std::sync::OnceLock<std::sync::Mutex<Connection>> = std::sync::OnceLock::new();
    common::guides::copy_of(&SITE, || trained(1000, json!({})))
}

pub fn copy(db: &Connection) -> Connection {
    let mut copy = common::open(":memory:");
    rusqlite::backup::Backup::new(db, &mut copy).unwrap().step(-1).unwrap();
    copy
}

#[track_caller]
pub fn update(db: &Connection, options: Value) -> Value {
    summary(db, &format!("SELECT recsys_update('{options}')"))
}

pub fn items(db: &Connection, call: &str) -> Vec<u32> {
    common::column(db, &format!("SELECT CAST(item AS INTEGER) FROM recsys_{call}"))
}

/// For each question, each row's score by its id.
pub type Answers = BTreeMap<String, BTreeMap<String, f64>>;

pub fn answers(db: &Connection) -> Answers {
    let mut questions = vec!["item, score FROM recsys_trending()".to_owned()];
    for (user, item) in (0..USERS + 4).step_by(3).zip((0..).step_by(7)) {
        questions.extend([
            format!("item, score FROM recsys_recommend({user})"),
            format!("item, score FROM recsys_recommend({user}, NULL, '{{\"repeats\": true}}')"),
            format!("item, rating FROM recsys_predict({user})"),
            format!("user, score FROM recsys_similar_users({user})"),
            format!("item, score FROM recsys_next('[{user}, {item}]')"),
            format!("item, score FROM recsys_similar({item})"),
            format!("user, score FROM recsys_audience({item})"),
            format!("item, score FROM recsys_search('t{}w{}')", user % TOPICS, item % 25),
        ]);
    }
    let ask = |question: &str| {
        let mut rows = db.prepare(&format!("SELECT {question}")).unwrap();
        rows.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).unwrap().map(Result::unwrap).collect()
    };
    questions.into_iter().map(|question| (question.clone(), ask(&question))).collect()
}

#[track_caller]
pub fn assert_same(found: &Answers, expected: &Answers, context: &str) {
    for ((question, found), expected) in found.iter().zip(expected.values()) {
        assert!(found.keys().eq(expected.keys()), "{context}: {question} has other rows");
        for ((id, found), expected) in found.iter().zip(expected.values()) {
            assert!((found - expected).abs() < 1e-3, "{context}: {question}: {id} has {found} for {expected}");
        }
    }
}

/// Asserts what holds after any series of updates: each list has the same rows, and what is only counted has the same
/// scores. Gives each function's mean overlap of the top tens.
#[track_caller]
fn overlap(found: &Answers, expected: &Answers, context: &str) -> Vec<f64> {
    let mut shares = BTreeMap::<&str, Vec<f64>>::new();
    for ((question, found), expected) in found.iter().zip(expected.values()) {
        assert!(found.keys().eq(expected.keys()), "{context}: {question} has other rows");
        if question.contains("trending") || question.contains("search") {
            let moved = found.iter().find(|&(id, score)| (score - expected[id]).abs() >= 1e-3);
            assert_eq!(moved, None, "{context}: {question}");
        }
        let mut scores = Vec::from_iter(expected.values());
        scores.sort_by(|a, b| b.total_cmp(a));
        let mut top = Vec::from_iter(found);
        top.sort_by(|a, b| b.1.total_cmp(a.1));
        top.truncate(10);
        if !top.is_empty() {
            // An item that ties with the tenth is as good as the tenth.
            let common = top.iter().filter(|(id, _)| expected[*id] >= *scores[top.len() - 1]).count();
            shares.entry(question.split('(').next().unwrap()).or_default().push(common as f64 / top.len() as f64);
        }
    }
    let means =
        BTreeMap::from_iter(shares.iter().map(|(list, all)| (list, all.iter().sum::<f64>() / all.len() as f64)));
    println!("{context}: {means:.2?}");
    means.into_values().collect()
}

#[track_caller]
pub fn assert_near(found: &Answers, expected: &Answers, context: &str) {
    let shares = overlap(found, expected, context);
    let mean = shares.iter().sum::<f64>() / shares.len() as f64;
    assert!(mean >= 0.9 && shares.iter().all(|&share| share >= 0.85), "{context}: the top tens overlap by {shares:?}");
}

/// Asserts that a full update finds nothing left to do.
#[track_caller]
pub fn assert_current(db: &Connection, context: &str) {
    assert_eq!(one::<String>(db, "SELECT recsys_check()"), "ok", "{context}");
    let (before, done) = (answers(db), update(db, json!({})));
    let nothing = json!([{"added": 0, "changed": 0, "deleted": 0}, {"changed": 0}]);
    assert_eq!(json!([done["documents"], done["users"]]), nothing, "{context}");
    assert_near(&before, &answers(db), context);
}

/// A file in WAL mode, in a folder that is deleted with it.
pub struct File {
    pub path: PathBuf,
    _folder: TempDir,
}

impl File {
    pub fn of(db: &Connection) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = Self { path: folder.path().join("site.db"), _folder: folder };
        db.execute("VACUUM INTO ?1", [file.path.to_str()]).unwrap();
        assert_eq!(one::<String>(&file.open(), "PRAGMA journal_mode = WAL"), "wal");
        file
    }

    pub fn open(&self) -> Connection {
        open(&self.path)
    }
}

pub fn open(path: impl AsRef<std::path::Path>) -> Connection {
    let db = common::open(path);
    db.busy_timeout(Duration::from_secs(60)).unwrap();
    db.execute_batch("PRAGMA synchronous = OFF").unwrap();
    db
}

/// Calls `strike` each time that the connection is about to take the write lock, with the count of earlier times.
pub fn before_each_write(db: &Connection, mut strike: impl FnMut(u32) + Send + 'static) {
    let mut count = 0..;
    let notice = move |context: AuthContext| {
        if let AuthAction::Insert { table_name: "recsys_writes" } = context.action {
            strike(count.next().unwrap());
        }
        Authorization::Allow
    };
    db.authorizer(Some(notice)).unwrap();
}
