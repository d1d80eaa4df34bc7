//! Which of a file's columns holds each field: by the user's word, or else by a usual name.

use anyhow::{Result, bail};
use unicode_normalization::UnicodeNormalization;

use super::Reading;
use super::kind::Field;
use super::values::excerpt;

/// For each field, the columns that hold it.
pub struct Mapping(Vec<Vec<usize>>);

/// `userId`, `User ID` and `user_id` are one name.
pub fn folded(name: &str) -> String {
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// How many fields `header` seems to name, which tells a header from the lines above it.
pub fn recognised(reading: &Reading, header: &[String]) -> usize {
    reading.kind.fields().iter().filter(|field| !candidates(reading, field, header).is_empty()).count()
}

fn chosen<'a>(reading: &'a Reading, field: &Field) -> Vec<&'a str> {
    reading.columns.iter().filter(|(name, _)| name == field.name).map(|(_, column)| column.as_str()).collect()
}

/// The columns called `name`. An exact spelling beats the others, so that `--column` can pick between them.
fn named(header: &[String], name: &str, exact_first: bool) -> Vec<usize> {
    let all = 0..header.len();
    let exact: Vec<usize> = all.clone().filter(|&column| header[column] == name).collect();
    let name = folded(name);
    if exact_first && !exact.is_empty() || name.is_empty() {
        exact
    } else {
        all.filter(|&column| folded(&header[column]) == name).collect()
    }
}

fn candidates(reading: &Reading, field: &Field, header: &[String]) -> Vec<usize> {
    let chosen = chosen(reading, field);
    if !chosen.is_empty() {
        return chosen.iter().filter(|name| !name.is_empty()).flat_map(|name| named(header, name, true)).collect();
    }
    let tier = |names: &&str| names.split_whitespace().flat_map(|name| named(header, name, false)).collect::<Vec<_>>();
    field.aliases.iter().map(tier).find(|found| !found.is_empty()).unwrap_or_default()
}

fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().filter(|name| !name.is_empty()).take(30).map(|name| excerpt(name)).collect::<Vec<_>>().join(", ")
}

impl Mapping {
    /// Fails with a question wherever a guess could be wrong.
    pub fn new(reading: &Reading, header: &[String]) -> Result<Self> {
        let fields = reading.kind.fields();
        let mapping = Self(fields.iter().map(|field| candidates(reading, field, header)).collect());
        let spare = mapping.unused(header);
        for (field, found) in fields.iter().zip(&mapping.0) {
            let (name, chosen) = (field.name, chosen(reading, field));
            if let Some(absent) = chosen.iter().find(|name| !name.is_empty() && named(header, name, true).is_empty()) {
                bail!("there is no column {}; the columns are {}", excerpt(absent), listed(header));
            }
            if found.is_empty() && field.required {
                bail!("which of {} is the {name}? Name it with --column {name}=COLUMN", listed(header));
            }
            if found.is_empty() && name == "text" && chosen.is_empty() && !spare.is_empty() {
                bail!("is one of {spare} the text? Name it with --column text=COLUMN, or give --column text= for none");
            }
            let date_and_time = found.iter().map(|&column| folded(&header[column])).eq(["date", "time"]);
            let joinable = field.joiner().is_some() && (name != "at" || date_and_time || !chosen.is_empty());
            if found.len() > 1 && !joinable {
                let rivals = listed(found.iter().map(|&column| &header[column]));
                bail!("each of {rivals} could be the {name}; choose with --column {name}=COLUMN");
            }
        }
        Ok(mapping)
    }

    /// The names of the columns that no field takes, for a message.
    pub fn unused(&self, header: &[String]) -> String {
        let taken = |column| self.0.iter().any(|columns| columns.contains(&column));
        listed(header.iter().enumerate().filter(|&(column, _)| !taken(column)).map(|(_, name)| name))
    }

    /// One row's fields, in the table's order.
    pub fn pick(&self, reading: &Reading, cells: &[String]) -> Vec<String> {
        let join = |(field, columns): (&Field, &Vec<usize>)| {
            let parts = columns.iter().filter_map(|&column| cells.get(column)).filter(|cell| !cell.is_empty());
            parts.map(String::as_str).collect::<Vec<_>>().join(field.joiner().unwrap_or_default())
        };
        reading.kind.fields().iter().zip(&self.0).map(join).collect()
    }
}
