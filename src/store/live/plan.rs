//! What a live list has to look up, worked out once for each version of a model and of the schema.

use std::sync::Arc;

use rusqlite::Connection;

use crate::error::{Error, Result};
use crate::model::ledger::Listing;
use crate::options::{About, Input, Options};
use crate::store::dataset::is_absent;
use crate::store::input::{InputTable, Lookup};

pub struct LivePlan {
    pub options: Options,
    /// The inputs of events, and those of users' attributes, by their users.
    pub logs: Vec<Keyed>,
    pub profiles: Vec<Keyed>,
    /// The input that says which items there are.
    pub items: Option<Keyed>,
}

/// One input, and the field by which its rows are found.
pub struct Keyed {
    pub table: Arc<InputTable>,
    pub field: usize,
    pub lookup: Lookup,
}

impl LivePlan {
    pub fn new(db: &Connection, options: Options, listing: Listing) -> Result<Self> {
        let keyed = |is_wanted: &dyn Fn(&Input) -> bool| -> Result<Vec<Keyed>> {
            let inputs = options.inputs.all.iter().filter(|input| is_wanted(input));
            inputs.filter_map(|input| Keyed::new(db, input).transpose()).collect()
        };
        let mut logs = keyed(&|input| input.kind.about == About::Events)?;
        // A table without users matters only for the sessions that it shares with another.
        let with_users = Vec::from_iter(logs.iter().filter(|log| log.has_key()).map(|log| log.table.input.kind.name));
        logs.retain(|log| with_users.contains(&log.table.input.kind.name));
        let profiles = keyed(&|input| input.kind.about == About::Users)?;
        let items = match listing {
            Listing::Documents => keyed(&|input| input.kind.name == "documents")?.pop(),
            Listing::Vectors => keyed(&|input| input.kind.name == "vectors")?.pop(),
            Listing::Events => None,
        };
        Ok(Self { options, logs, profiles, items })
    }
}

impl Keyed {
    /// `None` for an input that is missing, which leaves the others live.
    fn new(db: &Connection, input: &Input) -> Result<Option<Self>> {
        let table = match InputTable::open(db, input) {
            Err(Error::Invalid(_)) => return Ok(None),
            _ if is_absent(db, input)? => return Ok(None),
            table => Arc::new(table?),
        };
        let field = input.kind.user_field().unwrap_or(0);
        Ok(Some(Self { lookup: Lookup::new(db, &table, field)?, table, field }))
    }

    pub fn has_key(&self) -> bool {
        self.table.columns[self.field].is_some()
    }
}
