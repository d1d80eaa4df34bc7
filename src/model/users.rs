//! Users as a whole: comparing them, and forgetting one.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::Model;
use super::event_log::{Actor, Edit, Edits};
use super::list::{List, Subject};
use super::update::Taken;
use crate::data::activity;
use crate::data::ids::Id;
use crate::data::log::{Event, Log};
use crate::data::records::SessionKey;
use crate::error::{Result, invalid};
use crate::job::Job;
use crate::kernels::{Matrix, MatrixExt, Ragged, simd};
use crate::options::Options;
use crate::ranking::top_k::Ranking;
use crate::sections::{Resident, RoundedVector, Source};

/// The latest items that make up a taste.
const LONGEST_TASTE: usize = 200;
/// The taste of a user with no more events than this is quickly worked out, and is not stored.
const SHORT_HISTORY: usize = 32;

impl Model {
    /// The mean direction of a timeline's items, in which a weak or a disliked one counts for little.
    fn taste(&self, source: &dyn Source, timeline: &[Event]) -> Result<Vec<f32>> {
        let (vectors, interests) = (&self.signals.vectors.inputs, activity::interests(timeline, &mut HashMap::new()));
        let mut sum = vec![0.0; vectors.width()];
        for interest in interests.iter().filter(|interest| interest.weight > 0.0).take(LONGEST_TASTE) {
            vectors.add_direction(source, &mut sum, interest.weight.powi(3), interest.item)?;
        }
        RoundedVector::round(&mut sum);
        Ok(sum)
    }

    /// At a training. `vectors` are those of the user layer, if there is one.
    pub(super) fn describe_users(&mut self, log: &Log, mut vectors: Matrix, job: &Job) -> Result<()> {
        job.begin("describing users")?;
        if !vectors.is_empty() {
            vectors.normalize_rows();
            self.user_vectors.set_matrix(&vectors, None);
            return Ok(());
        }
        let taste = |user| match log.timelines.row(user) {
            timeline if timeline.len() > SHORT_HISTORY => job.check().and_then(|()| self.taste(&Resident, timeline)),
            _ => Ok(Vec::new()),
        };
        let tastes: Vec<Vec<f32>> = (0..log.users).into_par_iter().map(taste).collect::<Result<_>>()?;
        self.tastes.set_ragged(&tastes.into_iter().collect());
        Ok(())
    }

    /// A stored taste counts only while its user's events are those that the training saw. It is kept meanwhile,
    /// since the items' vectors may change, and it could then not be worked out again.
    pub(super) fn follow_taste(&mut self, source: &dyn Source, user: u32, edit: &Edit) -> Result<()> {
        if self.tastes.row(source, user)?.is_empty() {
            return Ok(());
        }
        let [before, after] = edit.unpack().map(|records| records.fingerprint().max(1));
        let trained = Some(self.outdated_tastes.get(source, user)?).filter(|&hash| hash != 0).unwrap_or(before);
        self.outdated_tastes.set(source, user, if after == trained { 0 } else { trained })
    }

    /// Format 1 stores every user's taste where a user layer would be, so it must follow their timeline.
    pub fn describe_user_in_format_1(&mut self, source: &dyn Source, user: u32, timeline: &[Event]) -> Result<()> {
        if self.user_vectors.width() > 0 && (timeline.is_empty() || !self.facts.get(source)?.user_layer) {
            self.user_vectors.set_row(source, user, &simd::unit(&self.taste(source, timeline)?))?;
        }
        Ok(())
    }

    pub(super) fn require_users(&self) -> Result<()> {
        match self.users.len() {
            0 => Err(invalid!(
                "the model has seen no users; add ratings, or events or sessions with a user, and train again"
            )),
            _ => Ok(()),
        }
    }

