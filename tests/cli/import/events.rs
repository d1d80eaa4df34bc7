//! Logs: who did it, and what a second import of them adds.

use super::{assert_tells, imported, refused};
use crate::Site;

#[test]
fn an_event_needs_an_item_and_a_user_or_a_session() {
    let site = Site::new();
    let file =
        "user,item,kind,amount,at,session\nann,a,view,2.5,1,s\n,b,,,,s\nbob,c,,,,\n,d,view,1,2,\nann,,view,1,3,s\n";
    assert_tells(&site.import("events", "e.csv", file, &[]), "events: 3 added, 2 skipped");
    assert_eq!(site.rows("events"), "ann|a|view|2.5|1|s\n|b||||s\nbob|c||||");
    refused("events", "e.csv", "item,at\na,1\n", "line 1: which of \"item\", \"at\" is the user, or the session?");
    refused("events", "e.csv", "user,item,qty\na,1,two\n", "line 2: the amount \"two\" is not a number");
    let flagged = imported("events", "e.csv", "user,item,kind\nann,a,\nann,b,view\n", &["--kind", "purchase"]);
    assert_eq!(flagged, "ann|a|purchase|||\nann|b|view|||");
}

#[test]
fn the_other_amounts_show_which_mark_parts_thousands() {
    let file = |amounts: &str| {
        amounts.split(' ').fold("user;item;amount\n".into(), |all: String, one| all + "u;i;" + one + "\n")
    };
    for (amounts, read) in [
        ("1,200 2.5", "1200 2.5"),
        ("1.200 2,5", "1200 2.5"),
        ("1,200 2,5", "1.2 2.5"),
        ("1,200 1,000,000", "1200 1000000"),
        ("1.200 3", "1.2 3"),
        ("(3) 3- $4 (€1,200) 0.5", "-3 -3 4 -1200 0.5"),
    ] {
        let rows = imported("events", "e.csv", file(amounts), &[]);
        assert_eq!(rows.lines().map(|row| row.split('|').nth(3).unwrap()).collect::<Vec<_>>().join(" "), read);
    }
    refused("events", "e.csv", file("3 1,200"), "line 3: the comma in \"1,200\" could mark decimals or thousands");
    let with_time = "user;item;amount;at\nu;i;1.200;03/04/2024\nu;i;2,5;13/04/2024\n";
    assert_tells(&imported("events", "e.csv", with_time, &[]), "u|i||1200|2024-04-03T00:00:00|\n");
}

#[test]
fn a_mark_for_nobody_is_no_user_and_is_counted() {
    for mark in ["NULL", "\\N", "(not set)", "null", "None", "undefined", "NaN", "guest"] {
        let site = Site::new();
        let file = format!("user,item,rating,session\n{mark},a,1,s\n{mark},b,2,t\nNan,c,3,u\n");
        for (kind, rows) in [
            ("events", "|a||||s\n|b||||t\nNan|c||||u"),
            ("sessions", "s|a||\nt|b||\nu|c||Nan"),
            ("ratings", "Nan|c|3|"),
        ] {
            assert_tells(&site.import(kind, "log.csv", &file, &[]), "a mark for nobody in 2 rows");
            assert_eq!(site.rows(kind), rows, "{mark}");
        }
    }
    let file = "session,item,user\ns,a,0\nt,b,guest\nNULL,c,ann\n";
    assert_eq!(imported("sessions", "s.csv", file, &["--nobody", "0"]), "s|a||\nt|b||guest");
}

#[test]
fn a_column_that_is_probably_the_user_is_never_dropped() {
    for name in ["personId", "visitorid", "Cust No", "hashed_user_email", "shopper", "Email", "member_key", "client"] {
        let file = format!("session,item,user_agent,is_new_user,{name}\ns,a,Firefox,1,ann\n");
        assert_eq!(imported("sessions", "s.csv", &file, &[]), "s|a||ann", "{name}");
        assert_eq!(imported("events", "s.csv", &file, &[]), "ann|a||||s", "{name}");
        assert_eq!(imported("events", "s.csv", &file, &["-c", "user="]), "|a||||s", "{name}");
    }
    let rivals = "session,item,buyer,account_no\ns,a,ann,7\n";
    refused("events", "e.csv", rivals, "line 1: each of \"buyer\", \"account_no\" could be the user");
}

#[test]
fn the_surest_name_wins() {
    let file = "personId,user_id,StockCode,sku,InvoiceNo,visit,InvoiceDate,date\np,u,c,k,i,v,1,2\n";
    assert_eq!(imported("sessions", "s.csv", file, &[]), "v|k|2|u");
    assert_eq!(imported("documents", "d.csv", "handle,url,product_name,name,text\nh,u,p,n,t\n", &[]), "u|n|t");
}

#[test]
fn a_click_that_was_stored_without_its_user_gains_it() {
    let site = Site::new();
    site.import("sessions", "s.csv", "session,item\ns,a\ns,a\nt,b\n", &[]);
    let file = "session,item,user\ns,a,ann\ns,a,ann\nt,b,bob\nu,c,cy\n";
    assert_tells(&site.import("sessions", "s.csv", file, &[]), "1 added, 3 changed");
    assert_eq!(site.rows("sessions"), "s|a||ann\ns|a||ann\nt|b||bob\nu|c||cy");
}

#[test]
fn times_are_never_dropped_whatever_their_column_is_called() {
    let file = "user,item,rating,review_date\na,1,5,03/04/2024\n";
    refused("ratings", "r.csv", file, "line 2: \"03/04/2024\" could have the day or the month first");
}

#[test]
fn a_column_that_is_named_as_the_item_is_not_also_the_kind() {
    assert_eq!(imported("events", "e.csv", "user,event\nann,concert\n", &["-c", "item=event"]), "ann|concert||||");
}

#[test]
fn exports_may_overlap_unless_every_row_is_said_to_be_new() {
    let site = Site::new();
    site.import("events", "mon.csv", "user,item\nann,a\nann,a\n", &[]);
    let tuesday = "user,item\nann,a\nann,b\n";
    assert_tells(&site.import("events", "tue.csv", tuesday, &[]), "if all are new, give --append");
    assert_eq!(site.rows("events").lines().count(), 3);
    assert_tells(&site.import("events", "tue.csv", tuesday, &["--append"]), "2 added");
}

#[test]
fn a_large_import_leaves_the_indexes_as_they_were() {
    let site = Site::new();
    site.import("events", "e.csv", "user,item\nann,a\n", &[]);
    site.ok(&["sql", "site.db", "CREATE INDEX mine ON recsys_events (item)"]);
    let schema = || site.ok(&["sql", "site.db", "SELECT sql FROM sqlite_schema ORDER BY 1; PRAGMA integrity_check"]);
    let before = schema();
    let rows: String = (0..20_000).map(|row| format!("u{},i{row}\n", row % 97)).collect();
    assert_tells(&site.import("events", "e.csv", format!("user,item\n{rows}"), &[]), "20000 added");
    assert_eq!(schema(), before);
}
