//! Files of rows. Each reader finds a header and cells, and `mapper` turns those into fields.

mod cells;
mod columns;
mod delimited;
mod escapes;
mod json;
mod json_values;
mod mapper;
mod movielens;
mod orders;
mod products;
mod status;
mod wide;
#[cfg(feature = "workbooks")]
mod workbook;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::lines::{self, Lines, extension, plain_name};
use super::sink::Sink;
use crate::{failure, progress};

const STANDARD_INPUT: &str = "-";

pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    if path == Path::new(STANDARD_INPUT) {
        if io::stdin().is_terminal() {
            failure::note("- reads rows from the keyboard, since nothing is piped in; end them with Ctrl-D");
        }
        return sink.file("standard input", |sink| read_text(io::stdin(), path, sink));
    }
    sink.file(&path.display().to_string(), |sink| {
        match extension(path).as_str() {
            #[cfg(feature = "workbooks")]
            "xlsx" | "xlsm" => return workbook::read(path, sink),
            #[cfg(not(feature = "workbooks"))]
            "xlsx" | "xlsm" => bail!("this build lacks the feature `workbooks`; save this as CSV, and import that"),
            "xls" | "xlsb" | "ods" | "numbers" | "parquet" => bail!("save this as CSV, and import that"),
            "zip" | "tar" | "tgz" | "7z" | "bz2" | "xz" | "zst" => bail!("unpack this, and import what it holds"),
            _ => {}
        }
        let file = File::open(path)?;
        let bar = progress::bar(format!("Reading {}", path.display()), file.metadata()?.len());
        read_text(bar.wrap_read(file), path, sink)
    })
}

pub fn read_text(bytes: impl Read, path: &Path, sink: &mut Sink) -> Result<()> {
    const GLANCE: u64 = 1024;
    let mut text = lines::decoded(bytes, path, sink.flags.encoding);
    let mut start = Vec::new();
    text.by_ref().take(GLANCE).read_to_end(&mut start).context("line 1")?;
    ensure!(
        !start.starts_with(b"PK\x03\x04"),
        "this is a workbook or an archive; a workbook must be a file named .xlsx"
    );
    let marks: Vec<u8> = start.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(2).collect();
    ensure!(
        !marks.is_empty() || start.len() as u64 == GLANCE || path != Path::new(STANDARD_INPUT),
        "it is empty; if a command was to pipe rows in, see whether that failed"
    );
    let text = start.chain(text);
    if matches!(&marks[..], b"{\"" | b"[{") || ["json", "jsonl", "ndjson"].contains(&extension(path).as_str()) {
        json::read(text, sink)
    } else {
        delimited::read(&plain_name(path), Lines::new(text), sink)
    }
}
