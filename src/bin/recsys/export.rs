//! Vectors in word2vec's two formats, and related items as JSON.

use std::collections::HashSet;
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Result, ensure};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::arguments::{Export, Exported};
use crate::database::{self, Model};
use crate::failure::Failure;
use crate::items::{self, Titles};
use crate::output::{self, Table, plain};
use crate::progress;

pub fn run(arguments: &Export) -> Result<()> {
    if arguments.binary && matches!(arguments.what, Exported::Related) {
        return Err(Failure::Usage("related items are JSON; --binary is for items and words".into()).into());
    }
    if arguments.binary && arguments.output.is_none() && io::stdout().is_terminal() {
        return Err(Failure::Usage("--binary would garble the terminal; name a file with -o".into()).into());
    }
    let (db, model) = database::open_model(&arguments.target)?;
    let fill = |out: &mut dyn Write| match arguments.what {
        Exported::Items => vectors(&db, &model, "item", arguments.binary, out),
        Exported::Words => vectors(&db, &model, "word", arguments.binary, out),
        Exported::Related => related(&db, &model, arguments.k, out),
    };
    if let Some(path) = &arguments.output {
        return output::write_file(path, &arguments.target.database, fill);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    fill(&mut out)?;
    Ok(out.flush()?)
}

/// Both formats start with the count and the dimensions, and then give each key, a space and its values.
fn vectors(db: &Connection, model: &Model, key: &str, binary: bool, out: &mut dyn Write) -> Result<()> {
    let source = format!("FROM recsys_{key}_vectors WHERE model = ?1");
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

/// One object, keyed by id, with a line for each item so that a change makes a small diff.
fn related(db: &Connection, model: &Model, k: u32, out: &mut dyn Write) -> Result<()> {
    let ids = items::all(db, model)?;
    let titles = Titles::read(db, model, &ids.iter().collect::<Vec<_>>())?;
    let mut similar = db.prepare("SELECT item, round(score, 4) FROM recsys_similar(?1, ?2, ?3)")?;
    write!(out, "{{")?;
    for (index, id) in progress::bar("Finding related items", ids.len() as u64).wrap_iter(ids.iter().enumerate()) {
        database::check_interrupt()?;
        let rows = Table::query(&mut similar, params![plain(id), k, model.name])?.rows;
        let list: Value =
            rows.iter().map(|row| json!({"item": row[0], "title": titles.of(&row[0]), "score": row[1]})).collect();
        write!(out, "{}\n{}:{list}", if index == 0 { "" } else { "," }, Value::from(plain(id)))?;
    }
    Ok(writeln!(out, "\n}}")?)
}
