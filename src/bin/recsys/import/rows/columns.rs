//! Which of a file's columns holds each field: by the user's word, or else by a usual name.

use anyhow::{Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

use super::status::Status;
use crate::import::kind::{Field, InputKind};
use crate::import::options::Flags;
use crate::import::values::excerpt;

/// `userId`, `User ID`, `user_id` and RecBole's `user_id:token` are one name.
pub fn folded(name: &str) -> String {
    let typed = name.rsplit_once(':').filter(|(_, of)| ["token", "float"].contains(&of.trim_end_matches("_seq")));
    typed.map_or(name, |(name, _)| name).nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub struct Header {
    pub names: Vec<String>,
    pub folded: Vec<String>,
}

impl Header {
    pub fn new(names: &[String]) -> Self {
        Self { names: names.to_vec(), folded: names.iter().map(|name| folded(name)).collect() }
    }

    fn all_called(&self, folded: &str) -> Vec<usize> {
        (0..self.folded.len()).filter(|&column| self.folded[column] == folded).collect()
    }

    /// The column with the earliest of these folded names, which spaces part.
    pub fn find(&self, names: &str) -> Option<usize> {
        names.split_whitespace().find_map(|name| self.folded.iter().position(|own| own == name))
    }

    /// The columns that the user means by `name`. An exact spelling beats the others, so that it can pick one.
    pub fn meant(&self, name: &str) -> Vec<usize> {
        let exact: Vec<usize> = (0..self.names.len()).filter(|&column| self.names[column] == name).collect();
        match folded(name) {
            _ if name.is_empty() => Vec::new(),
            name if exact.is_empty() && !name.is_empty() => self.all_called(&name),
            _ => exact,
        }
    }

    /// The columns that the user has named for a field, which must be there.
    pub fn chosen(&self, flags: &Flags, field: &str) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for name in flags.chosen(field).into_iter().filter(|name| !name.is_empty()) {
            let meant = self.meant(name);
            ensure!(!meant.is_empty(), "there is no column {}; the columns are {}", excerpt(name), self.all());
            columns.extend(meant);
        }
        Ok(columns)
    }

    pub fn candidates(&self, flags: &Flags, field: &Field) -> Vec<usize> {
        let chosen = flags.chosen(field.name);
        if !chosen.is_empty() {
            return chosen.iter().flat_map(|name| self.meant(name)).collect();
        }
        // With `--column item=event`, that column is not also the kind. But a user may also be a session.
        let is_free = |column: &usize| {
            !["kind", "amount"].contains(&field.name)
                || flags.columns.iter().all(|(_, name)| !self.meant(name).contains(column))
        };
        let found = |rivals: &str| rivals.split('/').flat_map(|name| self.all_called(name)).filter(is_free).collect();
        let ranked = field.column_names.iter().flat_map(|names| names.split(' '));
        ranked.map(found).find(|found: &Vec<usize>| !found.is_empty()).unwrap_or_default()
    }

    /// The names of some columns, for a message.
    pub fn listed(&self, columns: impl IntoIterator<Item = usize>) -> String {
        let names = columns.into_iter().map(|column| &self.names[column]).filter(|name| !name.is_empty());
        names.take(30).map(|name| excerpt(name)).collect::<Vec<_>>().join(", ")
    }

    fn all(&self) -> String {
        self.listed(0..self.names.len())
    }

    /// The field's columns. Fails with a question wherever a guess could be wrong.
    pub fn require(&self, flags: &Flags, field: &Field) -> Result<Vec<usize>> {
        let (name, found) = (field.name, self.candidates(flags, field));
        let is_chosen = !self.chosen(flags, name)?.is_empty();
        if found.is_empty() && field.required {
            bail!("which of {} is the {name}? Name it with --column {name}=COLUMN", self.all());
        }
        let date_and_time = found.iter().map(|&column| &self.folded[column]).eq(["date", "time"]);
        if found.len() > 1 && !(field.joiner().is_some() && (name != "at" || date_and_time || is_chosen)) {
            bail!("each of {} could be the {name}; choose with --column {name}=COLUMN", self.listed(found));
        }
        Ok(found)
    }
}

/// How many fields a line seems to name, which tells a header from the lines above it.
pub fn recognised(flags: &Flags, names: &[String]) -> usize {
    let header = Header::new(names);
    flags.kind.fields().iter().filter(|field| !header.candidates(flags, field).is_empty()).count()
}

/// Whether a line names every field that is needed.
pub fn is_complete(flags: &Flags, names: &[String]) -> bool {
    let header = Header::new(names);
    flags.kind.fields().iter().all(|field| !field.required || !header.candidates(flags, field).is_empty())
}

/// Whether a folded name such as `custno` or `hasheduseremail` says who someone is, as `useragent` does not.
fn names_a_person(name: &str) -> bool {
    const PEOPLE: &str = "user usr customer cust client person visitor member buyer shopper reader reviewer \
                          subscriber account player listener viewer student learner patron guest contact";
    const KEYS: &str = "id uid uuid guid no nr num number key code ref hash name login email idx";
    let stems = KEYS.split_whitespace().filter_map(|key| name.strip_suffix(key)).chain([name]);
    let is_person = |stem: &str| PEOPLE.split_whitespace().any(|person| stem.ends_with(person));
    ["email", "emailaddress", "login", "who"].contains(&name)
        || stems.into_iter().any(is_person) && !name.starts_with("is") && !name.starts_with("new")
}

/// For each field, the columns that hold it.
pub struct Mapping {
    pub columns: Vec<Vec<usize>>,
    /// The column that was taken for the user by the look of its name.
    pub guessed_user: Option<usize>,
}

impl Mapping {
    pub fn new(flags: &Flags, header: &Header, status: &Status) -> Result<Self> {
        let kind = flags.kind;
        let columns = kind.fields().iter().map(|field| header.require(flags, field)).collect::<Result<_>>()?;
        let mut mapping = Self { columns, guessed_user: None };
        let is_spare = |&column: &usize| mapping.field_of(column).is_none() && !status.reads(column);
        let spare: Vec<usize> = (0..header.names.len()).filter(is_spare).collect();
        let lacking = |name: &str| {
            kind.position(name).filter(|&field| mapping.columns[field].is_empty() && flags.chosen(name).is_empty())
        };
        let listed = header.listed(spare.iter().copied());
        if lacking("text").is_some() && !listed.is_empty() {
            bail!("is one of {listed} the text? Name it with --column text=COLUMN, or give --column text= for none");
        }
        if let Some(user) = lacking("user") {
            let people: Vec<usize> =
                spare.into_iter().filter(|&column| names_a_person(&header.folded[column])).collect();
            ensure!(
                people.len() < 2,
                "each of {} could be the user; choose with --column user=COLUMN, or give --column user= for none",
                header.listed(people)
            );
            mapping.guessed_user = people.first().copied();
            mapping.columns[user] = people;
        }
        if kind == InputKind::Events
            && matches!(&mapping.columns[..], [user, .., session] if user.is_empty() && session.is_empty())
        {
            bail!("which of {} is the user, or the session? Name it with --column user=COLUMN", header.all());
        }
        Ok(mapping)
    }

    /// Whether the column of the session is one of orders.
    pub fn lists_orders(&self, kind: InputKind, header: &Header) -> bool {
        let columns = kind.position("session").map_or(&[][..], |session| &self.columns[session]);
        columns.iter().any(|&column| ["order", "invoice"].iter().any(|noun| header.folded[column].starts_with(noun)))
    }

    /// The position of the first field that takes this column.
    pub fn field_of(&self, column: usize) -> Option<usize> {
        self.columns.iter().position(|columns| columns.contains(&column))
    }

    /// One row's fields, in the table's order.
    pub fn pick(&self, kind: InputKind, cells: &[String]) -> Vec<String> {
        kind.fields().iter().zip(&self.columns).map(|(field, columns)| joined(field, columns, cells)).collect()
    }
}

pub fn joined(field: &Field, columns: &[usize], cells: &[String]) -> String {
    let parts = columns.iter().filter_map(|&column| cells.get(column)).filter(|cell| !cell.is_empty());
    parts.map(String::as_str).collect::<Vec<_>>().join(field.joiner().unwrap_or_default())
}

/// The cell of a column that the file or the row may lack.
pub fn cell(cells: &[String], column: Option<usize>) -> &str {
    column.and_then(|column| cells.get(column)).map_or("", String::as_str)
}
