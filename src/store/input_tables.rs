//! The input tables that we create: telling them from a user's own of the same name, and indexing them.

use rusqlite::Connection;

use crate::error::Result;

pub struct OurTable {
    pub name: &'static str,
    pub columns: &'static [&'static str],
    /// The columns by which a few rows are looked up.
    keys: &'static [&'static str],
}

pub const RATINGS: OurTable =
    OurTable { name: "recsys_ratings", columns: &["user", "item", "rating", "at"], keys: &["user"] };
pub const SESSIONS: OurTable =
    OurTable { name: "recsys_sessions", columns: &["session", "item", "at", "user"], keys: &["user", "session"] };
pub const EVENTS: OurTable = OurTable {
    name: "recsys_events",
    columns: &["user", "item", "kind", "amount", "at", "session"],
    keys: &["user", "session"],
};
pub const ATTRIBUTES: OurTable =
    OurTable { name: "recsys_attributes", columns: &["item", "name", "value"], keys: &["item"] };
pub const EXPOSURES: OurTable =
    OurTable { name: "recsys_exposures", columns: &["experiment", "user", "arm", "at"], keys: &["user"] };

/// Those whose names came after format 1, and so may be absent, or a user's own.
pub const NEWER: [OurTable; 3] = [EVENTS, ATTRIBUTES, EXPOSURES];

impl OurTable {
    /// Whether the database has an ordinary table of this name that starts with our columns. It may lack one
    /// because it is in format 1, or hold a table or view that the user made before the name was ours.
    pub fn is_ours(&self, db: &Connection) -> Result<bool> {
        let ordinary =
            "SELECT 1 FROM main.sqlite_schema WHERE name = ?1 COLLATE NOCASE AND type = 'table' AND rootpage > 0";
        if !db.prepare(ordinary)?.exists([self.name])? {
            return Ok(false);
        }
        let all = db.prepare(&format!("SELECT * FROM main.{}", self.name))?;
        let found = all.column_names();
        Ok(found.len() >= self.columns.len() && found.iter().zip(self.columns).all(|(a, b)| a.eq_ignore_ascii_case(b)))
    }

    /// Whether someone has given it more columns, or a trigger.
    pub fn is_customised(&self, db: &Connection) -> Result<bool> {
        let has_trigger = |schema| {
            let select =
                format!("SELECT 1 FROM {schema}.sqlite_schema WHERE type = 'trigger' AND lower(tbl_name) = ?1");
            db.prepare(&select)?.exists([self.name])
        };
        let columns = db.prepare(&format!("SELECT * FROM main.{}", self.name))?.column_count();
        Ok(columns != self.columns.len() || has_trigger("main")? || has_trigger("temp")?)
    }

    /// Where the host forbids PRAGMAs, only an index of our own name is seen.
    fn is_indexed(&self, db: &Connection, key: &str) -> Result<bool> {
        let exists = |sql| db.prepare(sql)?.exists([self.name, key]);
        Ok(exists("SELECT 1 FROM main.sqlite_schema WHERE type = 'index' AND name = ?1 || '_by_' || ?2")?
            || super::host::if_allowed(exists(include_str!("../../sql/find_index.sql")))? == Some(true))
    }
}

/// The keys of our tables that have no index under any name, each after its table.
pub fn unindexed(db: &Connection) -> Result<Vec<[&'static str; 2]>> {
    let mut missing = Vec::new();
    for table in [RATINGS, SESSIONS].into_iter().chain(NEWER) {
        for key in if table.is_ours(db)? { table.keys } else { &[] } {
            missing.extend((!table.is_indexed(db, key)?).then_some([table.name, key]));
        }
    }
    Ok(missing)
}

/// Creates the indexes that are missing. Ask [`can_index`] first.
pub fn index(db: &Connection) -> Result<()> {
    unindexed(db)?.into_iter().try_for_each(|[name, key]| {
        Ok(db.execute_batch(&format!("CREATE INDEX IF NOT EXISTS main.{name}_by_{key} ON {name} ({key})"))?)
    })
}

/// False while a statement of the caller's is writing. It would not know of a new index, and leave rows out of it.
pub fn can_index(db: &Connection) -> bool {
    super::host::running_statements(db).iter().all(|(_, writes)| !writes)
}
