//! Rows whose status rules them out, in files from no known shop.

use super::{assert_tells, imported};
use crate::Site;

#[test]
fn an_unpublished_item_is_skipped_and_removed() {
    for (column, published, withdrawn) in [
        ("status", "published", "draft"),
        ("Status", "", "ARCHIVED"),
        ("post_status", "publish", "future"),
        ("catalog_visibility", "search", "hidden"),
        ("draft", "false", "true"),
    ] {
        let site = Site::new();
        let file = |status| format!("id,title,text,tags,{column}\n1,Mug,a,tea,{published}\n2,Jug,b,milk,{status}\n");
        for kind in ["documents", "attributes", "labels"] {
            site.import(kind, "p.csv", file(published), &[]);
            assert!(!imported(kind, "p.csv", file(withdrawn), &[]).contains("2|"), "{kind} {withdrawn}");
        }
        assert_tells(&site.import("documents", "p.csv", file(withdrawn), &[]), "skipped 1 row as unpublished");
        assert_eq!((site.rows("documents").as_str(), site.rows("labels").as_str()), ("1|Mug|a", "1|tea"));
        assert!(!site.rows("attributes").contains("2|"));
    }
    let posts = r#"[{"id": 1, "status": "private", "title": "Plans"}, {"id": 2, "status": "publish", "title": "Rye"}]"#;
    assert_eq!(imported("documents", "p.json", posts, &[]), "2|Rye|");
}

#[test]
fn an_items_last_row_decides() {
    let file = "id,title,status\n1,Old,draft\n1,New,active\n2,Gone,active\n2,Gone,draft\n";
    assert_eq!(imported("documents", "p.csv", file, &[]), "1|New|");
    assert_eq!(imported("attributes", "p.csv", file, &[]), "1|status|active");
}

#[test]
fn the_column_of_the_status_can_be_named_or_left_out() {
    let file = "id,text,status,stage\n1,a,pending,live\n2,b,sold,draft\n";
    assert_eq!(imported("documents", "p.csv", file, &["-c", "status="]), "1||a\n2||b");
    assert_eq!(imported("documents", "p.csv", file, &["-c", "status=stage"]), "1||a");
}

#[test]
fn a_cancelled_line_is_no_event_but_a_refund_is_one() {
    let file = "user,item,kind,status\nann,a,buy,paid\nann,b,buy,Cancelled\nann,a,refund,refunded\n";
    assert_eq!(imported("events", "e.csv", file, &[]), "ann|a|buy|||\nann|a|refund|||");
    assert_eq!(
        imported("events", "e.csv", "user,item,status\nann,a,failed\n", &["-c", "kind=status"]),
        "ann|a|failed|||"
    );
}
