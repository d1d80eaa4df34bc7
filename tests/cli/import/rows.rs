use std::io::Write;

use super::{imported, refused};
use crate::Site;

const CLEAN: &str = "user,item,rating,at\nzoë,7,4.5,964982703\nbob,007,-3,964982800\n";
const ROWS: &str = "zoë|7|4.5|964982703\nbob|007|-3|964982800";

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn files_as_people_save_them_give_the_same_rows() {
    for saved in [
        CLEAN.into(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";").replace("4.5", "4,5"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n,,,,\n  \n"),
        CLEAN.replace("user,item,rating,at", "User ID,movie_id,STARS,Timestamp"),
        CLEAN.replace("ë,7", "e\u{308},7.0").replace("-3", "\u{2212}３"),
        CLEAN.replace("964982703", "\"964,982,703\""),
        CLEAN.replace("bob", "user,item,rating,at\nbob"),
        format!("\u{feff}{CLEAN}"),
        format!("sep=,\nRatings by user\nUser,admin\n\n{CLEAN}Total,,1.5,\n"),
        "note,at,rating,item,user\n\"a, \"\"b\"\"\nc\",964982703,4.5,7,zoë\n,964982800, \"-3\",007,bob".into(),
        "{\"userId\": \"zoë\", \"item\": 7.0, \"rating\": 4.5, \"ts\": 964982703}\n\n\
         {\"ts\": \"964982800\", \"UserID\": \"bob\", \"item\": \"007\", \"rating\": \"-3\"}"
            .into(),
    ] {
        assert_eq!(imported("ratings", "r.txt", &saved, &[]), ROWS, "{saved}");
    }
    assert_eq!(imported("ratings", "R.CSV.GZ", gzipped(CLEAN), &[]), ROWS);
}

#[test]
fn what_guards_a_number_from_a_spreadsheet_is_no_part_of_it() {
    for guarded in ["'007", "=\"007\"", "\"=\"\"007\"\"\"", "\"\t007\"", "007\t", "`007", "'007'", "\u{200b}007"] {
        let file = CLEAN.replace("007", guarded).replace("-3", "'-3");
        assert_eq!(imported("ratings", "r.csv", file, &[]), ROWS, "{guarded}");
    }
    assert_eq!(imported("documents", "d.csv", "id,title\n'71,'71\n'90s,'90s\n", &[]), "71|'71|\n'90s|'90s|");
}

#[test]
fn another_encoding_needs_a_mark_or_a_name() {
    let utf16: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(imported("ratings", "r.csv", [&[0xff, 0xfe], &utf16[..]].concat(), &[]), ROWS);
    assert_eq!(imported("ratings", "r.csv", &utf16, &["--encoding", "utf-16"]), ROWS);
    refused("ratings", "r.csv", &utf16, "line 1: this is not UTF-8");

    let latin: Vec<u8> = CLEAN.chars().map(|c| c as u8).collect();
    assert_eq!(imported("ratings", "r.csv", &latin, &["--encoding", "latin1"]), ROWS);
    refused("ratings", "r.csv", &latin, "line 2: this is not UTF-8 text; name its encoding");
}

#[test]
fn movielens_layouts_need_no_flags() {
    assert_eq!(imported("ratings", "ratings.dat", "1::9::5::978300760\n", &[]), "1|9|5|978300760");
    assert_eq!(imported("ratings", "u.data", "1\t9\t5\t978300760\n", &[]), "1|9|5|978300760");
    assert_eq!(imported("labels", "tags.dat", "1::9::so bad::978300760\n", &[]), "9|so bad");
    let flags = format!("9|Odd, The: \"A\"|01-Jan-1995||address|0|1|0|0|0|1{}\n", "|0".repeat(13));
    for (name, movies) in [
        ("movies.dat", "9::Odd, The: \"A\"::Action|Comedy\n"),
        ("movies.csv", "movieId,title,genres\n9,\"Odd, The: \"\"A\"\"\",Action|Comedy\n"),
        ("movies.jsonl", r#"{"id": 9, "name": "Odd, The: \"A\"", "tags": ["Action", "Comedy"]}"#),
        ("u.item", &flags),
    ] {
        assert_eq!(imported("documents", name, movies, &[]), "9|Odd, The: \"A\"|Action|Comedy");
        assert_eq!(imported("labels", name, movies, &[]), "9|Action\n9|Comedy");
    }
    let none = "movieId,title,genres\n1,A,(no genres listed)\n2,B,War\n";
    assert_eq!(imported("labels", "movies.csv", none, &[]), "2|War");
    assert_eq!(imported("documents", "movies.csv", none, &[]), "1|A|\n2|B|War");
}

#[test]
fn it_asks_when_unsure_and_takes_the_answer() {
    let odd = "who,item,rating\nann,1,5\n";
    refused("ratings", "r.csv", odd, r#"line 1: which of "who", "item", "rating" is the user? Name it with --column"#);
    assert_eq!(imported("ratings", "r.csv", odd, &["--column", "user=WHO"]), "ann|1|5|");

    let rivals = "user,item_id,movie_id,rating\nann,1,2,5\n";
    refused("ratings", "r.csv", rivals, r#"line 1: each of "item_id", "movie_id" could be the item"#);
    assert_eq!(imported("ratings", "r.csv", rivals, &["-c", "item=movie_id"]), "ann|2|5|");

    let prose = "id,title,lead,story\n1,T,a,b\n";
    refused("documents", "d.csv", prose, r#"line 1: is one of "lead", "story" the text?"#);
    assert_eq!(imported("documents", "d.csv", prose, &["-c", "text=lead", "-c", "text=story"]), "1|T|a\n\nb");
    assert_eq!(imported("documents", "d.csv", prose, &["-c", "text="]), "1|T|");

    refused("ratings", "r.csv", "1;2;5\n", "line 1: no header names the fields");
    assert_eq!(imported("ratings", "r.csv", "1;2;5\n", &["--header", "item,user,rating"]), "2|1|5|");
    assert_eq!(imported("sessions", "s.csv", "user,item\nann,1\n", &["-c", "session=user"]), "ann|1||ann");
}

#[test]
fn bad_rows_are_refused_by_line() {
    for (row, cause) in [
        ("a,1,good", "the rating \"good\" is not a number"),
        ("a,1,inf", "the rating \"inf\" is not a number"),
        ("a,1,\"1,234\"", "the comma in \"1,234\" could mark decimals or thousands"),
        ("a,1,4,5", "4 values under 3 column names"),
        ("a,9.78031E+12,4", "a spreadsheet has rounded the id"),
        ("a,\"1,4\nb,2,3", "a quote opens a value and nothing closes it"),
        ("a,\"1,4\nb,\"2\",3", "a quote opens a value and nothing closes it"),
        ("(2 rows)", "one value under 3 column names"),
        ("Total,3,9", "this looks like a row of totals"),
    ] {
        refused("ratings", "r.csv", format!("user,item,rating\n\n\"x\ny\",1,5\n{row}\n"), &format!("line 5: {cause}"));
    }
    refused("ratings", "r.csv", "", "the file is empty");
    refused("ratings", "r.csv", "user,item,rating\na,,5\n", "every row lacks a value: line 2 has no item");
    refused("ratings", "r.csv.gz", &gzipped(CLEAN)[..40], "line ");
    refused("ratings", "r.xlsx", "PK", "save this as CSV");
    refused(
        "labels",
        "l.jsonl",
        "{\"item\": 1, \"label\": \"a\"}\n{\"item\": 2,\n",
        "line 2: expected one whole JSON object",
    );
    refused("documents", "d.csv", "id,text\n7,a\n7.0,b\n", "line 3: another document has the id \"7\", at line 2");
}

#[test]
fn quotes_inside_an_unquoted_value_are_text() {
    let file = "id\ttitle\ttext\n1\t\"Heat\" (1995)\ta 12\" record\n";
    assert_eq!(imported("documents", "d.tsv", file, &[]), "1|\"Heat\" (1995)|a 12\" record");
}

#[test]
fn a_key_that_first_appears_late_is_still_read() {
    let file = "{\"session\": 1, \"item\": 2}\n".repeat(1200) + r#"{"session": 1, "item": 3, "user": "ann"}"#;
    assert!(imported("sessions", "s.jsonl", file, &[]).ends_with("1|2||\n1|3||ann"));
}

#[test]
fn skipped_rows_and_unused_columns_are_told() {
    let site = Site::new();
    site.write("r.csv", "user,item,rating,when\na,1,5,x\na,2,n/a,x\n,3,4,x\n");
    let (_, out, notes) = site.run(&["import", "site.db", "ratings", "r.csv"]);
    assert_eq!(out, "ratings: 1 added, 2 skipped\n");
    assert!(notes.contains("left out the columns \"when\"") && notes.contains("line 3 has no rating"), "{notes}");
}

#[test]
fn repeating_adds_nothing_and_a_repeated_click_is_kept() {
    let site = Site::new();
    let import = ["import", "site.db", "sessions", "s.csv"];
    site.write("s.csv", "session,item,at\ns,a,1.0\ns,b,\ns,b,\n");
    assert_eq!(site.ok(&import), "sessions: 3 added\n");
    assert_eq!(site.ok(&[&import[..], &["s.csv"]].concat()), "sessions: 0 added, 3 already there\n");
    site.write("s.csv", "session,item,at\ns,a,1\ns,b,\ns,b,\ns,b,\n");
    assert_eq!(site.ok(&import), "sessions: 1 added, 3 already there\n");
    assert_eq!(site.rows("sessions"), "s|a|1|\ns|b||\ns|b||\ns|b||");

    site.write("d.csv", "id,text\n1,old\n2,same\n2,same\n");
    site.ok(&["import", "site.db", "documents", "d.csv"]);
    site.write("d.csv", "id,text\n1,new\n2,same\n");
    assert_eq!(
        site.ok(&["import", "site.db", "documents", "d.csv"]),
        "documents: 0 added, 1 changed, 1 already there\n"
    );
    assert_eq!(site.rows("documents"), "1||new\n2||same");
}

#[test]
fn a_failed_import_changes_nothing() {
    let site = Site::new();
    site.write("old.csv", CLEAN);
    site.write("new.csv", "user,item,rating\ncy,1,2\n");
    site.write("bad.csv", "user,item,rating\ncy,2,2\ncy,3,?\n");
    site.write("none.csv", "user,item,rating\n");
    site.ok(&["import", "site.db", "ratings", "old.csv"]);
    site.fails(&["import", "site.db", "ratings", "new.csv", "bad.csv", "--replace"], 3, "bad.csv: line 3");
    site.fails(&["import", "site.db", "ratings", "new.csv", "absent.csv"], 3, "absent.csv");
    site.fails(&["import", "site.db", "ratings", "none.csv", "--replace"], 3, "no rows to replace");
    assert_eq!(site.rows("ratings"), ROWS);
    site.ok(&["import", "site.db", "ratings", "new.csv", "--replace"]);
    assert_eq!(site.rows("ratings"), "cy|1|2|");
}
