//! Every kind of input, declared once. Its option, its marks, the indexes of our table and forgetting follow from this.

/// What a row tells of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum About {
    /// The item in its first field.
    Items,
    /// The user in its first field.
    Users,
    Events,
    /// Something that no training reads.
    Other,
}

/// The table `recsys_<name>`, which is read unless the options name another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OurTable {
    None,
    /// Every format has it.
    Always,
    /// Its name came after format 1, so it may be absent, or a user's own.
    Newer,
}

#[derive(Debug)]
pub struct InputKind {
    pub name: &'static str,
    pub about: About,
    /// In the order of a row's columns, and of those of our table.
    pub fields: &'static [&'static str],
    pub optional: &'static [&'static str],
    pub table: OurTable,
    /// The columns of our table by which a few rows are looked up.
    pub keys: &'static [&'static str],
}

impl InputKind {
    const fn new(name: &'static str, about: About, table: OurTable, fields: &'static [&'static str]) -> Self {
        Self { name, about, fields, optional: &[], table, keys: &[] }
    }

    const fn optional(self, optional: &'static [&'static str]) -> Self {
        Self { optional, ..self }
    }

    const fn keys(self, keys: &'static [&'static str]) -> Self {
        Self { keys, ..self }
    }

    pub fn our_table(&self) -> String {
        format!("recsys_{}", self.name)
    }

    /// The place of a field among the input's.
    pub fn field(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| *field == name)
    }

    /// The place of the field that names a user, if the rows tell of people.
    pub fn user_field(&self) -> Option<usize> {
        if self.about == About::Users { Some(0) } else { self.field("user") }
    }
}

pub const INPUT_KINDS: &[InputKind] = {
    use About::{Events, Items, Other, Users};
    use OurTable::{Always, Newer, None};
    &[
        InputKind::new("documents", Items, Always, &["id", "title", "text", "published", "attributes"]).optional(&[
            "title",
            "published",
            "attributes",
        ]),
        InputKind::new("vectors", Items, None, &["item", "vector"]),
        InputKind::new("embeddings", Items, None, &["item", "vector"]),
        InputKind::new("ratings", Events, Always, &["user", "item", "rating", "at"]).optional(&["at"]).keys(&["user"]),
        InputKind::new("sessions", Events, Always, &["session", "item", "at", "user"])
            .optional(&["at", "user"])
            .keys(&["user", "session"]),
        InputKind::new("events", Events, Newer, &["user", "item", "kind", "amount", "at", "session"])
            .optional(&["user", "kind", "amount", "at", "session"])
            .keys(&["user", "session"]),
        InputKind::new("attributes", Items, Newer, &["item", "name", "value"]).keys(&["item"]),
        InputKind::new("labels", Other, Always, &["item", "label"]),
        InputKind::new("exposures", Other, Newer, &["experiment", "user", "arm", "at"]).keys(&["user"]),
        InputKind::new("user_attributes", Users, Newer, &["user", "name", "value"]).keys(&["user"]),
        InputKind::new("users", Users, None, &["id", "attributes"]),
    ]
};
