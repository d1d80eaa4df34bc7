//! `recsys_score`. A statement prepares each of its users once.

use std::rc::Rc;

use hashbrown::HashMap;
use rusqlite::types::Value;
use self_cell::self_cell;

use super::arguments::Call;
use super::tables;
use crate::error::Result;
use crate::ids::Id;
use crate::options::lists::{ListOptions, Repeats};
use crate::ranking::request::Request;
use crate::ranking::single::SingleScorer;
use crate::recommender::items::Subject;
use crate::store::live::Live;
use crate::store::snapshot::Snapshot;
use crate::store::values;

/// The users that one statement keeps prepared.
const MOST_USERS: usize = 1000;

self_cell!(
    struct PreparedUser {
        owner: (Rc<Snapshot>, Request),
        #[not_covariant]
        dependent: SingleScorer,
    }
);

/// By the user, the model and the options.
#[derive(Default)]
pub struct PreparedUsers(HashMap<u128, PreparedUser>);

pub fn score(call: &Call) -> Result<Value> {
    let Some(item) = call.id(1) else { return Ok(Value::Null) };
    let key = values::digest([0, 2, 3].map(|at| call.value(at)));
    if let Some(user) = call.opened.users.borrow_mut().0.get_mut(&key) {
        return score_of(user, item);
    }
    let mut user = prepare(call)?;
    let (score, PreparedUsers(users)) = (score_of(&mut user, item), &mut *call.opened.users.borrow_mut());
    if users.len() == MOST_USERS {
        users.clear();
    }
    users.insert(key, user);
    score
}

/// NULL for the user is a visitor of whom nothing is known.
fn prepare(call: &Call) -> Result<PreparedUser> {
    let (snapshot, options) = call.snapshot_and_options(2)?;
    let options = ListOptions { repeats: Repeats::Allowed, ..options };
    let live = Live::new(call.db, call.cache, &snapshot, options.live)?;
    let request =
        tables::request(&snapshot, live.as_ref(), call.id(0).map_or(Subject::Anyone, Subject::User), &options)?;
    let owner = (snapshot.clone(), request.expect("a user has a list"));
    PreparedUser::try_new(owner, |(snapshot, request)| snapshot.recommender().single_scorer(request))
}

fn score_of(user: &mut PreparedUser, item: Id) -> Result<Value> {
    let score = user.with_dependent_mut(|(snapshot, _), scorer| snapshot.recommender().score(scorer, item))?;
    Ok(f64::from(score).into())
}
