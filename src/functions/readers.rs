//! The scalar functions that read.

use rusqlite::types::Value;

use super::arguments::Call;
use super::boundary::{PURE, READER, Scalar};
use crate::error::{Result, invalid};
use crate::kernels::simd;
use crate::options::lists::ListOptions;
use crate::store::live::Live;
use crate::store::tombstones::TombstoneCheck;
use crate::store::{check, values};

pub const ALL: &[Scalar] = &[
    Scalar { name: "recsys_predict", arguments: 2..=3, flags: READER, run: predict },
    Scalar { name: "recsys_score", arguments: 2..=4, flags: READER, run: super::score::score },
    Scalar { name: "recsys_infer", arguments: 1..=2, flags: READER, run: infer },
    Scalar { name: "recsys_is_listed", arguments: 1..=2, flags: READER, run: is_listed },
    Scalar { name: "recsys_is_forgotten", arguments: 1..=2, flags: READER, run: is_forgotten },
    Scalar { name: "recsys_cosine", arguments: 2..=2, flags: PURE, run: cosine },
    Scalar { name: "recsys_arm", arguments: 2..=3, flags: PURE, run: super::experiment::arm },
    Scalar { name: "recsys_check", arguments: 0..=0, flags: READER, run: check },
    Scalar {
        name: "recsys_version",
        arguments: 0..=0,
        flags: PURE,
        run: |_| Ok(Value::Text(env!("CARGO_PKG_VERSION").into())),
    },
];

fn predict(call: &Call) -> Result<Value> {
    let (Some(user), Some(item)) = (call.id(0), call.id(1)) else { return Ok(Value::Null) };
    let snapshot = call.snapshot(2)?;
    Ok(snapshot.recommender().predict(user, item)?.0.into())
}

fn infer(call: &Call) -> Result<Value> {
    let Some(text) = call.text(0, "text")? else { return Ok(Value::Null) };
    let snapshot = call.snapshot(1)?;
    Ok(snapshot.recommender().infer(&text)?.map(|vector| bytemuck::cast_slice::<f32, u8>(&vector).to_vec()).into())
}

fn is_listed(call: &Call) -> Result<Value> {
    let Some(item) = call.id(0) else { return Ok(Value::Null) };
    let snapshot = call.snapshot(1)?;
    if !snapshot.recommender().is_listed(item)? {
        return Ok(false.into());
    }
    let option = ListOptions::read(&snapshot.model().list_defaults(&snapshot.pages)?)?.live;
    let presence = Live::new(call.db, call.cache, &snapshot, option)?.map_or(Ok(None), |live| live.presence())?;
    Ok(presence.map_or(Ok(true), |presence| presence.holds(call.db, call.value(0)))?.into())
}

fn is_forgotten(call: &Call) -> Result<Value> {
    let Some(user) = call.id(0) else { return Ok(Value::Null) };
    let at = call.get(1, "time", values::time)?.unwrap_or(f64::NAN);
    Ok(TombstoneCheck::new(call.db)?.map_or(Ok(false), |mut tombstones| tombstones.covers(user, at))?.into())
}

fn cosine(call: &Call) -> Result<Value> {
    let (Some(a), Some(b)) = (call.get(0, "vector", values::vector)?, call.get(1, "vector", values::vector)?) else {
        return Ok(Value::Null);
    };
    if a.len() != b.len() {
        return Err(invalid!(
            "recsys_cosine: the vectors have {} and {} dimensions; take both from one model",
            a.len(),
            b.len()
        ));
    }
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    let defined = !simd::is_zero(&a) && !simd::is_zero(&b);
    Ok(defined.then(|| (dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()).clamp(-1.0, 1.0)).into())
}

fn check(call: &Call) -> Result<Value> {
    let faults = check::faults(call.db)?;
    Ok(if faults.is_empty() { "ok".into() } else { faults.join("\n") }.into())
}
