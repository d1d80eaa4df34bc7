//! An input's `where` as SQL. A value matches however a table spells it: 1, '1' and `true` alike, and in any case.

use rusqlite::types::Value as SqlValue;
use serde_json::Value;

use super::table::{Column, Source};
use crate::error::Result;
use crate::ids::Id;
use crate::options::Input;
use crate::store::{literal, values};

/// It is never NULL, and the planner makes no use of it, so rows keep their order and lookups their index.
pub fn condition(sources: &[Source], input: &Input) -> Result<String> {
    let test = |(name, allowed): &(String, Vec<Value>)| {
        let column = Column::find(sources, name, "where", input)?.sql();
        let literals = Vec::from_iter(allowed.iter().flat_map(literals)).join(", ");
        let or_null = if allowed.contains(&Value::Null) { format!(" OR {column} ISNULL") } else { String::new() };
        Ok(format!("({column} COLLATE NOCASE IN ({literals}){or_null})"))
    };
    let tests: Vec<String> = input.filters.iter().map(test).collect::<Result<_>>()?;
    Ok(if tests.is_empty() { "1".into() } else { format!("CASE WHEN {} THEN 1 ELSE 0 END", tests.join(" AND ")) })
}

fn literals(value: &Value) -> Vec<String> {
    let truth = match value {
        Value::String(text) => text.to_lowercase().parse().ok().or(["0", "1"].contains(&&**text).then(|| text == "1")),
        Value::Number(number) => number.as_f64().filter(|&number| number == 0.0 || number == 1.0).map(|one| one == 1.0),
        other => other.as_bool(),
    };
    let spellings = match (truth, Id::from_json(value)) {
        (Some(truth), _) => {
            let words = [truth.to_string(), truth.to_string()[..1].into()].map(SqlValue::Text);
            values::spellings(Id::Integer(truth.into())).into_iter().chain(words).collect()
        }
        (_, Some(id)) => values::spellings(id),
        // An empty text is no value, here as in every field.
        _ => vec![SqlValue::Text(String::new())],
    };
    let written = |value| match value {
        SqlValue::Text(text) => cases(&text).iter().map(|text| literal(text)).collect(),
        SqlValue::Blob(bytes) => {
            vec![format!("x'{}'", String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))))]
        }
        number => vec![values::shown((&number).into())],
    };
    spellings.into_iter().flat_map(written).collect()
}

/// NOCASE knows only ASCII, so other letters are given in their usual cases.
fn cases(text: &str) -> Vec<String> {
    let (lower, mut rest) = (text.to_lowercase(), text.chars());
    let capital =
        rest.next().into_iter().flat_map(char::to_uppercase).collect::<String>() + &rest.as_str().to_lowercase();
    if text.is_ascii() { vec![text.into()] } else { vec![text.into(), lower, capital, text.to_uppercase()] }
}
