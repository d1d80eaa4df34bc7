//! One sheet of an Excel workbook, a row at a time.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::mapper::{self, HEADER_SEARCH, RowMapper};
use crate::import::sink::Sink;
use crate::import::values::{excerpt, is_digits};
use crate::progress;

/// A workbook keeps its texts in one list, which has to be in memory.
const MOST_UNPACKED_MEGABYTES: u128 = 1000;
/// Excel's own limit.
const MOST_COLUMNS: usize = 16_384;

type Workbook = Xlsx<BufReader<File>>;
/// A row's number and its cells.
type Row = (usize, Vec<String>);

fn unreadable(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("save this as CSV, and import that, because it cannot be read as a workbook ({error})")
}

pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let unpacked = zip::ZipArchive::new(BufReader::new(File::open(path)?)).map_err(unreadable)?.decompressed_size();
    ensure!(
        unpacked.is_some_and(|bytes| bytes <= MOST_UNPACKED_MEGABYTES * 1_000_000),
        "the workbook unpacks to more than the limit of {MOST_UNPACKED_MEGABYTES} MB; save the sheet as CSV"
    );
    let _spinner = progress::spinner(&format!("Reading {}", path.display()));
    let mut workbook: Workbook = calamine::open_workbook(path).map_err(unreadable)?;
    let sheet = choose_sheet(&workbook, sink)?;
    let has_others = workbook.sheets_metadata().len() > 1;
    if workbook.has_1904_epoch() {
        sink.count_days_from_1904();
    }
    let mut cells = workbook.worksheet_cells_reader(&sheet).map_err(unreadable)?;
    let mut held = cells.next_cell_with_style_id().map_err(unreadable)?;
    let mut next_row = || -> Result<Option<Row>> {
        let Some(number) = held.as_ref().map(|(cell, _)| cell.get_position().0) else { return Ok(None) };
        let mut row = Vec::new();
        while let Some((cell, style)) = held.take_if(|(cell, _)| cell.get_position().0 == number) {
            let column = cell.get_position().1 as usize;
            ensure!(column < MOST_COLUMNS, unreadable("it has too many columns"));
            row.resize(row.len().max(column + 1), String::new());
            let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
            row[column] = text(cell.get_value(), format.map_or("", |format| &format.format_code));
            held = cells.next_cell_with_style_id().map_err(unreadable)?;
        }
        Ok(Some((number as usize + 1, row)))
    };
    let mut rows = std::iter::from_fn(|| next_row().transpose());
    let head: Vec<Row> = rows.by_ref().take(HEADER_SEARCH).collect::<Result<_>>()?;
    ensure!(!head.is_empty(), "the sheet {} is empty; name another with --sheet", excerpt(&sheet));

    let place = || format!("sheet {}{}", excerpt(&sheet), if has_others { " (--sheet names another)" } else { "" });
    let (start, header) = find_header(&head, sink).with_context(place)?;
    let mut mapper = RowMapper::new(&header, sink).with_context(|| format!("{}: line {}", place(), start.max(1)))?;
    for row in head.into_iter().filter(|(number, _)| *number > start).map(Ok).chain(rows) {
        let (number, cells) = row?;
        mapper.row(number, cells, sink)?;
    }
    mapper.finish_sheet(sink)
}

fn choose_sheet(workbook: &Workbook, sink: &mut Sink) -> Result<String> {
    let sheets = || workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let listed = sheets().map(|sheet| excerpt(&sheet.name)).collect::<Vec<_>>().join(", ");
    if let Some(name) = &sink.flags.sheet {
        let named = sheets().find(|sheet| sheet.name.trim().to_lowercase() == name.trim().to_lowercase());
        return Ok(named
            .with_context(|| format!("there is no sheet {}; the sheets are {listed}", excerpt(name)))?
            .name
            .clone());
    }
    let first = sheets().find(|sheet| sheet.visible == SheetVisible::Visible).context("the workbook has no sheet")?;
    if sheets().count() > 1 {
        sink.note(format!("read the sheet {}; --sheet chooses among {listed}", excerpt(&first.name)));
    }
    Ok(first.name.clone())
}

/// The header, and the number of its row.
fn find_header(head: &[Row], sink: &mut Sink) -> Result<Row> {
    if !sink.flags.header.is_empty() {
        return Ok((0, sink.flags.header.clone()));
    }
    let (number, header) = mapper::best_header(sink.flags, head.iter().cloned())?;
    let above = head.iter().take_while(|row| row.0 < number).flat_map(|row| &row.1);
    mapper::pass_over(above, number, sink);
    Ok((number, header))
}

fn text(value: &DataRef, format: &str) -> String {
    match value {
        DataRef::SharedString(text) => text.trim().into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.trim().into(),
        DataRef::Int(number) => number.to_string(),
        // A spreadsheet keeps fifteen digits. In this spelling, a longer id is refused as rounded.
        DataRef::Float(number) if number.abs() >= 1e15 => format!("{number:.15E}").replace('E', "E+"),
        DataRef::Float(number) => with_zeros(*number, format).unwrap_or_else(|| number.to_string()),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(time) if time.is_duration() => (time.as_f64() * 86_400.0).round().to_string(),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            let clock = format!("{hour:02}:{minute:02}:{second:02}.{millisecond:03}");
            match time.as_f64() {
                days if days < 1.0 => clock,
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {clock}"),
            }
        }
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}

/// A code as the sheet shows it, where its format adds zeros: `00007`, `P-007` or `1.10`. Nothing is rounded.
fn with_zeros(number: f64, format: &str) -> Option<String> {
    let plain = number.to_string();
    let pattern = format.split(';').next()?.replace(['\\', '"'], "");
    if let Some((_, decimals)) = plain.split_once('.') {
        let places = pattern.strip_prefix("0.").filter(|zeros| zeros.bytes().all(|byte| byte == b'0'))?.len();
        return (places > decimals.len()).then(|| format!("{number:.places$}"));
    }
    let places = pattern.matches('0').count();
    if !is_digits(&plain) || places < 2 || pattern.contains(['.', ',', '#', '%', '?', '[', '+']) {
        return None;
    }
    // The first zero of the pattern takes any digits that the others leave over.
    let padded = format!("{plain:0>places$}");
    let (first, rest) = padded.split_at(padded.len() + 1 - places);
    let digits = [first].into_iter().chain(rest.split_inclusive(|_| true)).chain([""]);
    Some(pattern.split('0').zip(digits).flat_map(|(literal, digits)| [literal, digits]).collect())
}
