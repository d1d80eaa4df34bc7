//! SQL values as ids, texts, numbers, times and vectors, by one set of rules for tables and arguments alike.

use std::borrow::Cow;

use jiff::civil::DateTime;
use rusqlite::ffi;
use rusqlite::types::{Value, ValueRef};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::times::{self, Order};
use crate::error::{Result, excerpt};
use crate::ids::{BLOB_BYTES, Id, Key};
use crate::limits;

/// `None` for NULL or empty. The error completes the sentence "the value …".
pub type Parsed<T> = std::result::Result<Option<T>, String>;

/// # Safety
///
/// `value` must be valid, and stay unchanged for `'a`.
#[inline]
pub unsafe fn borrow<'a>(value: *mut ffi::sqlite3_value) -> Result<ValueRef<'a>> {
    // SAFETY: the caller vouches for the value. SQLite gives each pointer with its length, and a null one for
    // an empty BLOB or when it is out of memory.
    unsafe {
        let bytes = |start: *const u8| match ffi::sqlite3_value_bytes(value) as usize {
            0 => Ok(&[][..]),
            _ if start.is_null() => Err(super::failure(ffi::SQLITE_NOMEM, "out of memory".into())),
            length => Ok(std::slice::from_raw_parts(start, length)),
        };
        Ok(match ffi::sqlite3_value_type(value) {
            ffi::SQLITE_INTEGER => ValueRef::Integer(ffi::sqlite3_value_int64(value)),
            ffi::SQLITE_FLOAT => ValueRef::Real(ffi::sqlite3_value_double(value)),
            ffi::SQLITE_TEXT => ValueRef::Text(bytes(ffi::sqlite3_value_text(value))?),
            ffi::SQLITE_BLOB => ValueRef::Blob(bytes(ffi::sqlite3_value_blob(value).cast())?),
            _ => ValueRef::Null,
        })
    }
}

/// The value as a message shows it.
pub fn shown(value: ValueRef) -> String {
    match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => format!("{number:?}"),
        ValueRef::Text(text) => format!("'{}'", excerpt(&String::from_utf8_lossy(&text[..text.len().min(400)]))),
        ValueRef::Blob(bytes) => format!("(a BLOB of {} bytes)", bytes.len()),
    }
}

/// The same for two runs of values just if they are the same.
pub fn digest<'a>(values: impl IntoIterator<Item = ValueRef<'a>>) -> u128 {
    let of_one = |value: ValueRef| match value {
        ValueRef::Null => 0,
        ValueRef::Integer(number) => xxh3_128_with_seed(&number.to_le_bytes(), 1),
        ValueRef::Real(number) => xxh3_128_with_seed(&number.to_le_bytes(), 2),
        ValueRef::Text(bytes) => xxh3_128_with_seed(bytes, 3),
        ValueRef::Blob(bytes) => xxh3_128_with_seed(bytes, 4),
    };
    values.into_iter().fold(0, |all, value| xxh3_128_with_seed(bytemuck::bytes_of(&[all, of_one(value)]), 0))
}

/// The value as an id to look for. What cannot be an id finds nothing.
#[inline]
pub fn sought(value: ValueRef<'_>) -> Option<Id<'_>> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(Id::Integer(number)),
        ValueRef::Real(number) => Some(Id::Real(number)),
        ValueRef::Text(text) => Some(Id::Text(text)),
        ValueRef::Blob(bytes) => Some(bytes.try_into().map_or(Id::Text(b""), Id::Blob)),
    }
}

