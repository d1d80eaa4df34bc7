//! Separators, quotes and backslashes.

use super::{assert_tells, imported, refused};
use crate::Site;

#[test]
fn quotes_in_a_tsv_do_not_merge_its_rows() {
    let file = "id\ttitle\ttext\n1\t\"Weird Al\ta\n2\tPlain\tb\n3\tBlue Monday 12\"\tc\n";
    assert_eq!(imported("documents", "d.tsv", file, &[]), "1|\"Weird Al|a\n2|Plain|b\n3|Blue Monday 12\"|c");
    let last = "id\ttitle\n1\t\"Weird Al\n2\tPlain\n3\tBlue Monday 12\"\n";
    assert_eq!(imported("documents", "d.tsv", last, &[]), "1|\"Weird Al|\n2|Plain|\n3|Blue Monday 12\"|");
    let short = imported("documents", "d.tsv", file.replace("Plain\tb", "Plain"), &[]);
    assert_eq!(short, "1|\"Weird Al|a\n2|Plain|\n3|Blue Monday 12\"|c");
    let between: String = (4..502).map(|id| format!("{id}\tPlain\tb\n")).collect();
    assert_eq!(imported("documents", "d.tsv", file.replace("2\tPlain\tb\n", &between), &[]).lines().count(), 500);
}

#[test]
fn a_spreadsheets_tsv_keeps_its_quoted_lines_together() {
    let file = "id\ttitle\ttext\n1\t\"A \"\"B\"\"\"\t\"one\ntwo\"\n2\t\"C\nD\"\t\"x\ty\"\n";
    assert_eq!(imported("documents", "d.tsv", file, &[]), "1|A \"B\"|one\ntwo\n2|C\nD|x\ty");
}

#[test]
fn commas_let_quotes_merge_rows_and_say_so() {
    let (site, file) = (Site::new(), "id,title,text\n1,\"Weird Al,a\n2,Blue Monday 12\",c\n");
    assert_tells(&site.import("documents", "d.csv", file, &[]), "quotes make lines 2 to 3 one row");
    assert_eq!(imported("documents", "d.csv", file, &["--dialect", "plain"]), "1|\"Weird Al|a\n2|Blue Monday 12\"|c");
}

#[test]
fn a_databases_export_shows_its_escapes() {
    let postgres = "id\ttitle\ttext\n1\t\\N\tone\\ntwo\\tthree\n2\tC:\\\\temp\t\\\\N\n\\.\n";
    assert_eq!(imported("documents", "d.tsv", postgres, &[]), "1||one\ntwo\tthree\n2|C:\\temp|\\N");
    let outfile = "id\ttitle\ttext\n1\t\\N\tone\\\ntwo\\\tthree\n";
    assert_eq!(imported("documents", "d.tsv", outfile, &[]), "1||one\ntwo\tthree");
    let enclosed = "id,title,text\n1,\"Say \\\"hi\\\" twice\",\\N\n2,\"a, b\",\"C:\\\\temp\"\n";
    assert_eq!(imported("documents", "d.csv", enclosed, &[]), "1|Say \"hi\" twice|\n2|a, b|C:\\temp");
}

#[test]
fn a_flag_names_the_dialect_of_a_file_that_does_not_show_it() {
    let file = "id\ttitle\ttext\n1\tNULL\tone\\ntwo\n";
    assert_eq!(imported("documents", "d.tsv", file, &["--dialect", "csv"]), "1|NULL|one\\ntwo");
    assert_eq!(imported("documents", "d.tsv", file, &["--dialect", "postgres"]), "1|NULL|one\ntwo");
    assert_eq!(imported("documents", "d.tsv", file, &["--dialect", "mysql"]), "1||one\ntwo");
}

#[test]
fn backslashes_that_could_be_either_are_asked_about() {
    for text in [r"C:\temp\new", r"\\nas\temp\new", r"\frac{a}{b} \\ \beta"] {
        let file = format!("id\ttitle\ttext\n1\t{text}\tx\n");
        refused("documents", "d.tsv", &file, "the backslashes could be text or a database's escapes; give --dialect");
        assert_eq!(imported("documents", "d.tsv", &file, &["--dialect", "csv"]), format!("1|{text}|x"));
    }
}

#[test]
fn backslashes_in_an_ordinary_file_are_text() {
    for path in [r"C:\temp\new", r"\\nas\temp\new", r"C:\Users\new\", r"\frac{a}{b} \\ \beta"] {
        for separator in [",", ";"] {
            let file = format!("id,title,text\n1,{path},x\n2,y,{path}\n").replace(',', separator);
            assert_eq!(imported("documents", "d.txt", &file, &[]), format!("1|{path}|x\n2|y|{path}"), "{file}");
        }
    }
    assert_eq!(imported("documents", "d.tsv", "id\ttitle\ttext\n1\t\\N\tC:\\Users\\new\n", &[]), r"1||C:\Users\new");
    let quoted = "id,title,text\n1,\"C:\\temp\\\",\\N\n";
    assert_eq!(imported("documents", "d.csv", quoted, &[]), "1|C:\\temp\\|");
}

#[test]
fn spaces_can_separate_values() {
    let rows = "1|1193|5|\n20|7|3.5|";
    assert_eq!(imported("ratings", "r.txt", "1  1193  5\n 20 7\t3.5 \n", &["--header", "user,item,rating"]), rows);
    assert_eq!(imported("ratings", "r.txt", "user item  rating\n1  1193  5\n20 7 3.5\n", &[]), rows);
    refused("ratings", "r.txt", "1  1193  5\n", "line 1: no header names the fields");
}
