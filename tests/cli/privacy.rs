//! The files that the command writes get passed around, and must show no more than they are meant to.

use std::fs;

use crate::Site;

const PRIVATE: [&str; 8] =
    ["cost_price", "7.1234", "supplier", "buyer@", "wholesale", "Backroom", "ann@staff", "Secret Mills"];

#[test]
fn a_report_holds_only_public_attributes_and_named_ones() {
    let site = Site::demo();
    site.ok(&[
        "sql",
        "site.db",
        "CREATE TABLE products AS
         SELECT *, 'Alder' AS Brand_Name, 9.75 AS price, 7.1234 AS cost_price, 'buyer@mills.example' AS supplier_email,
                'Secret Mills' AS supplier, 'ann@staff.example' AS author
         FROM recsys_documents;
         INSERT INTO recsys_attributes SELECT id, 'wholesale category', 'Backroom' FROM products;
         INSERT INTO recsys_attributes SELECT id, 'Tags', 'Handmade' FROM products",
    ]);
    let documents = r#"documents={"table": "products", "attributes": ["Brand_Name", "price", "cost_price", "supplier_email", "author"]}"#;
    let labels = r#"labels={"table": "products", "item": "id", "label": "supplier"}"#;
    site.ok(&["train", "site.db", "--set", documents, "--set", labels, "--set", "epochs=1"]);
    let shown = |flags: &[&str], parts: &[&'static str]| -> Vec<&str> {
        site.ok(&[&["report", "site.db"], flags].concat());
        let page = fs::read_to_string(site.path("report.html")).unwrap();
        parts.iter().copied().filter(|part| page.contains(part)).collect()
    };
    let public = ["Alder", "9.75", "Handmade", "\"rmse\""];
    assert_eq!(shown(&[], &[&public[..], &PRIVATE].concat()), public);
    let named = ["--no-evaluate", "--attribute", "Cost_Price", "--attribute", "supplier"];
    assert_eq!(shown(&named, &PRIVATE), ["cost_price", "7.1234", "Secret Mills"]);
    site.fails(&["report", "site.db", "--no-evaluate"], 0, "private: author, cost_price, supplier_email");
    site.fails(&["report", "site.db", "--attribute", "cots"], 2, "no item has the attribute \"cots\"");
}

#[cfg(unix)]
#[test]
fn a_file_that_is_replaced_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let site = Site::demo();
    symlink("out", site.path("link")).unwrap();
    for (command, mode) in [
        (&["report", "site.db", "--no-evaluate", "-o", "out"][..], 0o600),
        (&["export", "site.db", "related", "-o", "link"], 0o600),
        (&["export", "site.db", "items", "-o", "out"], 0o640),
        (&["export", "site.db", "words", "-o", "out"], 0o664),
    ] {
        site.write("out", "");
        fs::set_permissions(site.path("out"), PermissionsExt::from_mode(mode)).unwrap();
        site.ok(command);
        let file = site.path("out").metadata().unwrap();
        assert!(file.len() > 0 && file.permissions().mode() & 0o777 == mode, "{command:?}: {file:?}");
    }
}
