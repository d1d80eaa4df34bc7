use std::io::{Cursor, Write};

use zip::write::{SimpleFileOptions, ZipWriter};

use super::{assert_tells, imported, refused};
use crate::Site;

/// A workbook whose sheets are given as CSV. A cell that starts with `@` is a date's serial number, and one that
/// starts with `'` is text. `7~000` is 7 in the format `000`.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    workbook_with("", sheets)
}

fn workbook_with(properties: &str, sheets: &[(&str, &str)]) -> Vec<u8> {
    const FORMATS: [&str; 3] = ["00000", r"\P\-000", "0.00"];
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let cell = |cell: &str| match cell.strip_prefix('@') {
        Some(days) => format!("<c s=\"1\"><v>{days}</v></c>"),
        None if cell.contains('~') => {
            let (number, format) = cell.split_once('~').unwrap();
            format!("<c s=\"{}\"><v>{number}</v></c>", 2 + FORMATS.iter().position(|own| *own == format).unwrap())
        }
        None if cell.parse::<f64>().is_ok() => format!("<c><v>{cell}</v></c>"),
        None => format!("<c t=\"inlineStr\"><is><t>{}</t></is></c>", cell.trim_start_matches('\'')),
    };
    let row = |row: &str| format!("<row>{}</row>", row.split(',').map(cell).collect::<String>());
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let (mut listed, mut linked) = (String::new(), String::new());
    for (n, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>"#);
        linked += &format!(r#"<Relationship Id="r{n}" Type="{RELATION}/worksheet" Target="worksheets/{n}.xml"/>"#);
        let rows: String = rows.lines().map(row).collect();
        add(&format!("xl/worksheets/{n}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"));
    }
    let main = format!(r#"<Relationship Id="r" Type="{RELATION}/officeDocument" Target="xl/workbook.xml"/>"#);
    add("_rels/.rels", format!("<Relationships>{main}</Relationships>"));
    add(
        "xl/workbook.xml",
        format!(r#"<workbook xmlns:r="{RELATION}"><workbookPr {properties}/><sheets>{listed}</sheets></workbook>"#),
    );
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{linked}</Relationships>"));
    let (mut formats, mut styles) = (String::new(), String::from(r#"<xf numFmtId="0"/><xf numFmtId="22"/>"#));
    for (id, code) in (164..).zip(FORMATS) {
        formats += &format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#);
        styles += &format!(r#"<xf numFmtId="{id}"/>"#);
    }
    add("xl/styles.xml", format!("<styleSheet><numFmts>{formats}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>"));
    zip.finish().unwrap().into_inner()
}

const RATINGS: &str = "Ratings in January\n\nUser,Item,Stars,Date\nann,7,4.5,@45322.5\n,,,\nbob,'007,3,@45323";

#[test]
fn the_first_sheet_is_read_or_a_named_one() {
    let book = workbook(&[("January", RATINGS), ("March", "user,item,rating\ncy,8,1")]);
    let january = "ann|7|4.5|2024-01-31T12:00:00\nbob|007|3|2024-02-01T00:00:00";
    assert_eq!(imported("ratings", "R.XLSX", &book, &[]), january);
    assert_eq!(imported("ratings", "r.xlsx", &book, &["--sheet", "march"]), "cy|8|1|");
    let site = Site::new();
    assert_tells(&site.import("ratings", "r.xlsx", &book, &[]), "--sheet chooses among \"January\", \"March\"");
    site.fails(&["import", "site.db", "ratings", "r.xlsx", "--sheet", "May"], 3, "there is no sheet \"May\"");
    let bare = workbook(&[("A", "cy,8,1")]);
    assert_eq!(imported("ratings", "r.xlsx", bare, &["--header", "user,item,rating"]), "cy|8|1|");
}

#[test]
fn a_workbook_that_cannot_be_read_rightly_is_refused() {
    let sheet = |rows| workbook(&[("A", rows)]);
    refused("ratings", "r.xlsx", sheet(""), "the sheet \"A\" is empty");
    refused(
        "ratings",
        "r.xlsx",
        sheet("user,item,rating\na,12345678901234567890,1"),
        "line 2: a spreadsheet has rounded",
    );
    let covered = workbook(&[("Read me", "Made on Monday"), ("Data", RATINGS)]);
    refused("ratings", "r.xlsx", covered, "sheet \"Read me\" (--sheet names another): line 1: no header");
    refused("ratings", "r.xlsx", &sheet(RATINGS)[..300], "save this as CSV");
    refused("ratings", "r.csv", sheet(RATINGS), "this is a workbook or an archive");
}

#[test]
fn a_workbook_past_the_limit_is_refused_before_it_is_unpacked() {
    const UNPACKED_SIZE: usize = 24;
    let mut book = workbook(&[("A", RATINGS)]);
    let entry = book.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    book[entry + UNPACKED_SIZE..][..4].copy_from_slice(&1_000_000_001u32.to_le_bytes());
    refused("ratings", "r.xlsx", book, "the workbook unpacks to more than the limit of 1000 MB");
}

#[test]
fn a_code_has_the_zeros_that_its_format_shows() {
    let rows = "id,title\n7~00000,a\n1234567~00000,b\n7~\\P\\-000,c\n1.1~0.00,d\n1.125~0.00,e\n8~0.00,f";
    let read = "00007|a|\n1234567|b|\nP-007|c|\n1.10|d|\n1.125|e|\n8|f|";
    assert_eq!(imported("documents", "d.xlsx", workbook(&[("A", rows)]), &[]), read);
}

#[test]
fn days_may_count_from_1904() {
    let book = workbook_with(r#"date1904="1""#, &[("A", "session,item,at\ns,a,@43860.5\ns,b,43860.5")]);
    let rows = "s|a|2024-01-31T12:00:00|\ns|b|2024-01-31T12:00:00|";
    assert_eq!(imported("sessions", "s.xlsx", book, &["--dates", "spreadsheet"]), rows);
}
