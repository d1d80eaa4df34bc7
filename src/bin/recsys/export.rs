//! Vectors in word2vec's two formats, and related items as JSON.

use std::collections::HashSet;
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Result, ensure};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::arguments::{Export, Exported};
use crate::database::Model;
use crate::failure::Failure;
use crate::items::{self, Attribute, Titles};
use crate::output::{self, plain};
use crate::{interrupt, progress};

pub fn run(arguments: &Export) -> Result<()> {
    if arguments.binary && matches!(arguments.what, Exported::Related) {
        return Err(Failure::Usage("related items are JSON; --binary is for items and words".into()).into());
    }
    if arguments.binary && arguments.output.is_none() && io::stdout().is_terminal() {
        return Err(Failure::Usage("--binary would garble the terminal; name a file with -o".into()).into());
    }
    if (arguments.min_score.is_some() || !arguments.within.is_empty()) && !matches!(arguments.what, Exported::Related) {
        return Err(Failure::Usage("--min-score and --within are for related items, not vectors".into()).into());
    }
    let (db, model) = arguments.target.open_model()?;
    let fill = |out: &mut dyn Write| match arguments.what {
        Exported::Items => vectors(&db, &model, "item", arguments.binary, out),
        Exported::Words => vectors(&db, &model, "word", arguments.binary, out),
        Exported::Related => related(&db, &model, arguments, out),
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

/// One object, keyed by id, with a line for each item so that a change makes a small diff.
fn related(db: &Connection, model: &Model, arguments: &Export, out: &mut dyn Write) -> Result<()> {
    let ids = items::all(db, model)?;
    let all: Vec<&Value> = ids.iter().collect();
    let titles = Titles::read(db, model, &all)?;
    let shared: Vec<Attribute> =
        arguments.within.iter().map(|name| Attribute::read(db, model, name, &all)).collect::<Result<_>>()?;
    // A list without a length goes on for as long as it is read.
    let length = shared.is_empty().then_some(arguments.k);
    let mut similar = db.prepare("SELECT item, round(score, 4) FROM recsys_similar(?1, ?2, ?3)")?;
    write!(out, "{{")?;
    for (index, id) in progress::bar("Finding related items", ids.len() as u64).wrap_iter(ids.iter().enumerate()) {
        interrupt::check()?;
        let mut list = Vec::new();
        for row in output::stream(&mut similar, params![plain(id), length, model.name], output::json)?.1 {
            let row = row?;
            if list.len() == arguments.k as usize || row[1].as_f64() < arguments.min_score {
                break;
            }
            if shared.iter().all(|attribute| attribute.is_shared(id, &row[0])) {
                list.push(json!({"item": row[0], "title": titles.of(&row[0]), "score": row[1]}));
            }
        }
        let list = Value::from(list);
        write!(out, "{}\n{}:{list}", if index == 0 { "" } else { "," }, Value::from(plain(id)))?;
    }
    Ok(writeln!(out, "\n}}")?)
}
