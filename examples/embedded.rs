//! The recommender compiled into a Rust program, with no library to load: `cargo run --example embedded`.

use sqlite_recsys::rusqlite::{Connection, Result};

fn main() -> Result<()> {
    let db = Connection::open_in_memory()?;
    sqlite_recsys::register(&db)?;
    db.execute_batch(
        "CREATE TABLE posts (id INTEGER PRIMARY KEY, title TEXT, text TEXT);
         INSERT INTO posts (title, text) VALUES
             ('Sourdough', 'Knead flour and water into dough, and bake the loaf in a hot oven.'),
             ('Saturn', 'A telescope shows the rings of the planet on a clear night.'),
             ('Punctures', 'Take the wheel off the bike, and patch the tube inside the tyre.'),
             ('Rye bread', 'Rye flour makes a sticky dough; bake the loaf slowly in the oven.'),
             ('Jupiter', 'Each night a telescope shows four moons beside the planet.'),
             ('New tyres', 'Fit the tyre and tube to the wheel before you ride the bike.');",
    )?;
    db.query_row("SELECT recsys_train(?1)", [r#"{"documents": "posts"}"#], |_| Ok(()))?;

    let mut related =
        db.prepare("SELECT a.title, b.title FROM posts a, recsys_similar(a.id, 1) s JOIN posts b ON b.id = s.item")?;
    for pair in related.query_map([], |row| <(String, String)>::try_from(row))? {
        let (post, nearest) = pair?;
        println!("{post} -> {nearest}");
    }
    Ok(())
}
