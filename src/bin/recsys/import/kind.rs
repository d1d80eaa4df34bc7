//! The input tables, and the names that their columns go by in the wild.

use clap::ValueEnum;

use super::values;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum InputKind {
    /// Fields: id, title, text
    #[default]
    Documents,
    /// Fields: user, item, kind, amount, at, session
    Events,
    /// Fields: item, name, value; or an item and a column for each attribute
    Attributes,
    /// Fields: user, item, rating, at
    Ratings,
    /// Fields: session, item, at, user
    Sessions,
    /// Fields: item, label
    Labels,
    /// Fields: user, name, value; or a user and a column for each attribute
    #[value(name = "user_attributes", alias = "user-attributes")]
    UserAttributes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Id,
    /// The id of a user or a visit.
    Actor,
    Text,
    Number,
    /// A number that may be large enough to have a mark for its thousands.
    Amount,
    Time,
    Labels,
    /// An attribute's number, category or time.
    Value,
}

impl Holds {
    /// The part of a cell that is its value. In a title, the apostrophe of `'71` is text.
    pub fn trimmed(self, cell: &str) -> &str {
        if matches!(self, Self::Text | Self::Labels) { cell.trim() } else { values::unguarded(cell) }
    }
}

pub struct Field {
    pub name: &'static str,
    pub holds: Holds,
    pub required: bool,
    /// What its column is usually called, the surest name first. Names that `/` joins are equally sure.
    pub column_names: &'static [&'static str],
}

/// What `--column` calls the column that says whether a row counts. It is not stored.
pub const STATUS: &str = "status";
/// The attribute that holds an item's time.
pub const PUBLISHED: &str = "published";

const ITEM_IDS: &str = "itemid/movieid/filmid/bookid/articleid/postid/productid/documentid/docid/pageid/contentid/\
                        newsid/songid/trackid/videoid/recipeid/gameid/animeid";
const ITEM_CODES: &str = "slug/sku/asin/isbn";
const ITEM_NOUNS: &str = "movie/film/book/article/post/product/document/page/song/track/video";
const ADDRESSES: &str = "url/path/pagepath/permalink/link";
const OTHER_ITEMS: &str = "stockcode productcode itemcode productsku itemsku productno itemno productnumber itemnumber \
                           articleno parentasin businessid artistid albumid appid venueid placeid locationid courseid \
                           jobid listingid storyid episodeid showid objectid clickarticleid aid iid handle urlhandle \
                           tconst pageurl pagelocation productname itemname itemdescription";
const GENRES: &str = "genre/genres/tag/tags/category/categories/topic/topics";
pub const PROSE: &str = "summary/abstract/overview/synopsis/description/plot/body/content/contents/fulltext";

const TITLES: &str = "title headline/heading/movietitle/booktitle name/subject productname prodname producttitle \
                      itemname itemtitle posttitle primarytitle";
const OTHER_TEXTS: &str = "bodyhtml postcontent productdescription detaildesc shortdescription excerpt";
const USERS: &str = "user userid/uid/customerid/readerid/visitorid/memberid/reviewerid \
                     username/customer/reader/visitor/member personid clientid buyerid shopperid accountid profileid \
                     subscriberid playerid listenerid distinctid userpseudoid fullvisitorid anonymousid";
const RATINGS: &str = "rating ratings/userrating/bookrating/stars/score/overall starrating reviewscore reviewrating \
                       ratingvalue";
const TIMES: &str = "at timestamp/ts/datetime/createdat/ratedat/viewedat/eventtime/unixtime/unixreviewtime date/time \
                     eventtimestamp occurredat orderedat purchasedat invoicedate orderdate purchasedate \
                     transactiondate eventdate clicktimestamp datecreatedgmt datecreated reviewdate tdat \
                     transactiondt transactiontime ordertime purchasetime saledate clickedat visitedat playedat \
                     watchedat readat eventts timestampms";
const SESSIONS: &str = "session sessionid/visit/visitid/basketid/orderid/playlistid usersession gasessionid invoiceno \
                        invoice invoiceid invoicenumber ordernumber orderno cartid basket receiptid billno";
const KINDS: &str = "kind eventtype eventname event actiontype action behaviortype behavior behaviour interactiontype \
                     interaction type";
