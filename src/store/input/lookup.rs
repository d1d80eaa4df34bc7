//! Whether an input's rows can be found by one of its fields with index lookups alone.

use rusqlite::Connection;

use super::may_be_new;
use super::table::{Column, InputTable};
use crate::data::marks::Mark;
use crate::error::Result;
use crate::store::quoted;

/// The tables that a lookup has to go through.
pub struct Lookup {
    scans: Vec<Scan>,
}

pub struct Scan {
    /// As SQL.
    pub table: String,
    is_joined: bool,
    has_rowid: bool,
    /// The statement that would spare it.
    pub remedy: String,
}

/// The steps of a query, in SQLite's words.
pub fn plan_of(db: &Connection, select: &str) -> Result<Vec<String>> {
    let mut plan = db.prepare(&format!("EXPLAIN QUERY PLAN {select}"))?;
    Ok(plan.raw_query().mapped(|row| row.get(3)).collect::<rusqlite::Result<_>>()?)
}

impl Lookup {
    /// A lookup goes from the field's table back to the input's own, and from there to the other joined ones.
    pub fn new(db: &Connection, table: &InputTable, field: usize) -> Result<Self> {
        let path = table.path_to(table.source_of(field));
        let hops = table.links().map(|(_, link)| match path.contains(&link.key.source) {
            true => (&link.holder, link.collation.as_str()),
            false => (&link.key, ""),
        });
        let hops = table.columns[field].iter().map(|column| (column, "")).chain(hops);
        let scans = hops.filter_map(|(column, collation)| Scan::find(db, table, column, collation).transpose());
        Ok(Self { scans: scans.collect::<Result<_>>()? })
    }

    /// The tables of which more than `most` rows are gone through, to find those that are new since the mark.
    pub fn scans_of_more_than(&self, db: &Connection, most: usize, mark: Option<&Mark>) -> Result<Vec<&Scan>> {
        let mut long = Vec::new();
        for scan in &self.scans {
            let range = may_be_new(mark.filter(|_| !scan.is_joined));
            let beyond = format!("SELECT 1 FROM {} t WHERE {range} LIMIT 1 OFFSET {most}", scan.table);
            long.extend(db.prepare(&beyond)?.exists([])?.then_some(scan));
        }
        Ok(long)
    }

    /// Those for which there is no bound, since nothing says what a view does to give its first rows.
    pub fn scans_of_views(&self) -> Vec<&Scan> {
        self.scans.iter().filter(|scan| !scan.has_rowid).collect()
    }
}

impl Scan {
    fn find(db: &Connection, table: &InputTable, column: &Column, collation: &str) -> Result<Option<Self>> {
        let (source, name) = (&table.sources[column.source], quoted(&column.name));
        let steps = plan_of(db, &format!("SELECT 1 FROM {} t WHERE t.{name}{collation} IN (?1, ?2)", source.sql))?;
        let remedy = || {
            let schema = table.input.schema.as_deref().filter(|&schema| schema != "main");
            format!(
                "CREATE INDEX {}{} ON {}({name}{collation}){}",
                schema.map_or(String::new(), |schema| quoted(schema) + "."),
                quoted(&format!("{}_by_{}", source.name, column.name)),
                quoted(&source.name),
                if source.has_rowid { "" } else { "; for a view, index the table behind it" }
            )
        };
        Ok(steps.iter().any(|step| step.starts_with("SCAN")).then(|| Self {
            table: source.sql.clone(),
            is_joined: column.source > 0,
            has_rowid: source.has_rowid,
            remedy: remedy(),
        }))
    }
}
