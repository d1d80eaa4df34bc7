//! Small readings of a model, which training, updating and answering share.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::Model;
use super::event_log::Actor;
use crate::embeddings::Encoder;
use crate::error::Result;
use crate::events::activity;
use crate::events::impressions::History;
use crate::events::log::Event;
use crate::events::records::Records;
use crate::ids::Id;
use crate::options::Json;
use crate::sections::{RoundedVector, Section, Source, damaged};
use crate::signals::Context;
use crate::signals::inventory::Status;

/// The latest items that make up a taste.
const LONGEST_TASTE: usize = 200;

impl Model {
    /// An item's number, unless it is unknown or gone.
    pub fn item(&self, source: &dyn Source, id: Id) -> Result<Option<u32>> {
        let Some(item) = self.items.find(source, id)? else { return Ok(None) };
        let stock = self.signals.inventory.stock(source, item)?;
        // One that was met only in events that have since been deleted is as good as unknown.
        let left_no_trace = stock.status() == Status::Unlisted
            && stock.counts.all == 0.0
            && self.ledger.vectors.get(source, item)? == 0
            && self.ledger.embeddings.get(source, item)? == 0;
        Ok((stock.status() != Status::Deleted && !left_no_trace).then_some(item))
    }

    /// An empty one for an unknown user.
    pub fn history(&self, source: &dyn Source, user: Id) -> Result<History> {
        Ok(self.conventions.get(source)?.history(&self.records_of(source, user)?))
    }

    /// A user's events, oldest first.
    pub fn timeline(&self, source: &dyn Source, user: u32) -> Result<Vec<Event>> {
        Ok(self.conventions.get(source)?.own_timeline(&self.log.records(source, Actor::User(user))?))
    }

    /// The model's defaults for the options of lists.
    pub fn list_defaults(&self, source: &dyn Source) -> Result<Json> {
        Ok(serde_json::from_str(&self.facts.get(source)?.lists).unwrap_or_default())
    }

    pub fn context<'a>(&'a self, source: &'a dyn Source) -> Result<Context<'a>> {
        Context::new(&self.signals, source, self.conventions.get(source)?.pace())
    }

    /// Loads the encoder, and checks that it belongs to this model.
    pub fn encoder(&self, source: &dyn Source) -> Result<&Encoder> {
        let encoder = self.encoder.get(source)?;
        let fits = encoder.fits(self.words.len(), self.dimensions());
        if fits { Ok(encoder) } else { Err(damaged(self.encoder.name(), "does not match the vectors")) }
    }

    /// The numbers of the known words of a text.
    pub fn known_words(&self, source: &dyn Source, text: &str) -> Result<Vec<u32>> {
        let mut known = Vec::new();
        let find = |word: &str| self.words.find(source, Id::text(word)).map(|found| known.extend(found));
        self.signals.words.analyzer.get(source)?.read(text, || source.check(), find)?;
        Ok(known)
    }

    /// Zero if the model has no embeddings.
    pub fn embedding_width(&self) -> usize {
        self.signals.embeddings.width()
    }

    pub fn encode(&self, source: &dyn Source, words: &[u32]) -> Result<Option<Vec<f32>>> {
        let vector = if words.is_empty() { None } else { self.encoder(source)?.encode(&sample(words)) };
        Ok(vector.filter(|vector| vector.iter().all(|value| value.is_finite())))
    }

    pub fn dimensions(&self) -> usize {
        self.signals.vectors.inputs.width()
    }

    /// The mean direction of a timeline's items, in which a weak or a disliked one counts for little.
    pub fn taste(&self, source: &dyn Source, timeline: &[Event]) -> Result<Vec<f32>> {
        let (vectors, interests) = (&self.signals.vectors.inputs, activity::interests(timeline, &mut HashMap::new()));
        let mut sum = vec![0.0; vectors.width()];
        for interest in interests.iter().filter(|interest| interest.stance.is_held()).take(LONGEST_TASTE) {
            vectors.add_direction(source, &mut sum, interest.weight.powi(3), interest.item)?;
        }
        RoundedVector::round(&mut sum);
        Ok(sum)
    }

    /// None for an unknown user.
    pub fn records_of(&self, source: &dyn Source, user: Id) -> Result<Records> {
        let records = self.users.find(source, user)?.map(|user| self.log.records(source, Actor::User(user)));
        records.unwrap_or(Ok(Records::default()))
    }
}

/// Of a text longer than a book, evenly spaced runs of words say as much, in a time that needs no interrupting.
fn sample(words: &[u32]) -> Cow<'_, [u32]> {
    const MOST_WORDS: usize = 250_000;
    const RUN: usize = 100;
    match words.len().div_ceil(MOST_WORDS) {
        ..=1 => words.into(),
        every => words.chunks(RUN).step_by(every).flatten().copied().collect(),
    }
}
