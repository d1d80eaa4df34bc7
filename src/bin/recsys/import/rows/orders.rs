//! Shopify's order export, and those of WooCommerce's usual plugins.
//!
//! They give an order's details on its first line only, or pack all of its lines into one row. They name a
//! variant, where the catalogue has the product.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::Connection;

use super::columns::{Header, cell, joined};
use super::products::{SKU, plain_sku};
use crate::import::sink::{Sink, Tally};
use crate::import::values::{self, excerpt};
use crate::output::counted;

/// The names of the columns for the order, the customer and the time.
const DETAILS: [&str; 3] =
    ["ordernumber orderid name", "email emailbilling billingemail customeremail", "createdat orderdate paidat"];
/// The same for a line's product id, SKU, name and quantity.
const LINE: [&str; 4] = [
    "itemproductid productid",
    "lineitemsku itemsku sku",
    "lineitemname itemname productname name",
    "lineitemquantity itemquantity quantity quantityrefund qty",
];
/// Their keys in a packed line, as in `name:Mug|product_id:7|quantity:2`.
const PACKED: [&str; 4] = ["product_id:", "sku:", "name:", "quantity:"];

pub struct Orders {
    details: [Option<usize>; 3],
    line: [Option<usize>; 4],
    packed: Vec<usize>,
    /// For each field, the columns that the user has named instead.
    chosen: Vec<Option<Vec<usize>>>,
    /// The order's first row.
    first: Vec<String>,
    /// Whether that row's status says that the order is no purchase.
    is_withdrawn: bool,
    catalogue: Catalogue,
    unlisted: Tally,
}

impl Orders {
    /// `None` for any other file, or if the user has said which column is the item.
    pub fn of(sink: &Sink, header: &Header) -> Result<Option<Self>> {
        let (flags, has) = (sink.flags, |names| header.find(names).is_some());
        let is_shopify = has("name") && has("lineitemsku lineitemname");
        let is_woocommerce = has("ordernumber orderid")
            && (has("lineitem1")
                || has("orderstatus status") && has("emailbilling billingemail") && has("sku productid itemname"));
        if !(is_shopify || is_woocommerce) || !flags.kind.may_hold_orders() || !flags.chosen("item").is_empty() {
            return Ok(None);
        }
        let chosen = |name| (!flags.chosen(name).is_empty()).then(|| header.chosen(flags, name)).transpose();
        let is_packed = |&column: &usize| header.folded[column].strip_prefix("lineitem").is_some_and(values::is_digits);
        let mut line = LINE.map(|names| header.find(names));
        let details = DETAILS.map(|names| header.find(names));
        line[2] = line[2].filter(|&name| Some(name) != details[0]);
        Ok(Some(Self {
            details,
            line,
            packed: (0..header.names.len()).filter(is_packed).collect(),
            chosen: flags.kind.fields().iter().map(|field| chosen(field.name)).collect::<Result<_>>()?,
            first: Vec::new(),
            is_withdrawn: false,
            catalogue: Catalogue::read(sink.db)?,
            unlisted: Tally::default(),
        }))
    }

    pub fn row(&mut self, line: usize, cells: &[String], is_withdrawn: bool, sink: &mut Sink) -> Result<()> {
        if !["", cell(&self.first, self.details[0])].contains(&cell(cells, self.details[0])) || self.first.is_empty() {
            (self.first, self.is_withdrawn) = (cells.to_vec(), is_withdrawn);
        }
        let [order, customer, at] = self.details.map(|column| cell(&self.first, column));
        let packed = self.packed.iter().map(|&column| cell(cells, Some(column))).filter(|packed| !packed.is_empty());
        let unpack =
            |packed| PACKED.map(|key| str::split(packed, '|').find_map(|part| part.strip_prefix(key)).unwrap_or(""));
        let own = self.packed.is_empty().then(|| self.line.map(|column| cell(cells, column)));
        for [product, sku, name, quantity] in packed.map(unpack).chain(own) {
            // A line that was refunded or edited away by itself has no quantity left.
            let is_withdrawn = self.is_withdrawn || quantity == "0";
            let (product, sku) = (values::unguarded(product), plain_sku(sku));
            let item = self.catalogue.find(product, sku, name).unwrap_or_else(|| {
                let written = [product, sku, name].into_iter().find(|id| !id.is_empty()).unwrap_or_default();
                if !is_withdrawn {
                    self.unlisted.add(|| excerpt(written));
                }
                written
            });
            let fields =
                sink.flags.kind.fields().iter().zip(&self.chosen).map(|(field, chosen)| match (chosen, field.name) {
                    (Some(columns), _) => Some(joined(field, columns, cells))
                        .filter(|own| !own.is_empty())
                        .unwrap_or_else(|| joined(field, columns, &self.first)),
                    (_, "user") => customer.to_lowercase(),
                    (_, "item") => item.into(),
                    (_, "kind") => "purchase".into(),
                    (_, "amount") => quantity.into(),
                    (_, "at") => at.into(),
                    _ => order.into(),
                });
            let mut fields: Vec<String> = fields.collect();
            if is_withdrawn { sink.withdraw_row(line, &fields) } else { sink.row(line, &fields) }?;
            // A refund without its purchase would undo an earlier order.
            if let Some(kind) = sink.flags.kind.position("kind").filter(|_| self.is_withdrawn) {
                fields[kind] = "refund".into();
                sink.clear(line, &fields)?;
            }
        }
        Ok(())
    }

    pub fn finish(self, sink: &mut Sink) {
        if let Some(first) = self.unlisted.first {
            sink.note(format!(
                "found no product for {}, such as {first}; import the products first, as documents and as attributes",
                counted(self.unlisted.count, "line")
            ));
        }
    }
}

/// The imported products, by what an order may call them.
struct Catalogue {
    by_code: HashMap<String, String>,
    by_title: HashMap<String, String>,
    by_id: HashMap<String, String>,
}

impl Catalogue {
    fn read(db: &Connection) -> Result<Self> {
        let map = |sql: &str| db.prepare(sql)?.query_map([], |row| row.try_into())?.collect::<rusqlite::Result<_>>();
        let unique = "GROUP BY 1 HAVING count(*) = 1";
        Ok(Self {
            by_code: map(&format!(
                "SELECT CAST(value AS TEXT), item FROM main.recsys_attributes
                 WHERE name = '{SKU}' AND value <> '' AND item <> '' {unique}"
            ))?,
            by_title: map(&format!(
                "SELECT title, id FROM main.recsys_documents WHERE title <> '' AND id <> '' {unique}"
            ))?,
            by_id: map("SELECT id, id FROM main.recsys_documents WHERE id <> ''")?,
        })
    }

    /// A line's name is the product's title, then perhaps ` - ` and the variant.
    fn find(&self, product: &str, sku: &str, name: &str) -> Option<&str> {
        let name = values::text(name);
        let titles = [name.as_str()].into_iter().chain(name.rmatch_indices(" - ").map(|(end, _)| &name[..end]));
        let by_code = self.by_id.get(product).or(self.by_code.get(sku)).or(self.by_id.get(sku));
        by_code.or_else(|| titles.into_iter().find_map(|title| self.by_title.get(title))).map(String::as_str)
    }
}
