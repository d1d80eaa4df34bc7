//! An input's `join`: which tables it leads to, on what terms, and that it multiplies no row.

use rusqlite::{Connection, OptionalExtension};

use super::lookup::plan_of;
use super::table::{Column, InputTable, Source};
use crate::error::{Result, excerpt, invalid, suggest};
use crate::options::{Input, Join};
use crate::store::{quoted, values};

/// How a joined table's row is found.
pub struct Link {
    /// The column that holds the key.
    pub holder: Column,
    pub key: Column,
    /// As SQL. It is empty unless the holder's own collation is another than the key's.
    pub collation: String,
    pub condition: String,
}

/// The input's own table and those that it joins, in whatever order the options have them.
pub fn sources(db: &Connection, input: &Input) -> Result<Vec<Source>> {
    let (mut sources, mut left) = (vec![Source::open(db, input, &input.table)?], Vec::from_iter(&input.joins));
    while !left.is_empty() {
        let leads_to = |other: &Join, join: &Join| {
            let table = join.column.rsplit_once('.').map(|(table, _)| table);
            !std::ptr::eq(other, join) && table.is_some_and(|table| table.eq_ignore_ascii_case(&other.table))
        };
        let ready = left.iter().position(|join| !left.iter().any(|other| leads_to(other, join)));
        let join = left.remove(ready.unwrap_or(0));
        let (holder, table) = (Column::find(&sources, &join.column, "join", input)?, excerpt(&join.table));
        if sources[1..].iter().any(|source| source.name.eq_ignore_ascii_case(&join.table)) {
            return Err(invalid!(
                "the option \"{}\" joins \"{table}\" twice, so its columns could be those of either row; join a view of \
                 it the second time",
                input.option
            ));
        }
        let source = Source::open(db, input, &join.table)?;
        if !source.has(&join.key) {
            let help = suggest(&join.key, source.columns.iter().map(String::as_str));
            return Err(invalid!(
                "\"{table}\" has no column \"{}\"; name its unique key as \"join\" in the option \"{}\": {help}",
                excerpt(&join.key),
                input.option
            ));
        }
        let key =
            Column { source: sources.len(), name: join.key.clone(), written: format!("{}.{}", join.table, join.key) };
        let declared = |source: &Source, column: &Column| Declared::read(db, input, source, column);
        let sides = [declared(&sources[holder.source], &holder), declared(&source, &key)];
        sources.push(Source { link: Some(Link::new(holder, key, sides)), ..source });
    }
    Ok(sources)
}

/// What decides how a table's column compares.
struct Declared {
    affinity: Affinity,
    collation: String,
}

#[derive(PartialEq)]
enum Affinity {
    Number,
    Text,
    None,
}

impl Declared {
    /// `None` for a view's column.
    fn read(db: &Connection, input: &Input, source: &Source, column: &Column) -> Option<Self> {
        let (declared, collation, ..) =
            db.column_metadata(input.schema.as_deref(), &*source.name, &*column.name).ok()?;
        let [declared, collation] = [declared, collation].map(|name| name.unwrap_or_default().to_string_lossy());
        let says = |words: &[&str]| words.iter().any(|word| declared.to_uppercase().contains(word));
        let affinity = match () {
            () if says(&["INT"]) => Affinity::Number,
            () if says(&["CHAR", "CLOB", "TEXT"]) => Affinity::Text,
            () if says(&["BLOB", "ANY"]) || declared.is_empty() => Affinity::None,
            () => Affinity::Number,
        };
        Some(Self { affinity, collation: collation.to_ascii_uppercase() })
    }
}

impl Link {
    /// As with a foreign key, the key's own type and collation decide, so that a unique key gives one partner.
    fn new(holder: Column, key: Column, [of_holder, of_key]: [Option<Declared>; 2]) -> Self {
        let differs = |own: &&Declared| of_holder.as_ref().is_none_or(|other| other.collation != own.collation);
        let collation = of_key.as_ref().filter(differs).map(|own| format!(" COLLATE {}", quoted(&own.collation)));
        let (held, sought, collation) = (holder.sql(), key.sql(), collation.unwrap_or_default());
        let condition = if of_holder.zip(of_key).is_some_and(|(a, b)| a.affinity == b.affinity) {
            format!("{sought} = {held}")
        } else {
            // One comparison could use the index of only one side. The second has the spellings of an id.
            format!("{sought} = +{held} AND {held}{collation} IN (+{sought}, {sought} || '', {sought} || '.0')")
        };
        Self { holder, key, collation, condition }
    }
}

impl InputTable {
    /// Each joined table with its link.
    pub fn links(&self) -> impl Iterator<Item = (&Source, &Link)> {
        self.sources.iter().filter_map(|source| Some((source, source.link.as_ref()?)))
    }

    /// Fails if a join would multiply rows.
    pub fn require_unique_keys(&self, db: &Connection) -> Result<()> {
        for (source, link) in self.links() {
            let (table, key) = (&source.sql, format!("j.{}", quoted(&link.key.name)));
            // SQLite leaves out an unused join just if an index proves that it multiplies no row. Unlike a PRAGMA,
            // that may always be asked, and it allows for partial indexes, several columns and collations.
            let unused = format!("SELECT 1 FROM main.sqlite_schema s LEFT JOIN {table} j ON {key} = +s.name");
            if plan_of(db, &unused)?.len() == 1 {
                continue;
            }
            let twice = format!("SELECT {key} FROM {table} j WHERE {key} NOTNULL GROUP BY 1 HAVING count(*) > 1");
            if let Some(value) = db.query_row(&twice, [], |row| row.get_ref(0).map(values::shown)).optional()? {
                return Err(invalid!(
                    "the join of \"{}\" to \"{}\" in the option \"{}\" would multiply rows, since several have the key \
                     {value}; join to a unique key",
                    excerpt(&link.holder.written),
                    excerpt(&link.key.written),
                    self.input.option
                ));
            }
        }
        Ok(())
    }
}
