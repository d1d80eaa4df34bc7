//! What a report may show. It gets passed around, so it holds only what a site's visitors see too, or what is named.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::database::Model;
use crate::failure::{self, Failure};
use crate::items::Texts;
use crate::output::plain;

/// Whole names only: `price` is on every page of a shop, and `cost_price` on none.
const PUBLIC: &str = "artist author brand categories category collection color colour director genre label lang \
                      language material price published publisher section series size sku style tag topic type year";
/// Words that say nothing of what a column holds, as in `product_type` and `brands.name`.
const FILLERS: [&str; 4] = ["product", "products", "item", "name"];
/// The parts of the summary that the page draws as they are. They hold only counts and weights.
const FIGURES: [&str; 7] = ["algorithm", "users", "seconds", "loss", "read", "skipped", "blend"];
/// Of the settings that are lists or tables, those that name no column, value or item.
const PUBLIC_LISTS: [&str; 5] = ["kinds", "roles", "goal", "signals", "rating_scale"];

/// The names of the attributes that are left out, in lower case.
pub struct Withheld(Vec<String>);

impl Withheld {
    /// Takes out of `attributes` those that are neither public nor `named`, and does the same for the labels.
    pub fn take(
        attributes: &mut BTreeMap<String, Texts>,
        labels: &mut Texts,
        model: &Model,
        named: &[String],
    ) -> Result<Self> {
        // Labels may be read from any column of a table of one's own.
        let column = model.options.get("labels").and_then(|input| input["label"].as_str());
        let column = column.unwrap_or("label").to_lowercase();
        let named: Vec<String> = named.iter().map(|name| name.trim().to_lowercase()).collect();
        if let Some(unknown) = named.iter().find(|&name| !attributes.contains_key(name) && *name != column) {
            let known = attributes.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            bail!(Failure::Usage(format!("no item has the attribute {unknown:?}; the model has [{known}]")));
        }
        let is_private = |name: &String, texts: &Texts| !named.contains(name) && !is_public(name, texts);
        let mut names: Vec<String> =
            attributes.iter().filter(|(name, texts)| is_private(name, texts)).map(|(name, _)| name.clone()).collect();
        attributes.retain(|name, _| !names.contains(name));
        if is_private(&column, labels) {
            labels.clear();
            names.push(column);
        }
        if !names.is_empty() {
            failure::note(&format!("left out what may be private: {}; --attribute NAME shows one", names.join(", ")));
        }
        Ok(Self(names))
    }

    /// What the page shows of a model's summary.
    pub fn summary(&self, summary: &Value) -> Value {
        let is_plain =
            |name: &str, value: &Value| PUBLIC_LISTS.contains(&name) || !value.is_array() && !value.is_object();
        let mut settings = summary["settings"].as_object().cloned().unwrap_or_default();
        settings.retain(|name, value| is_plain(name, value) && !value.as_str().is_some_and(|text| self.is_in(text)));
        let warnings =
            summary["warnings"].as_array().into_iter().flatten().map(|warning| self.message(&plain(warning)));
        let figures = FIGURES.into_iter().filter_map(|name| Some((name, summary.get(name)?.clone())));
        figures.chain([("settings", settings.into()), ("warnings", warnings.collect())]).collect()
    }

    /// A message about a private attribute may quote its values.
    pub fn message(&self, text: &str) -> String {
        if self.is_in(text) { "A message is left out here, since it may be about a private attribute." } else { text }
            .into()
    }

    fn is_in(&self, text: &str) -> bool {
        let spaced = |text: &str| format!(" {} ", words(text).join(" "));
        self.0.iter().any(|name| spaced(text).contains(&spaced(name)))
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// An `author` is public, but not where it is an e-mail address.
fn is_public(name: &str, texts: &Texts) -> bool {
    let name: String = words(name).into_iter().filter(|word| !FILLERS.contains(&word.as_str())).collect();
    let is_address = |word: &str| word.split_once('@').is_some_and(|(who, host)| !who.is_empty() && host.contains('.'));
    PUBLIC.split(' ').any(|public| name == public || name.strip_suffix('s') == Some(public))
        && !texts.values().flatten().flat_map(|text| text.split(' ')).any(is_address)
}
