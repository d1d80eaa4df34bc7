//! What looks wrong about the input tables themselves.

use rusqlite::Connection;

use super::dataset::Reader;
use super::input::InputTable;
use super::values;
use crate::error::{Result, excerpt, invalid};
use crate::options::About;

/// The rows by which a join is judged.
const SAMPLE: usize = 1000;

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
        let Some(input) = self.inputs.get("documents").filter(|input| had_documents || !input.is_default) else {
            return Ok(());
        };
        let of_filter = self.tables("documents")?.first().map(|table| table.doubt_of_filter(self.db)).transpose()?;
        Err(match of_filter.flatten() {
            Some(doubt) => invalid!("{doubt}; nothing was changed"),
            None => invalid!(
                "\"{}\" holds no documents, so nothing was changed; fill it, or train with \"documents\": null to list \
                 every item of the events",
                excerpt(&input.table)
            ),
        })
    }

    /// Warns of the options that are plainly not what was meant.
    pub fn warn_of_doubts(&mut self) -> Result<()> {
        for table in self.tables_where(|input| input.kind.about != About::Other)? {
            let unread =
                USUAL_NAMES.iter().filter(|_| table.input.kind.about == About::Events && !table.input.is_ours());
            self.warnings.extend(unread.filter_map(|(field, usual)| table.doubt_of_field(field, usual)));
            self.warnings.extend(table.doubts_of_joins(self.db)?);
            self.warnings.extend(table.doubt_of_filter(self.db)?);
        }
        Ok(())
    }
}

impl InputTable {
    /// A column that is plainly the time or the kind, where none is read as that.
    fn doubt_of_field(&self, field: &str, usual: &str) -> Option<String> {
        let (input, place) = (&self.input, self.input.kind.field(field)?);
        if self.columns[place].is_some()
            || input.fields[place].required
            || field == "kind" && input.fixed_kind.is_some()
        {
            return None;
        }
        let is_plain = |column: &str| {
            let (column, joined) = (column.to_lowercase(), column.to_lowercase().replace(['_', '-', ' '], ""));
            usual.split(' ').any(|name| name == joined)
                || field == "at"
                    && (["_at", "_time", "_date"].iter().any(|end| column.ends_with(end)) || joined.ends_with("edat"))
        };
        // A line's time may be that of its order, but a product's type is no kind of event.
        let sources = self.sources.iter().enumerate().take(if field == "at" { usize::MAX } else { 1 });
        let mut columns = sources.flat_map(|(place, source)| source.columns.iter().map(move |column| (place, column)));
        let is_read = |place: usize, column: &str| {
            self.columns.iter().flatten().any(|read| read.source == place && read.name.eq_ignore_ascii_case(column))
        };
        let (place, column) = columns.find(|&(place, column)| is_plain(column) && !is_read(place, column))?;
        Some(format!(
            "the column \"{}\" of \"{}\" is not read; name it as \"{field}\" in the option \"{}\", or give null there",
            excerpt(column),
            excerpt(&self.sources[place].name),
            input.option
        ))
    }

    /// The joins in which most rows that hold a key find no partner.
    fn doubts_of_joins(&self, db: &Connection) -> Result<Vec<String>> {
        let mut doubts = Vec::new();
        for (_, link) in self.links() {
            let (holder, key, tables) = (link.holder.sql(), link.key.sql(), self.tables(0, ""));
            let latest = if self.has_rowid() { "ORDER BY t._rowid_ DESC" } else { "" };
            let sample = format!("SELECT {key} AS partner FROM {tables} WHERE {holder} NOT IN ('', 0, '0') {latest}");
            let count = format!("SELECT 2 * count(partner) < count(*) FROM ({sample} LIMIT {SAMPLE})");
            doubts.extend(db.query_row(&count, [], |row| row.get::<_, bool>(0))?.then(|| {
                format!(
                    "most values of \"{}\" are not in \"{}\"; check the \"join\" in the option \"{}\"",
                    excerpt(&link.holder.written),
                    excerpt(&link.key.written),
                    self.input.option
                )
            }));
        }
        Ok(doubts)
    }

    /// A `where` that no row passes, with some values that its columns do have.
    fn doubt_of_filter(&self, db: &Connection) -> Result<Option<String>> {
        let input = &self.input;
        let passes = format!("SELECT 1 FROM {} WHERE {}", self.tables(0, ""), self.filter);
        if input.filters.is_empty() || self.is_empty(db)? || db.prepare(&passes)?.exists([])? {
            return Ok(None);
        }
        let examples = |(name, _): &(String, _)| {
            let column = self.find(name, "where")?.sql();
            let mut select = db.prepare(&format!("SELECT DISTINCT {column} FROM {} LIMIT 5", self.tables(0, "")))?;
            let shown = select.query_map([], |row| row.get_ref(0).map(values::shown))?;
            Ok(format!(
                "; \"{}\" has values such as {}",
                excerpt(name),
                shown.collect::<rusqlite::Result<Vec<_>>>()?.join(", ")
            ))
        };
        let examples: String = input.filters.iter().map(examples).collect::<Result<_>>()?;
        Ok(Some(format!(
            "no row of \"{}\" passes the \"where\" in the option \"{}\"{examples}",
            excerpt(&input.table),
            input.option
        )))
    }
}