    /// Each user's direction; an empty one for a user with no events.
    fn all_tastes(&self, source: &dyn Source) -> Result<&Ragged<f32>> {
        if let Some(all) = self.all_tastes.get() {
            return Ok(all);
        }
        let bytes = self.users.len() * self.dimensions() * size_of::<f32>();
        crate::memory::require(2 * bytes, "comparing users", "allow more, or train on fewer users")?;
        let (mut all, stored) = (Ragged::default(), [&self.user_vectors, &self.tastes]);
        stored.iter().try_for_each(|rows| rows.prepare_for(source, usize::MAX))?;
        self.signals.vectors.inputs.vectors.prepare_for(source, self.users.len())?;
        for (user, is_active) in (0..).zip(self.active_users(source)?) {
            source.check_now_and_then(user as usize)?;
            let taste = if self.outdated_tastes.get(source, user)? == 0 { stored[1].row(source, user)? } else { &[] };
            all.push(match (stored[0].row(source, user)?, taste) {
                _ if !is_active => Vec::new(),
                (vector, _) if !simd::is_zero(vector) => vector.to_vec(),
                (_, []) => simd::unit(&self.taste(source, &self.history_at(source, user)?)?),
                (_, taste) => simd::unit(taste),
            });
        }
        // Made outside the lock, which a fork could otherwise find held.
        Ok(self.all_tastes.get_or_init(|| all))
    }

    /// By the user layer if there is one. Otherwise by the users' items and, where both have them, their weights.
    pub fn similar_users(&self, source: &dyn Source, user: Id) -> Result<List> {
        self.require_users()?;
        let Some(own) = self.users.find(source, user)?.map(|own| own as usize) else { return Ok(List::empty()) };
        let tastes = self.all_tastes(source)?;
        if tastes.row(own).is_empty() {
            return Ok(List::empty());
        }
        let weights = if self.facts.get(source)?.user_layer { Vec::new() } else { self.ratings.weights.all(source)? };
        let weights = |user: usize| weights.get(user).filter(|weights| !simd::is_zero(weights));
        let (own_taste, own_weights) = (simd::unit(tastes.row(own)), weights(own).map(|weights| simd::unit(weights)));
        let score = |(other, taste): (usize, &[f32])| {
            let by_items = simd::dot(&own_taste, taste);
            match own_weights.as_ref().and_then(|own| Some((own, weights(other)?))) {
                _ if other == own || taste.is_empty() => f32::NEG_INFINITY,
                Some((own, weights)) => {
                    by_items.midpoint(simd::dot(own, weights) / (simd::norm(weights) as f32).max(f32::MIN_POSITIVE))
                }
                None => by_items,
            }
        };
        Ok(List::Others(Subject::Users, Ranking::of(tastes.rows().enumerate().map(score).collect())))
    }

    /// Erases a user's id, events, vector and weights, and takes their events out of what can be taken from. Visits
    /// of these `sessions` that the model holds as anonymous go too.
    pub fn forget(
        &mut self,
        source: &dyn Source,
        user: Option<u32>,
        sessions: &[SessionKey],
        options: &Options,
        job: &Job,
    ) -> Result<Taken> {
        let (mut gone, mut taken): (Edits, _) =
            (user.iter().map(|&user| (Actor::User(user), Vec::new())).collect(), Taken::default());
        for &session in sessions {
            gone.extend(self.log.holders(source, session, false)?.into_iter().map(|(visit, _)| (visit, Vec::new())));
        }
        let edits = self.log.apply(source, gone)?;
        self.take_edits(source, &edits, None, options, &mut taken, job)?;
        if let Some(user) = user {
            self.format_1.histories.take_user(source, user, &[], [&[]; 2])?;
            if !simd::is_zero(self.user_vectors.row(source, user)?) {
                self.user_vectors.set_row(source, user, &[])?;
            }
            if !self.tastes.row(source, user)?.is_empty() {
                self.tastes.set_row(source, user, &[])?;
                self.outdated_tastes.set(source, user, 0)?;
            }
            self.ratings.remove_user(source, user)?;
            self.users.erase(source, user)?;
        }
        self.restate(source, &mut taken).map(|()| taken)
    }
}
