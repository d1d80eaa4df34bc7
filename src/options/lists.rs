//! The options of a list, which a call gives as its last argument and a model holds defaults for.

use serde_json::Value;

use super::by_attribute::{self, Boost, ByAttribute};
use super::reader::{self, OptionReader, strings};
use super::{Json, allow_only};
use crate::error::{Result, invalid};

/// Each option, with the functions that take it. `recsys_explain` takes what `recsys_recommend` does.
const TAKEN_BY: &[(&str, &str)] = &[
    ("among", "recommend next together trending similar search audience"),
    ("except", "recommend next together trending similar search audience"),
    ("repeats", "recommend next together trending similar search audience"),
    ("user", "next together trending similar search"),
    ("boost", "recommend next together trending similar search score"),
    ("most_per", "recommend next together trending similar search"),
    ("diversity", "recommend next together trending similar search"),
    ("novelty", "recommend next together"),
    ("unlike", "recommend next similar"),
    ("interests", "recommend"),
    ("profile", "recommend trending score"),
    ("explore", "recommend next trending score"),
    ("seed", "recommend next trending score"),
    ("exact", "search"),
    ("every_word", "search"),
    ("vector", "search"),
    ("approximate", "similar search"),
    ("live", "recommend next together trending similar search score"),
];
/// Here `repeats` speaks only of the option `user`.
const REPEATS_NEED_A_USER: [&str; 3] = ["together", "similar", "search"];

/// What becomes of the items that the user has had.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Repeats<Kind = String> {
    #[default]
    Hidden,
    Allowed,
    Only,
    /// Events of these kinds hide nothing.
    OfKinds(Vec<Kind>),
}

/// Ids are still JSON: a string or a number, or an array of those.
#[derive(Clone, Debug, Default)]
pub struct ListOptions {
    pub repeats: Repeats,
    pub user: Option<Value>,
    /// What becomes of the items that this `user` has had, if the call says.
    pub repeats_of_user: Option<Repeats>,
    /// The model's array and the call's, which both apply.
    pub among: Vec<Value>,
    pub except: Vec<Value>,
    pub boost: ByAttribute<Boost>,
    pub most_per: ByAttribute<usize>,
    pub diversity: f32,
    pub novelty: f32,
    pub unlike: Option<Value>,
    pub interests: ByAttribute<Vec<String>>,
    pub profile: ByAttribute<Vec<String>>,
    pub explore: f32,
    pub seed: Option<u64>,
    pub exact: bool,
    pub every_word: bool,
    pub vector: Option<Vec<f32>>,
    pub approximate: bool,
    /// `None` for wherever it is cheap.
    pub live: Option<bool>,
}

impl ListOptions {
    /// The options `given` to `function`, over those of the model's `defaults` that it takes.
    pub fn new(function: &str, given: Json, mut defaults: Json) -> Result<Self> {
        let list = if function == "recsys_explain" { "recommend" } else { function.trim_start_matches("recsys_") };
        let is_taken = |name: &str| {
            TAKEN_BY.iter().any(|&(option, lists)| option == name && lists.split(' ').any(|own| own == list))
        };
        if !given.keys().all(|name| is_taken(name)) {
            let taken = Vec::from_iter(TAKEN_BY.iter().map(|option| option.0).filter(|name| is_taken(name)));
            allow_only(&given, function, &[&taken])?;
        }
        let says_repeats = given.get("repeats").is_some_and(|repeats| !repeats.is_null() && repeats != "auto");
        let needs_a_user = REPEATS_NEED_A_USER.contains(&list);
        if says_repeats && needs_a_user && !given.contains_key("user") {
            return Err(invalid!("{function} has no option \"repeats\" without \"user\"; say whose items are meant"));
        }
        // The defaults' `among` and `except` are items, and an audience is users.
        defaults.retain(|name, _| is_taken(name) && (list != "audience" || name == "repeats"));
        let mut fixed = Self::read(&defaults)?;
        defaults.retain(|name, _| name != "among" && name != "except");
        defaults.extend(given);
        let mut options = Self::read(&defaults)?;
        options.among.append(&mut fixed.among);
        options.except.append(&mut fixed.except);
        options.repeats_of_user = (says_repeats && options.user.is_some()).then(|| options.repeats.clone());
        if needs_a_user {
            options.repeats = Repeats::Hidden;
        }
        Ok(options)
    }

