//! Shopify's and WooCommerce's exports.

use super::{assert_tells, imported};
use crate::Site;

const SHOPIFY_PRODUCTS: &str = "\
Handle,Title,Body (HTML),Vendor,Type,Tags,Published,Option1 Name,Option1 Value,Variant SKU,Variant Price,Image Src,Status
mug,Tea mug,\"<p>Holds <b>tea</b>.</p>\n<p>Glazed.</p>\",Acme,Cups,\"tea, gift\",true,Colour,Red,MUG-R,7.50,a.jpg,active
mug,,,,,,,,Blue,'0042,8.00,,
mug,,,,,,,,,,,b.jpg,
pot,Teapot,Pours.,Acme,,,true,Title,Default Title,,20.00,,active
urn,Urn,Soon.,Acme,,,false,Size,Small,URN-S,90.00,,draft
urn,,,,,,,,Large,URN-L,95.00,,
";

const SHOPIFY_ORDERS: &str = "\
Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Cancelled at,Id
#1,Ann@example.com,paid,2024-01-31 10:00:00 +0100,2,Tea mug - Blue,8.00,0042,,901
#1,,,,1,Teapot,20.00,,,
#2,bob@example.com,refunded,2024-02-01 10:00:00 +0000,1,Tea mug - Green,7.50,,,902
#3,cy@example.com,paid,2024-02-02 10:00:00 +0000,1,Teapot,20.00,,2024-02-03 10:00:00 +0000,903
#4,,paid,2024-02-04 10:00:00 +0000,1,Old spoon,1.00,SPOON,,904
";

const WOOCOMMERCE_PRODUCTS: &str = r#"ID,Type,SKU,Name,Published,"Visibility in catalog","Short description",Description,"Regular price",Categories,Tags,Parent
10,variable,MUG,"Tea mug",1,visible,"Holds tea.","<p>Glazed.</p>\nWhite.",,"Kitchen > Cups, Gifts\, small",tea,
11,variation,MUG-R,"Tea mug - Red",1,visible,,,7.5,,,MUG
12,variation,MUG-B,"Tea mug - Blue",1,visible,,,8,,,id:10
20,simple,,Teapot,1,visible,,Pours.,20,,,
30,simple,,Urn,-1,visible,,Soon.,90,,,
"#;

fn shop(products: &str) -> Site {
    let site = Site::new();
    for kind in ["documents", "attributes", "labels"] {
        assert_tells(&site.import(kind, "products.csv", products, &[]), "skipped 1 row as unpublished");
    }
    site
}

#[test]
fn a_shopify_product_is_one_item_whatever_its_variants() {
    let renamed = SHOPIFY_PRODUCTS.replace("Handle", "URL handle").replace("Body (HTML)", "Description");
    for products in [SHOPIFY_PRODUCTS, &renamed.replace("Variant ", "")] {
        let site = shop(products);
        assert_eq!(site.rows("documents"), "mug|Tea mug|Holds tea. Glazed.\npot|Teapot|Pours.");
        assert_eq!(site.rows("labels"), "mug|tea\nmug|gift\nmug|Cups");
        let mug =
            "mug|brand|Acme\nmug|tag|tea\nmug|tag|gift\nmug|type|Cups\nmug|price|7.5\nmug|sku|MUG-R\nmug|sku|0042";
        assert_eq!(site.rows("attributes"), format!("{mug}\npot|brand|Acme\npot|price|20"));
    }
}

#[test]
fn shopify_orders_name_the_products_of_the_catalogue() {
    let site = shop(SHOPIFY_PRODUCTS);
    let said = site.import("events", "orders.csv", SHOPIFY_ORDERS, &[]);
    assert_tells(&said, "skipped 2 rows as cancelled, failed or refunded");
    assert_tells(&said, "found no product for 1 line, such as \"SPOON\"");
    let events = [
        "ann@example.com|mug|purchase|2|2024-01-31T09:00:00|#1",
        "ann@example.com|pot|purchase|1|2024-01-31T09:00:00|#1",
        "|SPOON|purchase|1|2024-02-04T10:00:00|#4",
    ];
    assert_eq!(site.rows("events"), events.join("\n"));
    assert_tells(&site.import("events", "orders.csv", SHOPIFY_ORDERS, &[]), "0 added");
}