/// Beside a quantity, `amount` is a sum of money.
const AMOUNTS: &str = "quantity/qty amount productqty itemquantity units count plays playcount listencount weight \
                       seconds duration";

const fn required(name: &'static str, holds: Holds, column_names: &'static [&'static str]) -> Field {
    Field { name, holds, required: true, column_names }
}

const fn optional(name: &'static str, holds: Holds, column_names: &'static [&'static str]) -> Field {
    Field { name, holds, required: false, column_names }
}

const ID: Field = required("id", Holds::Id, &["id item", ITEM_IDS, ITEM_CODES, ADDRESSES, OTHER_ITEMS]);
pub const TITLE: Field = optional("title", Holds::Text, &[TITLES]);
/// Columns that are equally sure are joined. A catalogue with no prose makes do with its genres.
const TEXT: Field = optional("text", Holds::Text, &["text", PROSE, GENRES, OTHER_TEXTS]);
const ITEM: Field = required("item", Holds::Id, &["item", ITEM_IDS, ITEM_CODES, ITEM_NOUNS, ADDRESSES, OTHER_ITEMS]);
/// In a catalogue, `id` is the item; in a log it is more likely the row's own number.
const LISTED: Field =
    required("item", Holds::Id, &["item", ITEM_IDS, "id", ITEM_CODES, ADDRESSES, ITEM_NOUNS, OTHER_ITEMS]);
const USER: Field = required("user", Holds::Actor, &[USERS]);
const PERSON: Field = required("user", Holds::Actor, &[USERS, "id email"]);
const RATING: Field = required("rating", Holds::Number, &[RATINGS]);
const AT: Field = optional("at", Holds::Time, &[TIMES]);
const SESSION: Field = required("session", Holds::Actor, &[SESSIONS]);
const LABEL: Field = required("label", Holds::Labels, &["label/labels", GENRES, "class producttype productcategory"]);
const KIND: Field = optional("kind", Holds::Id, &[KINDS]);
const AMOUNT: Field = optional("amount", Holds::Amount, &[AMOUNTS]);
const NAME: Field =
    required("name", Holds::Id, &["attribute/attributename/property/propertyname/feature/key/metakey name"]);
const VALUE: Field = required("value", Holds::Value, &["value attributevalue propertyvalue metavalue"]);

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

impl InputKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Documents => "documents",
            Self::Events => "events",
            Self::Attributes => "attributes",
            Self::Ratings => "ratings",
            Self::Sessions => "sessions",
            Self::Labels => "labels",
            Self::UserAttributes => "user_attributes",
        }
    }

    pub fn table(self) -> String {
        format!("main.recsys_{}", self.name())
    }

    /// Whether rows are things that happened, so that two equal ones can both be real.
    pub fn is_log(self) -> bool {
        matches!(self, Self::Events | Self::Ratings | Self::Sessions)
    }

    /// Whether a catalogue or a site's pages can give such rows.
    pub fn describes_items(self) -> bool {
        matches!(self, Self::Documents | Self::Attributes | Self::Labels)
    }

    pub fn may_hold_orders(self) -> bool {
        matches!(self, Self::Events | Self::Sessions)
    }

    /// In the order of the table's columns.
    pub fn fields(self) -> &'static [Field] {
        const VISITOR: Field = Field { required: false, ..USER };
        const VISIT: Field = Field { required: false, ..SESSION };
        match self {
            Self::Documents => &[ID, TITLE, TEXT],
            Self::Events => &[VISITOR, ITEM, KIND, AMOUNT, AT, VISIT],
            Self::Attributes => &[LISTED, NAME, VALUE],
            Self::Ratings => &[USER, ITEM, RATING, AT],
            Self::Sessions => &[SESSION, ITEM, AT, VISITOR],
            Self::Labels => &[LISTED, LABEL],
            Self::UserAttributes => &[PERSON, NAME, VALUE],
        }
    }

    pub fn position(self, field: &str) -> Option<usize> {
        self.fields().iter().position(|own| own.name == field)
    }

    /// The field that says which item a row is about, or else which user.
    pub fn item(self) -> &'static Field {
        &self.fields()[self.position("item").unwrap_or(0)]
    }

    pub fn field_names(self) -> String {
        self.fields().iter().map(|field| field.name).collect::<Vec<_>>().join(", ")
    }
}
