//! Shopify's and WooCommerce's product exports, which have a row for each variant. A product is one item.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use super::columns::{Header, cell, joined};
use crate::import::kind::InputKind;
use crate::import::options::Flags;
use crate::import::sink::Sink;
use crate::import::{markup, values};

/// The attribute by which `orders` finds a variant's product.
pub const SKU: &str = "sku";
/// Each attribute with its column's names, and whether it is also a label.
const FACTS: [(&str, &str, bool); 5] = [
    ("brand", "vendor brands", false),
    ("type", "customproducttype producttype", true),
    ("category", "productcategory standardproducttype categories", true),
    ("tag", "tags", true),
    ("type", "type", true),
];

#[derive(Default)]
pub struct Products {
    is_woocommerce: bool,
    id: Option<usize>,
    parent: Option<usize>,
    title: Option<usize>,
    texts: Vec<usize>,
    sku: Option<usize>,
    price: Option<usize>,
    /// Each attribute's name, its column, and whether it is also a label.
    facts: Vec<(&'static str, usize, bool)>,
    /// For each product met so far, whether it is withdrawn.
    met: HashMap<String, bool>,
    priced: HashSet<String>,
    /// A WooCommerce variant may name its product by that product's own SKU.
    by_sku: HashMap<String, String>,
}

impl Products {
    /// `None` for any other file, or if the user has said which column is the item.
    pub fn of(flags: &Flags, header: &Header) -> Result<Option<Self>> {
        let has = |names| header.find(names).is_some();
        let is_shopify = has("handle urlhandle") && has("title") && has("bodyhtml variantsku variantprice option1name");
        let is_woocommerce = has("id") && has("name") && has("visibilityincatalog");
        let is_overruled = ["id", "item", "label", "name", "value"].iter().any(|field| !flags.chosen(field).is_empty());
        if !flags.kind.describes_items() || is_overruled || !(is_woocommerce || is_shopify && !has("id")) {
            return Ok(None);
        }
        let columns = |field, usual: &[&str]| match flags.chosen(field)[..] {
            [] => Ok(usual.iter().filter_map(|names| header.find(names)).collect()),
            _ => header.chosen(flags, field),
        };
        // WooCommerce's own `Type` says only whether a product has variants.
        let facts = FACTS.iter().filter(|(_, names, _)| !is_woocommerce || *names != "type");
        Ok(Some(Self {
            is_woocommerce,
            id: header.find("id handle urlhandle"),
            parent: header.find("parent"),
            title: columns("title", &["title name"])?.first().copied(),
            texts: columns("text", &["shortdescription", "bodyhtml description"])?,
            sku: header.find("variantsku sku"),
            price: header.find("variantprice regularprice price"),
            facts: facts.filter_map(|&(name, names, is_label)| Some((name, header.find(names)?, is_label))).collect(),
            ..Self::default()
        }))
    }

    pub fn row(&mut self, line: usize, cells: &[String], is_withdrawn: bool, sink: &mut Sink) -> Result<()> {
        let (sku, parent) = (plain_sku(cell(cells, self.sku)), plain_sku(cell(cells, self.parent)));
        let id = values::id(match parent.strip_prefix("id:") {
            _ if parent.is_empty() => values::unguarded(cell(cells, self.id)),
            Some(id) => id,
            None => self.by_sku.get(parent).map_or(parent, String::as_str),
        })
        .with_context(|| format!("line {line}"))?;
        let is_first = parent.is_empty() && !self.met.contains_key(&id);
        if is_first {
            self.met.insert(id.clone(), is_withdrawn);
            self.by_sku.extend(self.is_woocommerce.then(|| (sku.into(), id.clone())));
            if is_withdrawn {
                sink.withdraw_item(line, &id)?;
            } else {
                self.clear(line, &id, sink)?;
            }
        }
        if self.met.get(&id) == Some(&true) {
            return Ok(());
        }
        let facts = self.facts.iter().filter(|_| is_first).flat_map(|&(name, column, is_label)| {
            let is_list = self.is_woocommerce || name == "tag";
            parts(cell(cells, Some(column)), is_list).into_iter().map(move |value| (name, value, is_label))
        });
        match sink.flags.kind {
            InputKind::Documents if is_first => {
                sink.row(line, &[id.as_str(), cell(cells, self.title), &self.text(cells)])
            }
            InputKind::Labels => {
                facts.filter(|fact| fact.2).try_for_each(|(_, label, _)| sink.row(line, &[&id, &label]))
            }
            InputKind::Attributes => {
                facts.into_iter().try_for_each(|(name, value, _)| sink.row(line, &[id.as_str(), name, &value]))?;
                // A variation that is switched off has no price, but old orders still name its SKU.
                let price = Some(cell(cells, self.price))
                    .filter(|price| !is_withdrawn && !values::is_blank(price) && self.priced.insert(id.clone()));
                let own = [("price", price.unwrap_or_default()), (SKU, sku)].into_iter();
                own.filter(|(_, value)| !value.is_empty())
                    .try_for_each(|(name, value)| sink.row(line, &[id.as_str(), name, value]))
            }
            _ => Ok(()),
        }
    }

    /// A tag or a price that the export no longer has must go.
    fn clear(&self, line: usize, id: &str, sink: &mut Sink) -> Result<()> {
        let mut names =
            self.facts.iter().map(|fact| fact.0).chain(self.price.map(|_| "price")).chain(self.sku.map(|_| SKU));
        match sink.flags.kind {
            InputKind::Labels => sink.clear(line, &[id, ""]),
            InputKind::Attributes => names.try_for_each(|name| sink.clear(line, &[id, name, ""])),
            _ => Ok(()),
        }
    }

    fn text(&self, cells: &[String]) -> String {
        let html = joined(&InputKind::Documents.fields()[2], &self.texts, cells);
        // WooCommerce writes a line break as `\n`.
        markup::text_of(&if self.is_woocommerce { html.replace("\\n", "\n") } else { html })
    }
}

/// Shopify puts an apostrophe before a SKU that starts with a digit, for the sake of spreadsheets.
pub fn plain_sku(cell: &str) -> &str {
    values::unguarded(cell).trim_start_matches('\'')
}

/// In a list, commas part the values, and `\,` is a comma within one.
fn parts(cell: &str, is_list: bool) -> Vec<String> {
    let cell = if is_list { cell.replace("\\,", "\0").replace(',', "\n").replace('\0', ",") } else { cell.into() };
    cell.lines().map(str::trim).filter(|part| !part.is_empty()).map(String::from).collect()
}
