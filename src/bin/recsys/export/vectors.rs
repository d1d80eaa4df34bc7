//! Vectors in word2vec's two formats.

use std::collections::HashSet;
use std::io::Write;

use anyhow::{Result, ensure};
use rusqlite::Connection;

use crate::database::Model;
use crate::failure::Failure;
use crate::output::{self, plain};
use crate::{items, progress};

/// Both formats start with the count and the dimensions, and then give each key, a space and its values.
pub fn write(db: &Connection, model: &Model, key: &str, binary: bool, out: &mut dyn Write) -> Result<()> {
    let is_public = if key == "item" { "recsys_is_listed(item, ?1)" } else { "1" };
    let source = format!("FROM recsys_{key}_vectors WHERE model = ?1 AND {is_public}");
    let size = format!("SELECT count(*), coalesce(max(length(vector)), 0) / 4 {source}");
    let (count, dimensions): (u32, u32) = db.query_row(&size, [&model.name], |row| row.try_into())?;
    ensure!(count > 0, Failure::NoAnswer(format!("the model {:?} has no {key} vectors", model.name)));
    writeln!(out, "{count} {dimensions}")?;

    let bar = progress::bar("Writing vectors", count.into());
    let mut written = HashSet::new();
    let mut statement = db.prepare(&format!("SELECT {key}, vector {source}"))?;
    let mut rows = statement.query([&model.name])?;
    while let Some(row) = rows.next()? {
        let name = plain(&output::json(row.get_ref(0)?)).replace(char::is_whitespace, "_");
        ensure!(written.insert(name.clone()), "word2vec's keys hold no spaces, and two {key}s would both be {name:?}");
        write!(out, "{name}")?;
        let vector = row.get_ref(1)?.as_blob()?;
        if binary {
            out.write_all(b" ")?;
            out.write_all(vector)?;
        } else {
            items::floats(vector).try_for_each(|value| write!(out, " {value}"))?;
        }
        writeln!(out)?;
        bar.inc(1);
    }
    Ok(())
}
