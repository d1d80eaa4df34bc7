//! JSON Lines, or one array of objects. An object is a row, and its keys are the columns.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::columns::{Header, folded};
use super::json_values::{self, Entries, is_list_of_objects};
use super::mapper::RowMapper;
use crate::import::lines::NOT_UTF8;
use crate::import::options::Flags;
use crate::import::sink::Sink;

/// How many objects are looked at before a key counts as missing from the file.
const KEY_SEARCH: usize = 1000;
/// How deep rows may lie, as the lines of an order in a list of orders do.
const DEEPEST_LIST: usize = 3;
const EXPECTED: &str = "expected one whole JSON object on each line, or one array of objects";
const USUAL_FAULTS: &str = "look for NaN in place of null, a comma too many, missing double quotes, or text that is \
                            not UTF-8 and needs --encoding";

pub fn read(text: impl Read, sink: &mut Sink) -> Result<()> {
    let flags = sink.flags;
    let mut objects = Objects { source: BufReader::new(text), line: 1, in_array: false, has_array: false };
    let mut header = Vec::new();
    let mut rows = VecDeque::new();
    let mut mapper: Option<(usize, RowMapper)> = None;
    loop {
        while rows.len() < if mapper.is_none() { KEY_SEARCH } else { 1 }
            && let Some((line, object)) = objects.next()?
        {
            let mut add = |row| rows.push_back((line, in_order(row, &mut header)));
            unfold(flags, object, DEEPEST_LIST, &mut add).with_context(|| format!("line {line}"))?;
        }
        let Some((line, values)) = rows.pop_front() else { break };
        let place = || format!("line {line}");
        let (_, mapper) = match &mut mapper {
            Some(known) if known.0 == header.len() => known,
            stale => stale.insert((header.len(), RowMapper::new(&header, sink).with_context(place)?)),
        };
        let cell = |(column, value): (usize, &Option<Box<RawValue>>)| match (value, mapper.holds(column)) {
            (Some(value), Some(holds)) => json_values::cell(value, &header[column], holds),
            // A row with nothing but other keys is skipped and counted, not passed over as blank.
            (Some(_), None) => Ok("-".into()),
            (None, _) => Ok(String::new()),
        };
        let cells: Vec<String> = values.iter().enumerate().map(cell).collect::<Result<_>>().with_context(place)?;
        mapper.row(line, cells, sink)?;
    }
    match mapper {
        Some((_, mapper)) => mapper.finish(sink),
        // Like a header alone, `[]` is an export that had no rows.
        None => ensure!(objects.has_array, "the file is empty"),
    }
    Ok(())
}

/// Gives the object's rows to `add`. One that names no item, but has a list of objects, is a wrapper or an order:
/// each in the list is a row, and shares the rest.
fn unfold(flags: &Flags, mut object: Entries, depth: usize, add: &mut impl FnMut(Entries)) -> Result<()> {
    let paths = || flags.columns.iter().map(|(_, column)| column).filter(|column| column.contains('.'));
    let Some(list) = list_of_rows(flags, &object).filter(|_| depth > 0) else {
        let is_new = |path: &&String| object.iter().all(|(key, _)| key != *path);
        let found = paths().filter(is_new).filter_map(|path| Some((path.clone(), json_values::follow(&object, path)?)));
        object.extend(found.collect::<Entries>());
        add(object);
        return Ok(());
    };
    let (name, list) = object.remove(list);
    if name == "line_items" {
        // WooCommerce's guests are all customer 0.
        object.retain(|(key, value)| key != "customer_id" || value.get() != "0");
        object.iter_mut().filter(|(key, _)| key == "id").for_each(|(key, _)| *key = "order_id".into());
    }
    for element in json_values::elements(&list).unwrap_or_default() {
        let mut row = json_values::entries(&element)?;
        let shared = object.iter().filter(|(key, _)| row.iter().all(|(own, _)| own != key));
        row.extend(shared.cloned().collect::<Entries>());
        if paths().any(|path| path.split('.').next() == Some(&name)) {
            row.push((name.clone(), element));
        }
        unfold(flags, row, depth - 1, add)?;
    }
    Ok(())
}