#[test]
fn a_woocommerce_product_is_one_item_whatever_its_variations() {
    let site = shop(WOOCOMMERCE_PRODUCTS);
    assert_eq!(site.rows("documents"), "10|Tea mug|Holds tea. Glazed. White.\n20|Teapot|Pours.");
    assert_eq!(site.rows("labels"), "10|Kitchen > Cups\n10|Gifts, small\n10|tea");
    assert_tells(&site.rows("attributes"), "10|sku|MUG\n10|price|7.5\n10|sku|MUG-R\n10|sku|MUG-B\n20|price|20");
}

#[test]
fn woocommerce_orders_are_read_from_its_plugins_and_its_api() {
    let events =
        "ann@example.com|10|purchase|2|2024-01-31T10:00:00|5\nann@example.com|20|purchase|1|2024-01-31T10:00:00|5";
    for orders in [
        "Order Number,Order Status,Order Date,Email (Billing),SKU,Item Name,Quantity (- Refund)\n\
         5,Completed,2024-01-31 10:00,ann@example.com,MUG-B,Tea mug - Blue,2\n\
         5,Completed,2024-01-31 10:00,ann@example.com,,Teapot,1\n\
         6,Failed,2024-01-31 11:00,bob@example.com,,Teapot,1\n",
        "order_id,order_date,status,customer_email,line_item_1,line_item_2,line_item_3\n\
         5,2024-01-31 10:00:00,completed,ann@example.com,name:Tea mug|product_id:10|quantity:2,name:Teapot|product_id:20|quantity:1,\n",
    ] {
        let site = shop(WOOCOMMERCE_PRODUCTS);
        site.import("events", "orders.csv", orders, &[]);
        assert_eq!(site.rows("events"), events, "{orders}");
    }
    let api = r#"[{"id": 5, "customer_id": 0, "date_created_gmt": "2024-01-31T10:00:00",
                   "line_items": [{"id": 77, "product_id": 10, "quantity": 2, "sku": "MUG-B"}]},
                  {"id": 6, "customer_id": 3, "date_created_gmt": "2024-01-31T11:00:00",
                   "line_items": [{"id": 78, "product_id": 20, "quantity": 1, "sku": ""}]}]"#;
    let events = "|10|purchase|2|2024-01-31T10:00:00|5\n3|20|purchase|1|2024-01-31T11:00:00|6";
    assert_eq!(imported("events", "orders.json", api, &["--kind", "purchase"]), events);
}

#[test]
fn a_woocommerce_draft_stays_one_however_a_spreadsheet_writes_minus_one() {
    for spelling in ["(1)", "1-", "-1.0"] {
        assert!(
            !shop(&WOOCOMMERCE_PRODUCTS.replace(",-1,", &format!(",{spelling},"))).rows("documents").contains("Urn")
        );
    }
}

#[test]
fn an_order_finds_a_sku_that_looks_like_a_number() {
    let site = shop(&SHOPIFY_PRODUCTS.replace("MUG-R", "1.10").replace("Default Title,", "Default Title,1.1"));
    site.import("events", "orders.csv", SHOPIFY_ORDERS.replace("SPOON", "1.10"), &[]);
    assert_tells(&site.rows("events"), "|mug|purchase|1|2024-02-04T10:00:00|#4");
}

#[test]
fn a_product_that_is_withdrawn_leaves_with_its_attributes_and_labels() {
    let shopify = ["draft", "Archived", "unlisted"].map(|status| ("a.jpg,active", format!("a.jpg,{status}")));
    let woocommerce = ["0,visible", "-1,visible", "'-1,visible", "2,visible", "1,hidden"]
        .map(|status| ("mug\",1,visible", format!("mug\",{status}")));
    for (products, changes, left) in
        [(SHOPIFY_PRODUCTS, &shopify[..], "pot|"), (WOOCOMMERCE_PRODUCTS, &woocommerce[..], "20|")]
    {
        for (published, withdrawn) in changes {
            let site = shop(products);
            site.import("documents", "products.csv", products.replace(published, withdrawn), &[]);
            for kind in ["documents", "attributes"] {
                let rows = site.rows(kind);
                assert!(!rows.is_empty() && rows.lines().all(|row| row.starts_with(left)), "{withdrawn}: {rows}");
            }
            assert_eq!(site.rows("labels"), "");
        }
    }
}

