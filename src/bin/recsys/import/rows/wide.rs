//! Attributes from a file that has a row for each item or user, and a column for each attribute.

use anyhow::{Result, ensure};

use super::columns::{Header, cell};
use crate::import::kind::{InputKind, PROSE, PUBLISHED, TITLE};
use crate::import::options::Flags;
use crate::import::sink::Sink;
use crate::import::values;

const DATES: &str = "publishedat publishdate publisheddate publicationdate datepublished pubdate releasedate postdate \
                     published date createdat timestamp";
/// Columns that are text or addresses, where every item would be a category of its own.
const UNIQUE: &str = "text excerpt bodyhtml shortdescription slug url link permalink guid image images imageurl";
/// How the names of columns end that single a person out. Those say nothing of taste, and are better not copied.
const PERSONAL: &str = "email phone phonenumber mobile address address1 address2 street password hash token note notes \
                        firstname lastname fullname surname username displayname nickname";

pub struct Wide {
    /// The column of the item, or of the user.
    pub item: usize,
    /// Each attribute's column and name.
    pub attributes: Vec<(usize, String)>,
}

impl Wide {
    /// `None` if the file has a row for each value, or holds no attributes.
    pub fn of(flags: &Flags, header: &Header) -> Result<Option<Self>> {
        let (InputKind::Attributes | InputKind::UserAttributes, [item, name, value]) =
            (flags.kind, flags.kind.fields())
        else {
            return Ok(None);
        };
        let chosen = header.chosen(flags, value.name)?;
        let has = |field| !header.candidates(flags, field).is_empty();
        // In a catalogue, `name` is the item's own.
        let is_catalogue = !chosen.is_empty() && header.candidates(flags, name) == Vec::from_iter(header.find("name"));
        if !flags.chosen(name.name).concat().is_empty() || has(name) && has(value) && !is_catalogue {
            return Ok(None);
        }
        let item = header.require(flags, item)?[0];
        let (titles, is_of_items) = (header.candidates(flags, &TITLE), flags.kind.describes_items());
        let is_personal = |name: &str| {
            ["name", "id", "ip"].contains(&name) || PERSONAL.split_whitespace().any(|end| name.ends_with(end))
        };
        let is_unique = |name: &str| {
            name.is_empty()
                || PROSE.split('/').chain(UNIQUE.split(' ')).any(|own| own == name)
                || !is_of_items && is_personal(name)
        };
        let is_attribute =
            |&column: &usize| column != item && !titles.contains(&column) && !is_unique(&header.folded[column]);
        let columns = if chosen.is_empty() { (0..header.names.len()).filter(is_attribute).collect() } else { chosen };
        ensure!(!columns.is_empty(), "no column holds an attribute; name one with --column value=COLUMN");

        let date = DATES.split(' ').find_map(|name| header.find(name).filter(|column| columns.contains(column)));
        let name = |column: usize| match attribute_name(&header.names[column]) {
            _ if Some(column) == date && is_of_items => (column, PUBLISHED.into()),
            name if name == PUBLISHED => (column, "is_published".into()),
            name => (column, name),
        };
        Ok(Some(Self { item, attributes: columns.iter().copied().map(name).collect() }))
    }

    /// Sends an item, a name and a value for each value in the row. An empty cell clears its attribute.
    pub fn row(&self, line: usize, cells: &[String], is_withdrawn: bool, sink: &mut Sink) -> Result<()> {
        let item = cell(cells, Some(self.item));
        if is_withdrawn {
            return sink.withdraw_item(line, item);
        }
        for (column, name) in &self.attributes {
            let parts = cell(cells, Some(*column)).split('|').map(str::trim);
            let mut values = parts.filter(|value| !values::is_blank(values::unguarded(value))).peekable();
            if values.peek().is_none() {
                sink.clear(line, &[item, name, ""])?;
            }
            for value in values {
                let is_flag =
                    ["true", "false", "yes", "no", "0", "1"].iter().any(|flag| value.eq_ignore_ascii_case(flag));
                sink.row(line, &[item, if name == PUBLISHED && is_flag { "is_published" } else { name }, value])?;
            }
        }
        Ok(())
    }
}

/// `Release Year` becomes `release_year`.
fn attribute_name(column: &str) -> String {
    let column = values::text(column).to_lowercase();
    column.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}
