//! What looks wrong about the input tables themselves.

use super::dataset::Reader;
use super::marks::OF_EVENTS;
use crate::error::{Result, excerpt, invalid};

/// The names, without their separators, that plainly stand for a field.
const USUAL_NAMES: [(&str, &str); 2] = [
    (
        "at",
        "time timestamp ts date datetime created createdat createdon createddate occurredat eventtime eventdate eventtimestamp",
    ),
    ("kind", "type event action verb eventtype eventname eventkind actiontype interaction interactiontype"),
];

impl Reader<'_> {
    /// For when no document was found. Without documents every item of the events is listed, so that is an error if
    /// the options name a table, or if the model `had_documents`.
    pub fn require_documents(&self, had_documents: bool) -> Result<()> {
        match self.inputs.documents.as_ref().filter(|input| had_documents || !input.is_default) {
            Some(input) => Err(invalid!(
                "\"{}\" holds no documents, so nothing was changed; fill it, or train with \"documents\": null to list \
                 every item of the events",
                excerpt(&input.table)
            )),
            None => Ok(()),
        }
    }

    /// Warns of each column that is plainly the time or the kind of an input that reads none.
    pub fn warn_of_unread_columns(&mut self) -> Result<()> {
        for kind in OF_EVENTS {
            let Some(table) = self.table(kind)?.filter(|table| !table.input.is_ours()) else { continue };
            let all = self.db.prepare(&format!("SELECT * FROM {}", table.name))?;
            let is_read = |column: &str| table.columns.iter().flatten().any(|read| read.eq_ignore_ascii_case(column));
            for (field, usual) in USUAL_NAMES {
                let is_open = table
                    .input
                    .field(field)
                    .is_some_and(|at| table.columns[at].is_none() && !table.input.fields[at].required);
                let is_plain = |column: &&str| {
                    let (column, joined) = (column.to_lowercase(), column.to_lowercase().replace(['_', '-', ' '], ""));
                    usual.split(' ').any(|name| name == joined)
                        || field == "at"
                            && (["_at", "_time", "_date"].iter().any(|end| column.ends_with(end))
                                || joined.ends_with("edat"))
                };
                let unread = all.column_names().into_iter().filter(|column| is_open && !is_read(column)).find(is_plain);
                self.warnings.extend(unread.map(|column| format!(
                    "the column \"{}\" of \"{}\" is not read; name it as \"{field}\" in the option \"{kind}\", or give null there",
                    excerpt(column), excerpt(&table.input.table)
                )));
            }
        }
        Ok(())
    }
}
