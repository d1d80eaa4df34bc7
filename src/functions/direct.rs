//! Keeps what is stored in a schema from calling a writer.
//!
//! `SQLITE_DIRECTONLY` is enough for views and triggers. But SQLite overlooks a call in a CHECK constraint, as 3.40
//! does, or in any part of a table or index that it parsed before we were loaded.
//! A function cannot see who calls it, so a writer that a table or index names runs only where no table is in use.

use rusqlite::Connection;

use super::sql_tokens::{Token, tokens};
use crate::error::{Error, Result, excerpt, invalid};
use crate::store::{host, quoted};

/// Fails if this call of `function` might come from a table or an index.
pub fn require(db: &Connection, function: &str) -> Result<()> {
    let running = host::running_statements(db);
    if running.iter().all(|(sql, _)| uses_no_table(sql)) {
        return Ok(());
    }
    let schemas = host::schemas(db)?;
    // Attached databases cannot be searched if they cannot be listed. The caller must then at least ask for it.
    if schemas.is_none() && !running.iter().any(|(sql, _)| calls(sql, function)) {
        return Err(invalid!("unsafe use of {function}: call it directly, as in SELECT {function}(...)"));
    }
    for schema in schemas.unwrap_or_else(|| vec!["main".into(), "temp".into()]) {
        let mut select = db.prepare(&format!(
            "SELECT CAST(name AS TEXT), CAST(sql AS TEXT) FROM {}.sqlite_master
             WHERE lower(type) NOT IN ('view', 'trigger') AND instr(lower(sql), ?1)",
            quoted(&schema)
        ))?;
        let mut rows = select.query([function])?;
        while let Some(row) = rows.next()? {
            let bytes = |column| row.get_ref(column).map(|value| value.as_bytes().unwrap_or_default());
            if calls(bytes(1)?, function) {
                return Err(stored_call(function, &String::from_utf8_lossy(bytes(0)?)));
            }
        }
    }
    Ok(())
}

fn stored_call(function: &str, owner: &str) -> Error {
    invalid!(
        "unsafe use of {function}: the definition of \"{}\" calls it, and nothing in a schema may call a function \
         that writes; take the call out of that table or index",
        excerpt(owner)
    )
}

fn uses_no_table(sql: &[u8]) -> bool {
    let mut tokens = tokens(sql);
    tokens.next().is_some_and(|first| first.is_keyword("select"))
        && !tokens.any(|token| token.is_keyword("from") || token.is_keyword("in"))
}

fn calls(sql: &[u8], function: &str) -> bool {
    let tokens: Vec<Token> = tokens(sql).collect();
    // A module may call any function that its arguments name, as FTS4 does with `compress=`.
    if tokens.get(1).is_some_and(|second| second.is_keyword("virtual")) {
        return tokens.iter().skip_while(|token| !token.is_keyword("using")).any(|token| token.spells(function));
    }
    tokens.windows(3).any(|three| {
        let names_a_table = ["table", "references", "on"].iter().any(|keyword| three[0].is_keyword(keyword));
        three[1].spells(function) && three[2] == Token::Other(b'(') && !names_a_table
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_however_it_is_written() {
        for call in [
            "CHECK (f(1))",
            "CHECK (F /* ( */ -- '\n (1))",
            "CHECK (\"f\"(1))",
            "CHECK ([f](1))",
            "CHECK (`f`\x0c(1))",
            "CHECK (\u{feff}f\u{20}\u{feff}(1))",
            "DEFAULT 'it''s' CHECK (f(1))",
            "DEFAULT ($a(')) CHECK (f(1))",
        ] {
            assert!(calls(format!("CREATE TABLE t (x {call})").as_bytes(), "f"), "{call}");
        }
        assert!(calls(b"CREATE VIRTUAL TABLE t USING fts4(x, compress='f', uncompress=g)", "f"));
    }

    #[test]
    fn a_mention_is_no_call() {
        for sql in [
            "CREATE TABLE f (f, x REFERENCES f (f))",
            "CREATE INDEX i ON f (f)",
            "CREATE TABLE t (x DEFAULT 'f(1)' /* f(1) */, \"f(1)\" CHECK (of(1))) -- f(1)",
            "CREATE VIRTUAL TABLE f USING fts5(x)",
        ] {
            assert!(!calls(sql.as_bytes(), "f"), "{sql}");
        }
    }

    #[test]
    fn only_a_bare_select_uses_no_table() {
        assert!(uses_no_table(b"/* from */ select f('from in'), 1"));
        for sql in ["SELECT * FROM t", "SELECT (SELECT x from t)", "SELECT 1 IN t", "PRAGMA integrity_check", ""] {
            assert!(!uses_no_table(sql.as_bytes()), "{sql}");
        }
    }
}