    pub fn read(given: &Json) -> Result<Self> {
        let is_id = |value: &Value| value.is_string() || value.is_number();
        let ids = |value: &Value| {
            let list = reader::nested(value)?.into_owned();
            list.as_array()?.iter().all(|id| is_id(id) || id.is_null()).then_some(list)
        };
        let repeats = |value: &Value| match reader::flag(value) {
            Some(true) => Some(Repeats::Allowed),
            Some(false) => Some(Repeats::Hidden),
            None if value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("only")) => Some(Repeats::Only),
            None => strings(value)
                .map(|kinds| Repeats::OfKinds(kinds.iter().map(|kind| kind.trim().to_lowercase()).collect())),
        };
        let (mut read, list_of_ids) =
            (OptionReader::new(given), "a list of ids; in SQL, write json_array(…) or json(…)");
        // A user may well be called "auto", so this one is read as it is.
        let user = read.raw("user").filter(|user| !user.is_null());
        let options = Self {
            repeats: read.typed("repeats", "true, false, \"only\" or a list of kinds", repeats)?.unwrap_or_default(),
            user: user
                .map(|user| if is_id(user) { Ok(user.clone()) } else { Err(reader::wrong("user", "an id", user)) })
                .transpose()?,
            repeats_of_user: None,
            among: Vec::from_iter(read.typed("among", list_of_ids, ids)?),
            except: Vec::from_iter(read.typed("except", list_of_ids, ids)?),
            diversity: read.number("diversity", 0.0..=1.0)?.unwrap_or(0.0),
            boost: by_attribute::read(&mut read, "boost", r#"{"brand": {"Alder": 2}}"#, by_attribute::boost)?,
            most_per: by_attribute::read(&mut read, "most_per", r#"{"category": 2}"#, by_attribute::cap)?,
            novelty: read.number("novelty", 0.0..=1.0)?.unwrap_or(0.0),
            unlike: read.typed("unlike", list_of_ids, ids)?,
            interests: by_attribute::read(&mut read, "interests", r#"{"category": ["tea"]}"#, by_attribute::values)?,
            profile: by_attribute::read(&mut read, "profile", r#"{"country": "DE"}"#, by_attribute::values)?,
            explore: read.number("explore", 0.0..=1.0)?.unwrap_or(0.0),
            seed: read.whole("seed", 0..=usize::MAX)?.map(|seed| seed as u64),
            every_word: read.flag("every_word")?.unwrap_or(false),
            exact: read.flag("exact")?.unwrap_or(false),
            vector: read.typed("vector", "an array of finite numbers, or the hex() of a BLOB of float32", vector)?,
            approximate: read.flag("approximate")?.unwrap_or(false),
            live: read.flag("live")?,
        };
        read.refuse_the_rest().map(|()| options)
    }
}

/// JSON cannot hold a BLOB, so one comes in hexadecimal.
fn vector(value: &Value) -> Option<Vec<f32>> {
    let of_digits = |digits: &[u8]| {
        let bits = u32::from_str_radix(str::from_utf8(digits).ok().filter(|digits| digits.len() == 8)?, 16).ok()?;
        Some(f32::from_bits(bits.swap_bytes()))
    };
    let vector: Option<Vec<f32>> = match value {
        Value::String(hex) => hex.as_bytes().chunks(8).map(of_digits).collect(),
        _ => value.as_array()?.iter().map(|number| number.as_f64().map(|number| number as f32)).collect(),
    };
    vector.filter(|vector| vector.iter().all(|value| value.is_finite()))
}

/// The training option `lists`, checked.
pub(super) fn defaults(read: &mut OptionReader) -> Result<Json> {
    let wanted = "an object such as {\"repeats\": true}";
    let defaults = read.typed("lists", wanted, |value| value.as_object().cloned())?.unwrap_or_default();
    ListOptions::read(&defaults).map(|_| defaults)
}
