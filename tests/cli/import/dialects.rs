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
    for row in ["\"1\"\t\"a\"\t\"one\\ntwo\"", "1\t\"a\nb\"\tone\\ntwo"] {
        refused("documents", "d.tsv", format!("id\ttitle\ttext\n{row}\n"), "the backslashes could be text");
    }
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

/// More rows than are searched for signs of a dialect.
fn filler(separator: char) -> String {
    (10..50).map(|id| format!("{id}{separator}a{separator}{}\n", "x".repeat(1 << 15))).collect()
}

#[test]
fn php_leaves_a_quote_behind_a_backslash_single() {
    let rows = "1|A \"tall\" mug|{\"a\":\"<img alt=\\\"mug\\\" />\",\"b\":1}\n2|Jug|12\\\"";
    let php = r#"1,"A ""tall"" mug","{""a"":""<img alt=\"mug\" />"",""b"":1}"
2,Jug,"12\""
"#;
    assert_eq!(imported("documents", "d.csv", format!("id,title,text\n{php}"), &[]), rows);
    let ordinary = php.replace("\\\"", "\\\"\"");
    assert_eq!(imported("documents", "d.csv", format!("id,title,text\n{ordinary}"), &[]), rows);
    assert_eq!(imported("documents", "d.csv", "id,text\n1,\"say \\\"\"hi\\\"\", ok\"", &[]), r#"1||say \"hi\", ok"#);
    let far_down = format!("id,title,text\n0,a\\n,x\n{}{php}", filler(','));
    assert!(imported("documents", "d.csv", far_down, &[]).ends_with(rows));
}

#[test]
fn one_kind_of_escape_shows_a_databases_tabs() {
    for (written, read) in
        [("one\\ntwo", "one\ntwo"), ("one\r\\ntwo", "one\ntwo"), ("one\\\ntwo", "one\ntwo"), (r"AC\\DC", r"AC\DC")]
    {
        let file = format!("id\ttitle\ttext\n1\t\"Heat\"\tx\n2\tNULL\t{written}\n");
        assert_eq!(imported("documents", "d.tsv", file, &[]), format!("1|\"Heat\"|x\n2||{read}"));
    }
    assert_eq!(imported("documents", "d.tsv", "id\ttitle\ttext\n1\tNULL\tx\n", &[]), "1||x");
    assert_eq!(imported("documents", "d.tsv", "id\ttext\n1\t\"Heat\"\n2\t\\N\n", &[]), "1||\"Heat\"\n2||");
    let late = format!("id\ttitle\ttext\n1\ta\\nb\tx\n{}2\tC:\\Users\tx\n", filler('\t'));
    refused("documents", "d.tsv", late, "line 43: the backslashes could be text");
}

#[test]
fn mysqls_outfile_is_read_however_it_parts_and_encloses_values() {
    for (file, text) in [
        ("1,\\N,\"Blue 12\\\"\"\n", "Blue 12\""),
        ("1,\\N,\"one\r\\\ntwo\"\n", "one\ntwo"),
        ("1,\\N,a\\, b\n", "a, b"),
        ("\"1\"\t\\N\t\"Say \\\"hi\\\"\"\n", "Say \"hi\""),
        ("\"1\"\t\\N\t\"one\\\ntwo\"\n", "one\ntwo"),
    ] {
        assert_eq!(imported("documents", "d.txt", file, &["--header", "id,title,text"]), format!("1||{text}"));
    }
    refused("documents", "d.csv", "id,title,text\n1,\"a\",\"one\\\ntwo\"\n", "the backslashes could be text");
}