/// Which entry holds the rows, if the object is not one itself.
fn list_of_rows(flags: &Flags, object: &Entries) -> Option<usize> {
    let first = object.iter().position(|(_, value)| is_list_of_objects(value))?;
    let item = flags.kind.item();
    // `page` numbers a wrapper more often than it names an item.
    let is_own = |(key, value): &&(String, Box<RawValue>)| {
        !is_list_of_objects(value) && (key != "page" || value.get().starts_with('"'))
    };
    let own = Header::new(&object.iter().filter(is_own).map(|(key, _)| key.clone()).collect::<Vec<_>>());
    let roots: Vec<&str> = flags.chosen(item.name).iter().filter_map(|path| path.split('.').next()).collect();
    if !own.candidates(flags, item).is_empty() || roots.iter().any(|root| !own.meant(root).is_empty()) {
        return None;
    }
    let named = |name: &&str| object.iter().position(|(key, value)| key == name && is_list_of_objects(value));
    roots.iter().chain(&["line_items", "items", "events"]).find_map(named).or(Some(first))
}

/// The object's values in the order of `header`, which grows by any key that is new.
fn in_order(object: Entries, header: &mut Vec<String>) -> Vec<Option<Box<RawValue>>> {
    let mut values = vec![None; header.len()];
    for (key, value) in object {
        // `User` on one line and `user` on the next are one column, but not if one object has both.
        let respelled =
            || (0..header.len()).find(|&column| values[column].is_none() && folded(&header[column]) == folded(&key));
        match header.iter().position(|name| *name == key).or_else(respelled) {
            Some(column) => values[column] = Some(value),
            None => {
                header.push(key);
                values.push(Some(value));
            }
        }
    }
    values
}

/// The file's objects one at a time, so that an array is never in memory whole.
struct Objects<R> {
    source: BufReader<R>,
    line: usize,
    in_array: bool,
    has_array: bool,
}

impl<R: Read> Objects<R> {
    /// The next object, with the line on which it starts.
    fn next(&mut self) -> Result<Option<(usize, Entries)>> {
        let mut previous = 0;
        loop {
            let line = self.line;
            let Some(&byte) = self.source.fill_buf().with_context(|| format!("line {line}"))?.first() else {
                ensure!(!self.in_array, "line {line}: the file ends before its array does");
                return Ok(None);
            };
            match (byte, self.in_array) {
                (b'{', _) => {
                    return self.object().map(|object| Some((line, object))).with_context(|| format!("line {line}"));
                }
                (b'\n', _) if previous == b'\r' => {}
                (b'\n' | b'\r', _) => self.line += 1,
                (b' ' | b'\t', _) | (b',', true) => {}
                (b'[', false) => (self.in_array, self.has_array) = (true, true),
                (b']', true) => self.in_array = false,
                (0 | 0x80.., _) => bail!("line {line}: {NOT_UTF8}"),
                (b'/' | b'#', _) => bail!("line {line}: {EXPECTED}, and found a comment; delete it"),
                _ => bail!("line {line}: {EXPECTED}, and found {:?}", byte as char),
            }
            previous = byte;
            self.source.consume(1);
        }
    }

    fn object(&mut self) -> Result<Entries> {
        let raw = Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(&mut self.source));
        let raw = raw.map_err(|error| match error.classify() {
            Category::Io => error.into(),
            Category::Eof => anyhow!("{EXPECTED}, and the file ends inside one"),
            _ => anyhow!("{EXPECTED}, but line {} is not JSON; {USUAL_FAULTS}", self.line + error.line() - 1),
        })?;
        self.line += raw.get().matches('\n').count();
        json_values::entries(&raw)
    }
}
