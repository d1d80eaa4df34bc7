//! The training options that say what a search finds.

use serde_json::Value;

use super::reader::{OptionReader, strings};
use crate::error::Result;

/// What a shopper may be shown of any product. A supplier, a cost or a note may be private.
#[rustfmt::skip]
const PUBLIC: &[&str] = &[
    "brand", "brands", "category", "categories", "subcategory", "subcategories", "type", "types", "tag", "tags",
    "author", "authors", "colour", "colours", "color", "colors", "sku", "skus",
];
/// Words that may stand beside those in a name, as in `product_type` and `categories.name`.
const NEUTRAL: &[&str] = &[
    "name", "names", "title", "label", "product", "products", "item", "variant", "variants", "main", "primary",
    "parent", "sub",
];

/// The attributes whose values a search finds.
#[derive(Clone, Debug)]
pub struct Searchable(Option<Vec<String>>);

impl Searchable {
    pub(super) fn read(read: &mut OptionReader) -> Result<Self> {
        let names = read.typed("searchable", "a list of attributes' names", strings)?;
        Ok(Self(names.map(|names| names.iter().map(|name| name.trim().to_lowercase()).collect())))
    }

    /// Those that the option names.
    pub fn given(&self) -> &[String] {
        self.0.as_deref().unwrap_or_default()
    }

    /// `name` is in lower case.
    pub fn holds(&self, name: &str) -> bool {
        self.0.as_ref().map_or_else(|| is_public(name), |given| given.iter().any(|own| own == name))
    }
}

/// Every word of the name must be known, so that `supplier_sku` and `author_email` are not.
fn is_public(name: &str) -> bool {
    let words = name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty() && !NEUTRAL.contains(word));
    // A name in camel case has lost its capitals.
    let is_public = |word: &str| {
        let mut bare = NEUTRAL.iter().filter_map(|other| word.strip_prefix(other).or_else(|| word.strip_suffix(other)));
        PUBLIC.contains(&word) || bare.any(|bare| PUBLIC.contains(&bare))
    };
    words.map(is_public).reduce(|all, each| all && each).unwrap_or(false)
}

pub(super) fn synonyms(read: &mut OptionReader) -> Result<Vec<Vec<String>>> {
    let has_words = |phrase: &String| phrase.contains(char::is_alphanumeric);
    let group = |group: &Value| strings(group).filter(|group| group.len() > 1 && group.iter().all(has_words));
    let wanted = "a list of groups of two or more words or phrases, such as [[\"sofa\", \"couch\"]]";
    Ok(read.typed("synonyms", wanted, |groups| groups.as_array()?.iter().map(group).collect())?.unwrap_or_default())
}
