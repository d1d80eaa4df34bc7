//! The JSON that a writer returns.

use std::time::Instant;

use serde_json::{Value, json};

use crate::options::Json;

pub struct Summary {
    started: Instant,
    pub fields: Json,
    pub warnings: Vec<String>,
}

impl Default for Summary {
    fn default() -> Self {
        Self { started: Instant::now(), fields: Json::new(), warnings: Vec::new() }
    }
}

impl Summary {
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.fields.insert(name.into(), value.into());
    }

    /// As of now.
    pub fn json(&self) -> Json {
        let mut all = self.fields.clone();
        all.extend([
            ("seconds".into(), json!(self.started.elapsed().as_millis() as f64 / 1e3)),
            ("warnings".into(), json!(self.warnings)),
        ]);
        all.values_mut().for_each(shorten);
        all
    }
}

/// Prints a float32 as its own shortest decimal, and not as that of the float64 that it was widened to.
pub fn shorten(value: &mut Value) {
    match value {
        Value::Array(values) => values.iter_mut().for_each(shorten),
        Value::Object(values) => values.values_mut().for_each(shorten),
        _ if value.is_f64() => {
            *value = json!(value.as_f64().and_then(|wide| (wide as f32).to_string().parse::<f64>().ok()))
        }
        _ => {}
    }
}
