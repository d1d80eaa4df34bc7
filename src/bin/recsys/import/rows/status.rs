//! Whether a row's status rules it out: an item that is not published, or an order that is no purchase.

use anyhow::Result;

use super::columns::{Header, cell, folded};
use crate::import::kind::{InputKind, STATUS};
use crate::import::options::Flags;
use crate::import::values;

const ITEM_COLUMNS: &str = "status poststatus productstatus publishstatus publicationstatus state visibility \
                            catalogvisibility visibilityincatalog";
const UNPUBLISHED: &str = "draft autodraft unpublished pending pendingreview scheduled future private hidden unlisted \
                           archived inactive disabled trash trashed deleted spam";
const ORDER_COLUMNS: &str = "status orderstatus financialstatus paymentstatus poststatus";
const UNSOLD: &str = "cancelled canceled void voided failed declined expired refunded trash draft autodraft \
                      checkoutdraft";

#[derive(Default)]
pub struct Status {
    /// The columns in which one of `words` rules a row out.
    columns: Vec<usize>,
    words: &'static str,
    cancelled_at: Option<usize>,
    is_draft: Option<usize>,
    /// WooCommerce's, where all but 1 is a draft or private. Shopify's may be false for a product that is on sale.
    published: Option<usize>,
    /// Shopify gives a status only on the first row of a product or an order, which this column names.
    group: Option<usize>,
    withdrawn_group: Option<String>,
}

impl Status {
    pub fn new(flags: &Flags, header: &Header) -> Result<Self> {
        // A customer's status is one more attribute.
        if flags.kind == InputKind::UserAttributes {
            return Ok(Self::default());
        }
        let is_of_orders = flags.kind.may_hold_orders();
        let (names, words) = if is_of_orders { (ORDER_COLUMNS, UNSOLD) } else { (ITEM_COLUMNS, UNPUBLISHED) };
        if !flags.chosen(STATUS).is_empty() {
            return Ok(Self { columns: header.chosen(flags, STATUS)?, words, ..Self::default() });
        }
        let kinds = header.chosen(flags, "kind")?;
        let columns = names.split(' ').filter_map(|name| header.find(name)).filter(|column| !kinds.contains(column));
        let mut status = Self { columns: columns.collect(), words, ..Self::default() };
        if is_of_orders {
            status.cancelled_at = header.find("cancelledat canceledat");
            status.group = header.find("lineitemname").and(header.find("name"));
        } else {
            status.is_draft = header.find("draft isdraft");
            status.published = header.find("visibilityincatalog").and(header.find("published"));
            status.group = header.find("handle urlhandle");
        }
        Ok(status)
    }

    pub fn reads(&self, column: usize) -> bool {
        self.columns.contains(&column) || [self.cancelled_at, self.is_draft, self.published].contains(&Some(column))
    }

    pub fn rules_out(&mut self, cells: &[String]) -> bool {
        let words: Vec<String> = self.columns.iter().map(|&column| folded(cell(cells, Some(column)))).collect();
        let (group, published) = (cell(cells, self.group), cell(cells, self.published));
        // WooCommerce's own names start with `wc-`.
        let is_out = words.iter().any(|word| self.words.split(' ').any(|out| out == word.trim_start_matches("wc")))
            || !values::is_missing(cell(cells, self.cancelled_at))
            || is_true(cell(cells, self.is_draft))
            || !published.is_empty() && !is_true(published)
            || self.withdrawn_group.as_deref() == Some(group) && words.iter().all(String::is_empty);
        self.withdrawn_group = (is_out && !group.is_empty()).then(|| group.into());
        is_out
    }
}

fn is_true(cell: &str) -> bool {
    let cell = values::unguarded(cell);
    ["true", "t", "yes"].iter().any(|word| cell.eq_ignore_ascii_case(word))
        || matches!(values::number(cell), Ok(Some(1.0)))
}
