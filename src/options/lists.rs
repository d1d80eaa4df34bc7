//! The options of a list, which a call gives as its last argument and a model holds defaults for.

use serde_json::Value;

use super::reader::{self, OptionReader, strings};
use super::{Json, allow_only};
use crate::error::Result;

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
    /// The model's array and the call's, which both apply.
    pub among: Vec<Value>,
    pub except: Vec<Value>,
    pub diversity: f32,
    pub explore: f32,
    pub seed: Option<u64>,
    pub exact: bool,
    pub every_word: bool,
    pub vector: Option<Vec<f32>>,
    pub approximate: bool,
    /// `None` for wherever it is cheap.
    pub live: Option<bool>,
}

/// Which options a list takes.
#[derive(Clone, Copy)]
pub struct Takes {
    pub repeats: bool,
    pub user: bool,
    /// If not, it lists users.
    pub lists_items: bool,
    pub query: bool,
}

impl ListOptions {
    /// The options `given` to `function`, over those of the model's `defaults` that it takes.
    pub fn new(function: &str, takes: Takes, given: Json, mut defaults: Json) -> Result<Self> {
        let is_list = function != "recsys_score";
        let explores =
            ["recommend", "next", "trending", "explain", "score"].iter().any(|name| function.ends_with(name));
        let all = [
            ("repeats", takes.repeats),
            ("user", takes.user),
            ("among", is_list),
            ("except", is_list),
            ("diversity", is_list && takes.lists_items),
            ("explore", explores),
            ("seed", explores),
            ("exact", takes.query),
            ("every_word", takes.query),
            ("vector", takes.query),
            ("approximate", ["recsys_similar", "recsys_search"].contains(&function)),
            ("live", takes.lists_items),
        ];
        let taken: Vec<&str> = all.iter().filter(|option| option.1).map(|option| option.0).collect();
        allow_only(&given, function, &[&taken])?;
        // The defaults' `among` and `except` are items.
        defaults.retain(|name, _| taken.contains(&name.as_str()) && (takes.lists_items || name == "repeats"));
        let mut fixed = Self::read(&defaults)?;
        defaults.retain(|name, _| name != "among" && name != "except");
        defaults.extend(given);
        let mut options = Self::read(&defaults)?;
        options.among.append(&mut fixed.among);
        options.except.append(&mut fixed.except);
        Ok(options)
    }

    pub fn read(given: &Json) -> Result<Self> {
        let is_id = |value: &Value| value.is_string() || value.is_number();
        let ids = |value: &Value| {
            // An array that comes out of a subquery has become text.
            let list = value.as_str().map_or_else(|| Some(value.clone()), |text| text.parse().ok())?;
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
            among: Vec::from_iter(read.typed("among", list_of_ids, ids)?),
            except: Vec::from_iter(read.typed("except", list_of_ids, ids)?),
            diversity: read.number("diversity", 0.0..=1.0)?.unwrap_or(0.0),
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
