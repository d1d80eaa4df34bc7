//! The four input tables, and the names that their columns go by in the wild.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// Fields: id, title, text
    Documents,
    /// Fields: user, item, rating, at
    Ratings,
    /// Fields: session, item, at, user
    Sessions,
    /// Fields: item, label
    Labels,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Id,
    Text,
    Rating,
    Time,
    Labels,
}

pub struct Field {
    pub name: &'static str,
    pub holds: Holds,
    pub required: bool,
    /// Tiers of column names, the surest first; within a tier, spaces part the names.
    pub aliases: &'static [&'static str],
}

const ITEM_IDS: &str = "itemid movieid filmid bookid articleid postid productid documentid docid pageid contentid \
                        newsid songid trackid videoid recipeid gameid animeid";
const ITEM_CODES: &str = "slug sku asin isbn";
const ITEM_NOUNS: &str = "movie film book article post product document page song track video";
const ADDRESSES: &str = "url path pagepath permalink link";
const GENRES: &str = "genre genres tag tags category categories topic topics";

const fn field(name: &'static str, holds: Holds, aliases: &'static [&'static str]) -> Field {
    Field { name, holds, required: true, aliases }
}

const fn optional(field: Field) -> Field {
    Field { required: false, ..field }
}

const ID: Field = field("id", Holds::Id, &["id", "item", ITEM_IDS, ITEM_CODES, ADDRESSES]);
const TITLE: Field =
    optional(field("title", Holds::Text, &["title", "headline heading movietitle booktitle", "name subject"]));
/// Every column of the tier that matches is joined. A catalogue with no prose makes do with its genres.
const TEXT: Field = optional(field(
    "text",
    Holds::Text,
    &["text", "summary abstract overview synopsis description plot body content contents fulltext", GENRES],
));
const ITEM: Field = field("item", Holds::Id, &["item", ITEM_IDS, ITEM_CODES, ITEM_NOUNS, ADDRESSES]);
/// In a catalogue, `id` is the item; in a log it is more likely the row's own number.
const LABELLED: Field = Field { aliases: &["item", ITEM_IDS, "id", ITEM_CODES, ADDRESSES, ITEM_NOUNS], ..ITEM };
const USER: Field = field(
    "user",
    Holds::Id,
    &[
        "user",
        "userid uid customerid readerid visitorid memberid reviewerid",
        "username customer reader visitor member",
    ],
);
const RATING: Field = field("rating", Holds::Rating, &["rating", "ratings userrating bookrating stars score overall"]);
const AT: Field = optional(field(
    "at",
    Holds::Time,
    &["at", "timestamp ts datetime createdat ratedat viewedat eventtime unixtime unixreviewtime", "date time"],
));
const SESSION: Field = field("session", Holds::Id, &["session", "sessionid visit visitid basketid orderid playlistid"]);
const LABEL: Field = field("label", Holds::Labels, &["label labels", GENRES]);

impl Field {
    /// What goes between the parts of a field that may come from several columns.
    pub fn joiner(&self) -> Option<&'static str> {
        match self.name {
            "text" => Some("\n\n"),
            "label" => Some("|"),
            "at" => Some(" "),
            _ => None,
        }
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Documents => "documents",
            Self::Ratings => "ratings",
            Self::Sessions => "sessions",
            Self::Labels => "labels",
        }
    }

    /// In the order of the table's columns.
    pub fn fields(self) -> &'static [Field] {
        const VISITOR: Field = optional(USER);
        match self {
            Self::Documents => &[ID, TITLE, TEXT],
            Self::Ratings => &[USER, ITEM, RATING, AT],
            Self::Sessions => &[SESSION, ITEM, AT, VISITOR],
            Self::Labels => &[LABELLED, LABEL],
        }
    }

    pub fn field_names(self) -> String {
        self.fields().iter().map(|field| field.name).collect::<Vec<_>>().join(", ")
    }
}
