//! What a live list has to look up, worked out once for each version of a model and of the schema.

use rusqlite::Connection;

use crate::error::{Result, invalid};
use crate::model::ledger::Listing;
use crate::options::Options;
use crate::store::dataset::Reader;
use crate::store::events::WITH_SESSIONS;
use crate::store::input::InputTable;
use crate::store::marks::OF_EVENTS;
use crate::store::snapshot::Snapshot;
use crate::store::{catalog, quoted};

pub struct LivePlan {
    pub options: Options,
    pub logs: Vec<Lookup>,
    /// In the table that says which items there are.
    pub items: Option<Lookup>,
}

/// One input, and the column by which its rows are found.
pub struct Lookup {
    pub kind: &'static str,
    /// As SQL, in which the table is `t`.
    pub table: String,
    pub column: String,
    /// The query for all `fields` and the rowid; `None` if there are no rowids.
    pub select: Option<String>,
    pub fields: usize,
    /// Where a lookup means going through the table, the statement that would spare that.
    missing_index: Option<String>,
}

impl LivePlan {
    pub fn new(db: &Connection, snapshot: &Snapshot) -> Result<Self> {
        let options = catalog::options(db, &snapshot.pages.version.name)?;
        let (reader, mut logs) = (Reader::new(db, &options.inputs)?, Vec::new());
        // An input that is missing leaves the others live.
        let lookup = |kind, field: usize| match reader.table(kind) {
            Ok(Some(table)) if table.columns[field].is_some() => Lookup::new(&table, field).map(Some),
            Ok(_) | Err(crate::error::Error::Invalid(_)) => Ok(None),
            Err(other) => Err(other),
        };
        for kind in OF_EVENTS {
            logs.extend(lookup(
                kind,
                WITH_SESSIONS.iter().find(|input| input.kind == kind).map_or(0, |input| input.user),
            )?);
        }
        let items = match snapshot.model().ledger.standing.get(&snapshot.pages)?.listing {
            Listing::Documents => lookup("documents", 0)?,
            Listing::Vectors => lookup("vectors", 0)?,
            Listing::Events => None,
        };
        drop(reader);
        Ok(Self { options, logs, items })
    }
}

impl Lookup {
    pub fn new(table: &InputTable, field: usize) -> Result<Self> {
        let column = table.column(field);
        let mut plan = table
            .db
            .prepare(&format!("EXPLAIN QUERY PLAN SELECT 1 FROM {} t WHERE {column} IN (?1, ?2)", table.name))?;
        let steps: Vec<String> = plan.query_map([0, 0], |row| row.get(3))?.collect::<rusqlite::Result<_>>()?;
        let create_index = || {
            let (name, own) = (&table.input.table, table.columns[field].as_deref().unwrap_or_default());
            let schema = table
                .input
                .schema
                .as_ref()
                .filter(|&schema| schema != "main")
                .map_or(String::new(), |schema| quoted(schema) + ".");
            let for_views = if table.has_rowid { "" } else { "; for a view, index the table behind it" };
            format!(
                "CREATE INDEX {schema}{} ON {}({}){for_views}",
                quoted(&format!("{name}_by_{own}")),
                quoted(name),
                quoted(own)
            )
        };
        Ok(Self {
            kind: table.input.kind,
            table: table.name.clone(),
            column,
            select: table.has_rowid.then(|| table.select()),
            fields: table.columns.len(),
            missing_index: steps.iter().any(|step| step.starts_with("SCAN")).then(create_index),
        })
    }

    /// Whether a lookup goes through more than `most` rows, of those that meet a `condition`.
    pub fn scans_more_than(&self, db: &Connection, most: usize, condition: &str) -> Result<bool> {
        let beyond = || {
            db.prepare(&format!("SELECT 1 FROM {} t WHERE {condition} LIMIT 1 OFFSET {most}", self.table))?.exists([])
        };
        Ok(self.missing_index.is_some() && beyond()?)
    }

    /// Whether there is no index, and no bound either on what a view does to give its first rows.
    pub fn scans_a_view(&self) -> bool {
        self.missing_index.is_some() && self.select.is_none()
    }

    pub fn require_index(&self, db: &Connection, most: usize) -> Result<()> {
        match &self.missing_index {
            Some(remedy) if self.scans_more_than(db, most, "1")? => {
                Err(invalid!("the option \"live\" would scan all of {} for each list; run {remedy}", self.table))
            }
            _ => Ok(()),
        }
    }
}