#[test]
fn shopifys_published_column_does_not_decide() {
    let site = shop(&SHOPIFY_PRODUCTS.replace("true", "false"));
    assert_eq!(site.rows("documents").lines().count(), 2);
}

#[test]
fn a_draft_is_skipped_where_each_variant_is_an_item() {
    let rows = imported("documents", "p.csv", SHOPIFY_PRODUCTS, &["-c", "id=Variant SKU", "-c", "text="]);
    assert_eq!(rows, "MUG-R|Tea mug|\n0042||");
}

#[test]
fn every_line_of_a_cancelled_order_is_skipped_where_the_item_is_named() {
    let orders = SHOPIFY_ORDERS.replace("Ann@example.com,paid", "Ann@example.com,voided");
    let rows = imported("events", "o.csv", orders, &["-c", "item=Lineitem name", "-c", "session=Name"]);
    assert_eq!(rows, "|Old spoon|||2024-02-04T10:00:00|#4");
}

#[test]
fn tags_that_a_product_has_lost_go() {
    let site = shop(SHOPIFY_PRODUCTS);
    for (tags, left) in [("gift", "mug|gift\nmug|Cups"), ("", "mug|Cups")] {
        for kind in ["attributes", "labels"] {
            site.import(kind, "products.csv", SHOPIFY_PRODUCTS.replace("tea, gift", tags), &[]);
        }
        assert_eq!(site.rows("labels"), left);
        assert_eq!(site.rows("attributes").matches("|tag|").count(), left.lines().count() - 1);
    }
}

#[test]
fn an_order_ends_as_the_latest_export_says() {
    let earlier = "ann@example.com|mug|purchase|1|2023-01-01T00:00:00|#0";
    let first = "ann@example.com|mug|purchase|2|2024-01-31T09:00:00|#1";
    let header = SHOPIFY_ORDERS.lines().next().unwrap();
    for (status, cancelled_at, left) in
        [("voided", "", None), ("refunded", "", None), ("paid", "2024-02-01", None), ("paid", "", Some(first))]
    {
        let site = shop(SHOPIFY_PRODUCTS);
        let order = "#0,ann@example.com,paid,2023-01-01,1,Tea mug,8,,,900";
        site.import("events", "orders.csv", format!("{header}\n{order}"), &[]);
        site.import("events", "orders.csv", SHOPIFY_ORDERS, &[]);
        let order = format!("#1,ann@example.com,{status},2024-01-31 10:00:00 +0100,2,Tea mug,8,,{cancelled_at},901");
        site.import("events", "orders.csv", format!("{header}\n{order}"), &[]);
        let rows = [Some(earlier), left, Some("|SPOON|purchase|1|2024-02-04T10:00:00|#4")];
        assert_eq!(site.rows("events"), rows.into_iter().flatten().collect::<Vec<_>>().join("\n"), "{status}");
    }
}

#[test]
fn orders_that_came_before_their_products_find_them_when_imported_again() {
    let site = Site::new();
    site.import("events", "orders.csv", SHOPIFY_ORDERS, &[]);
    site.import("documents", "products.csv", SHOPIFY_PRODUCTS, &[]);
    assert_tells(&site.import("events", "orders.csv", SHOPIFY_ORDERS, &[]), "2 added, 2 removed");
}

#[test]
fn an_order_from_woocommerces_api_is_a_purchase_until_it_fails() {
    let site = Site::new();
    let order = r#"[{"id": 5, "status": "?", "customer_id": 3, "date_created_gmt": "2024-01-31T10:00:00",
                     "line_items": [{"id": 77, "product_id": 10, "quantity": 2}]}]"#;
    for (status, events) in [("failed", ""), ("processing", "3|10|purchase|2|2024-01-31T10:00:00|5"), ("cancelled", "")]
    {
        site.import("events", "orders.json", order.replace('?', status), &["--kind", "purchase"]);
        assert_eq!(site.rows("events"), events);
    }
}

#[test]
fn no_refund_outlives_the_order_that_it_belongs_to() {
    let site = shop(SHOPIFY_PRODUCTS);
    site.import("events", "e.csv", "user,item,kind,at,session\nbob@example.com,mug,refund,2024-02-01 10:00,#2", &[]);
    site.import("events", "orders.csv", SHOPIFY_ORDERS, &[]);
    assert!(!site.rows("events").contains("#2"));
}
