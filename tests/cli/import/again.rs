//! Tonight's export over last night's, and several files in one command.

use super::assert_tells;
use crate::Site;

/// The table after each file has had a command of its own.
fn in_turn(kind: &str, files: &[&str]) -> String {
    let site = Site::new();
    files.iter().for_each(|file| drop(site.import(kind, "f.csv", file, &[])));
    site.rows(kind)
}

/// The table after one command with both files, however often it is run.
fn together(kind: &str, first: &str, second: &str) -> String {
    let site = Site::new();
    site.write("2.csv", second);
    site.import(kind, "1.csv", first, &["2.csv"]);
    let rows = site.rows(kind);
    assert_tells(&site.import(kind, "1.csv", first, &["2.csv"]), ": 0 added");
    assert_eq!(site.rows(kind), rows);
    rows
}

#[test]
fn a_rating_ends_as_the_latest_export_says() {
    let ratings = |files: &[&str]| {
        let files: Vec<String> = files.iter().map(|rows| format!("user,item,rating,at\n{rows}")).collect();
        in_turn("ratings", &files.iter().map(String::as_str).collect::<Vec<_>>())
    };
    assert_eq!(ratings(&["u,a,5\nu,b,2", "u,a,1", "u,a,5"]), "u|b|2|\nu|a|5|");
    assert_eq!(ratings(&["u,a,5,9", "u,a,1,9", "u,a,5,9"]), "u|a|5|9");
    assert_eq!(ratings(&["u,a,5\nu,a,1", "u,a,1\nu,a,5"]), "u|a|1|\nu|a|5|");
    assert_eq!(ratings(&["u,a,5,9", "u,a,1"]), "u|a|1|");
    assert_eq!(ratings(&["u,a,5", "u,a,5,9"]), "u|a|5|9");
    assert_eq!(ratings(&["u,a,5,9", "u,a,1,3"]), "u|a|5|9\nu|a|1|3", "an older rating does not displace a newer one");
}

#[test]
fn an_item_loses_the_values_that_its_row_has_lost() {
    let files = ["id,tags,brand\nmug,a|b,Acme\npot,a,Acme\nurn,a,Acme", "id,tags\nmug,b\npot,"];
    assert_eq!(in_turn("labels", &files), "urn|a\nmug|b");
    assert_eq!(in_turn("attributes", &files), "mug|brand|Acme\npot|brand|Acme\nurn|tags|a\nurn|brand|Acme\nmug|tags|b");
    let long = ["item,name,value\nmug,tag,a\nmug,price,7", "item,name,value\nmug,tag,\npot,price,8"];
    assert_eq!(in_turn("attributes", &long), "mug|price|7\npot|price|8");
}

#[test]
fn an_order_is_replaced_but_not_what_shares_its_number() {
    let others = "session,user,item,kind,amount,at\n5,ann,a,view,,9\n5,bob,a,,1,7\n5,ann,a,,-1,9";
    let order = |lines| format!("order_id,user,at,item,quantity,status\n{lines}");
    let (before, after) = (order("5,ann,9,a,1,paid\n5,ann,9,b,1,paid"), order("5,ann,9,a,3,paid"));
    let left = "ann|a|view||9|5\nbob|a||1|7|5\nann|a||-1|9|5";
    assert_eq!(in_turn("events", &[others, &before, &after]), format!("{left}\nann|a||3|9|5"));
    let cancelled = order("5,ann,9,a,1,wc-cancelled");
    assert_eq!(in_turn("events", &[others, &before, &cancelled]), left);
    assert_eq!(in_turn("sessions", &[&before, &cancelled]), "");
}

#[test]
fn the_files_of_one_command_add_up() {
    assert_eq!(together("events", "user,item\nann,a", "user,item\nann,a"), "ann|a||||\nann|a||||");
    assert_eq!(together("events", "user,item,at\nann,a,1", "user,item,at\nann,a,1"), "ann|a|||1|");
    assert_eq!(together("labels", "id,tags\nmug,a|b\npot,c", "id,tags\nmug,b|c\npot,"), "mug|a\nmug|b\npot|c\nmug|c");
    let order = |line| format!("order_id,item,at,status\n{line}");
    assert_eq!(together("events", &order("5,a,9,paid"), &order("5,b,9,paid")), "|a|||9|5\n|b|||9|5");
    assert_eq!(together("events", &order("5,a,9,paid"), &order("5,a,9,cancelled")), "");
    assert_eq!(together("events", &order("5,a,9,failed"), &order("5,a,9,paid")), "|a|||9|5");
}
