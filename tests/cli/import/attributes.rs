use super::{assert_tells, imported};
use crate::Site;

#[test]
fn a_row_for_each_value_and_a_column_for_each_attribute_are_alike() {
    let rows = "mug|brand|Acme\nmug|price|7.5\nmug|colour|red\nmug|colour|blue\npot|price|1200";
    for file in [
        "item,name,value\nmug,brand,Acme\nmug,price,7.50\nmug,colour,red\nmug,colour,blue\npot,price,1200\n",
        "sku,name,description,Brand,Price,Colour\nmug,A mug,Holds tea,Acme,$7.50,red|blue\npot,A pot,,N/A,\"1,200.00\",\n",
        "sku;brand;price;colour\nmug;Acme;7,50 €;red|blue\npot;#REF!;1.200;\n",
        r#"[{"id": "mug", "brand": {"name": "Acme"}, "price": 7.5, "colour": ["red", "blue"]}, {"id": "pot", "price": 1200}]"#,
    ] {
        assert_eq!(imported("attributes", "a.txt", file, &[]), rows, "{file}");
    }
    let chosen = imported("attributes", "a.csv", "sku,name,brand,stock\nmug,A mug,Acme,3\n", &["-c", "value=brand"]);
    assert_eq!(chosen, "mug|brand|Acme");
}

#[test]
fn numbers_are_quantities_codes_are_text_and_the_date_is_published() {
    let site = Site::new();
    site.import("attributes", "a.csv", "id,size,zip,model,Release Date\n1,42,01234,12e3,31/01/2024\n", &[]);
    assert_eq!(site.rows("attributes"), "1|size|42\n1|zip|01234\n1|model|12e3\n1|published|2024-01-31T00:00:00");
    let long = imported("attributes", "a.csv", "item,name,value\n1,Published,20240131\n", &[]);
    assert_eq!(long, "1|published|2024-01-31T00:00:00");
    let types = site.ok(&["sql", "site.db", "--csv", "SELECT typeof(value) AS t FROM recsys_attributes"]);
    assert_eq!(types, "t\ninteger\ntext\ntext\ntext\n");
}

#[test]
fn a_new_value_takes_the_place_of_the_old_one() {
    let site = Site::new();
    site.import("attributes", "a.csv", "id,price,brand\nmug,7,Acme\npot,20,Acme\n", &[]);
    assert_tells(&site.import("attributes", "a.csv", "id,price\nmug,8\n", &[]), "1 added, 1 removed");
    assert_eq!(site.rows("attributes"), "mug|brand|Acme\npot|price|20\npot|brand|Acme\nmug|price|8");
}

#[test]
fn a_code_is_text_however_much_it_looks_like_a_number() {
    let file = "id,Variant SKU,version,ISBN-13,price\nmug,1.10,2.0,\"=\"\"0123\"\"\",1.10\n";
    let rows = "mug|variant_sku|1.10\nmug|version|2.0\nmug|isbn_13|0123\nmug|price|1.1";
    assert_eq!(imported("attributes", "a.csv", file, &[]), rows);
}

#[test]
fn users_have_attributes_too_but_none_that_single_them_out() {
    let rows = "7|country|DE\n7|age|31\n7|status|inactive\n8|country|FR";
    for file in [
        "user,name,value\n7,country,DE\n7,age,31\n7,status,inactive\n8,country,FR\nNULL,country,FR\n",
        "Customer ID,Name,Last Name,E-mail,Country,Age,Status\n7,Ann,Lee,ann@example.com,DE,31,inactive\n8,Bo,,,FR,,\n",
        r#"[{"id": 7, "password_hash": "x", "country": "DE", "age": 31, "status": "inactive"}, {"id": 8, "country": "FR"}]"#,
    ] {
        assert_eq!(imported("user_attributes", "a.txt", file, &[]), rows, "{file}");
    }
    let site = Site::new();
    site.import("user_attributes", "a.csv", "user,country,plan\nann,DE,free\nbo,FR,free\n", &[]);
    site.ok(&["sql", "site.db", "SELECT recsys_forget('bo')"]);
    site.import("user_attributes", "a.csv", "user,country,plan\nann,AT,\nbo,FR,free\n", &[]);
    assert_eq!(site.rows("user_attributes"), "ann|country|AT");
}