/// The value as an id to keep.
#[inline]
pub fn id(value: ValueRef<'_>) -> Parsed<Id<'_>> {
    match value {
        ValueRef::Text([]) => Ok(None),
        ValueRef::Text(text) if text.len() > limits::ID_BYTES => {
            Err(format!("is longer than the limit of {} bytes for an id", limits::ID_BYTES))
        }
        ValueRef::Text(text)
            if !text.iter().all(|byte| (1..128).contains(byte))
                && (text.contains(&0) || str::from_utf8(text).is_err()) =>
        {
            Err("holds a NUL or is not valid UTF-8".into())
        }
        ValueRef::Real(number) if !number.is_finite() => Err("is not finite".into()),
        ValueRef::Blob(bytes) if bytes.len() != BLOB_BYTES => {
            Err(format!("is not an integer or text, nor a BLOB of {BLOB_BYTES} bytes; use a view with hex() or CAST"))
        }
        _ => Ok(sought(value)),
    }
}

pub fn from_id(id: Option<Id<'_>>) -> ValueRef<'_> {
    match id {
        None => ValueRef::Null,
        Some(Id::Integer(number)) => ValueRef::Integer(number),
        Some(Id::Real(number)) => ValueRef::Real(number),
        Some(Id::Text(text)) => ValueRef::Text(text),
        Some(Id::Blob(bytes)) => ValueRef::Blob(bytes),
    }
}

pub fn owned(id: Option<Id>) -> Value {
    match id {
        None => Value::Null,
        Some(Id::Integer(number)) => number.into(),
        Some(Id::Real(number)) => number.into(),
        Some(Id::Text(text)) => Value::Text(String::from_utf8_lossy(text).into()),
        Some(Id::Blob(bytes)) => Value::Blob(bytes.into()),
    }
}

/// Every way in which a table may hold this id.
pub fn spellings(id: Id) -> Vec<Value> {
    match id.key() {
        Key::Integer(number) => vec![number.into(), number.to_string().into(), format!("{number}.0").into()],
        Key::Text(text) => {
            let text = String::from_utf8_lossy(&text).into_owned();
            let real = text.parse().ok().filter(|&number| Id::Real(number).key() == id.key());
            let blob = u128::from_str_radix(&text, 16).ok().map(u128::to_be_bytes);
            let blob = blob.filter(|bytes| Id::Blob(bytes).key() == id.key()).map(|bytes| bytes.to_vec().into());
            real.map(Value::Real).into_iter().chain(blob).chain([text.into()]).collect()
        }
    }
}

pub fn text(value: ValueRef<'_>) -> Parsed<Cow<'_, str>> {
    match value {
        ValueRef::Null | ValueRef::Text([]) => Ok(None),
        ValueRef::Text(text) if text.len() > limits::TEXT_BYTES => Err(too_long()),
        ValueRef::Text(text) => {
            str::from_utf8(text).map(|text| Some(text.into())).map_err(|_| "is not valid UTF-8".into())
        }
        ValueRef::Blob(_) => Err("is not text; use CAST(… AS TEXT)".into()),
        number => Ok(Some(shown(number).into())),
    }
}

pub fn too_long() -> String {
    format!("is longer than the limit of {} bytes for a text; split it", limits::TEXT_BYTES)
}

#[inline]
pub fn number(value: ValueRef) -> Parsed<f64> {
    let number = match value {
        ValueRef::Null => return Ok(None),
        ValueRef::Text(text) if text.trim_ascii().is_empty() => return Ok(None),
        ValueRef::Integer(number) => Some(number as f64),
        ValueRef::Real(number) => Some(number),
        ValueRef::Text(text) => str::from_utf8(text.trim_ascii()).ok().and_then(|text| text.parse().ok()),
        ValueRef::Blob(_) => None,
    };
    // Adding zero turns -0 into 0.
    number
        .filter(|number: &f64| number.is_finite())
        .map(|number| Some(number + 0.0))
        .ok_or_else(|| "is not a finite number".into())
}

pub fn rating(value: ValueRef) -> Parsed<f32> {
    match number(value)? {
        Some(rating) if rating.abs() > limits::RATING => {
            Err(format!("is larger than the limit of {:e}; rescale the ratings", limits::RATING))
        }
        rating => Ok(rating.map(|rating| rating as f32)),
    }
}

/// A number as it is, or a date as Unix seconds.
#[inline]
pub fn time(value: ValueRef) -> Parsed<f64> {
    const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
    number(value).or_else(|_| {
        let text = value.as_str().unwrap_or_default().trim();
        match times::read(text, None) {
            Some(time) => Ok(Some(time.duration_since(EPOCH).as_secs_f64())),
            None if Order::BOTH.into_iter().any(|order| times::read(text, Some(order)).is_some()) => {
                Err("is not a time that says whether days or months come first; write it as in 2024-03-31".into())
            }
            None => Err("is not a time; use a number or ISO 8601, as in 2024-03-31 18:05:00".into()),
        }
    })
}

const NOT_FLOAT32: &str =
    "is plainly not float32; give int8, bit or float64 vectors as JSON, as sqlite-vec's vec_to_json does";

/// A vector from a language or image model. Those are never far from length one, which gives more BLOBs away.
pub fn embedding(value: ValueRef) -> Parsed<Vec<f32>> {
    let vector = vector(value)?;
    let largest = vector.iter().flatten().fold(0.0_f32, |largest, value| largest.max(value.abs()));
    let is_plausible = largest == 0.0 || (1e-10..1e10).contains(&largest) || !matches!(value, ValueRef::Blob(_));
    if is_plausible { Ok(vector) } else { Err(NOT_FLOAT32.into()) }
}

/// A BLOB of little-endian float32, or a JSON array of numbers.
pub fn vector(value: ValueRef) -> Parsed<Vec<f32>> {
    const LONGEST_JSON: usize = 64 * limits::DIMENSIONS;
    let wide = || format!("has more than the limit of {} dimensions", limits::DIMENSIONS);
    let vector: Vec<f32> = match value {
        ValueRef::Null | ValueRef::Text([]) | ValueRef::Blob([]) => return Ok(None),
        ValueRef::Blob(bytes) | ValueRef::Text(bytes) if bytes.len() > LONGEST_JSON => return Err(wide()),
        ValueRef::Blob(bytes) if bytes.len().is_multiple_of(size_of::<f32>()) => bytemuck::pod_collect_to_vec(bytes),
        ValueRef::Text(json) => serde_json::from_slice(json).map_err(|_| "is not a JSON array of finite numbers")?,
        _ => return Err("is not a vector: a BLOB of float32, or a JSON array of numbers".into()),
    };
    let is_blob = matches!(value, ValueRef::Blob(_));
    let sizes = || vector.iter().map(|value| value.abs()).filter(|&size| size > 0.0);
    match vector.len() {
        0 => Ok(None),
        width if width > limits::DIMENSIONS => Err(wide()),
        // Other bytes give exponents at random, and no real vector is both huge and tiny.
        _ if is_blob && sizes().any(|size| size > 1e10) && sizes().any(|size| size < 1e-10) => Err(NOT_FLOAT32.into()),
        _ if vector.iter().all(|value| value.is_finite()) => Ok(Some(vector)),
        _ => Err("holds NaN or infinity".into()),
    }
}
