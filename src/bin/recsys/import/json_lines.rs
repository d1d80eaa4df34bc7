//! JSON Lines: one object on each line, whose keys are the columns.

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};

use super::columns::{Mapping, folded};
use super::lines::Lines;
use super::{Reading, Sink};
use crate::output::plain;

/// How many objects are looked at before a key counts as missing from the file.
const KEY_SEARCH: usize = 1000;

pub fn read(reading: &Reading, mut lines: Lines, sink: &mut Sink) -> Result<()> {
    let mut header = Vec::new();
    for object in lines.peek(KEY_SEARCH)?.filter_map(|line| parse(line).ok()) {
        cells(object, &mut header);
    }
    let mut mapped: Option<(usize, Mapping)> = None;
    while let Some(line) = lines.next()? {
        if line.trim().is_empty() {
            continue;
        }
        let place = || format!("line {}", lines.number);
        let cells = cells(parse(&line).with_context(place)?, &mut header);
        let mapping = match mapped.take() {
            Some((keys, mapping)) if keys == header.len() => mapping,
            _ => Mapping::new(reading, &header).with_context(place)?,
        };
        sink.row(lines.number, mapping.pick(reading, &cells))?;
        mapped = Some((header.len(), mapping));
    }
    sink.ignoring(mapped.context("the file is empty")?.1.unused(&header));
    Ok(())
}

fn parse(line: &str) -> Result<Map<String, Value>> {
    if line.trim_start().starts_with('[') {
        bail!("this is a JSON array, and JSON Lines has one object on each line; `jq -c '.[]'` converts it");
    }
    serde_json::from_str(line).map_err(|error| {
        let cause = error.to_string().replace("at line 1 column", "at column");
        anyhow!("expected one whole JSON object on each line: {cause}")
    })
}

/// The object's values in the order of `header`, which grows by any key that is new.
fn cells(object: Map<String, Value>, header: &mut Vec<String>) -> Vec<String> {
    let mut cells = vec![None; header.len()];
    for (key, value) in object {
        // `User` on one line and `user` on the next are one column, but not if one object has both.
        let respelled =
            || (0..header.len()).find(|&column| cells[column].is_none() && folded(&header[column]) == folded(&key));
        let column =
            header.iter().position(|name| *name == key).filter(|&column| cells[column].is_none()).or_else(respelled);
        let text = match value {
            Value::Array(parts) => parts.iter().map(plain).collect::<Vec<_>>().join("|"),
            other => plain(&other),
        };
        match column {
            Some(column) => cells[column] = Some(text),
            None => {
                header.push(key);
                cells.push(Some(text));
            }
        }
    }
    cells.into_iter().map(Option::unwrap_or_default).collect()
}
