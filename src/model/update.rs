//! Takes changed documents and events into a model, rewriting only the rows that they touch.

use hashbrown::HashMap;
use rayon::prelude::*;
use serde_json::json;

use super::Model;
use super::ledger::{self, ItemEvents};
use crate::data::Imported;
use crate::data::activity::{Activity, Hidden, Shape};
use crate::data::corpus::Document;
use crate::data::events::Events;
use crate::data::ids::{Id, Ids};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Sparse, simd, sparse};
use crate::memory::{Meter, Work};
use crate::options::{Algorithm, Json, Options, Signal};
use crate::ranking::blend::Blends;
use crate::ranking::catalogue::Standing;
use crate::ranking::{behaviour, transitions};
use crate::sections::{Resident, Section, Source};

/// What a fresh look at the input tables found. Items and users go by the model's numbers, and on from there.
pub struct Changes {
    pub items: Ids,
    pub users: Ids,
    pub documents: Scan<Document>,
    pub vectors: Scan<Vec<f32>>,
    /// `None` if events were not looked at.
    pub events: Option<Events>,
    /// If given, `events` holds just these users'.
    pub named_users: Option<Vec<u32>>,
}

/// The rows of one table of items, beside those that the model has taken in.
pub struct Scan<T> {
    before: Vec<u64>,
    now: Vec<u64>,
    /// The rows that differ, each with its id as the table spells it.
    changed: HashMap<u32, (Vec<u8>, T)>,
    changed_bytes: usize,
    meter: Meter,
}

impl<T> Scan<T> {
    fn new(before: &[u64]) -> Self {
        Self {
            before: before.to_vec(),
            now: before.to_vec(),
            changed: HashMap::new(),
            changed_bytes: 0,
            meter: Meter::default(),
        }
    }

    /// Counts these items as deleted unless they are `found` after this; `None` means all.
    pub fn expect(&mut self, items: Option<&[u32]>) {
        match items {
            None => self.now.clear(),
            Some(items) => items.iter().for_each(|&item| ledger::set(&mut self.now, item, 0)),
        }
    }

    /// False if the item has been found before.
    fn found(&mut self, item: u32, id: Id, fingerprint: u64, bytes: usize, row: T, kind: &str) -> Result<bool> {
        let is_first = ledger::at(&self.now, item) == 0;
        ledger::set(&mut self.now, item, fingerprint);
        if fingerprint != ledger::at(&self.before, item) {
            let spelling = id.encode();
            self.changed_bytes += bytes + 2 * spelling.len() + 200;
            self.changed.insert(item, (spelling, row));
        }
        self.meter.reach(self.changed_bytes, kind).map(|()| is_first)
    }

    fn holds(&self, item: u32) -> bool {
        ledger::at(&self.now, item) != 0
    }

    fn is_empty(&self) -> bool {
        self.now.iter().all(|&fingerprint| fingerprint == 0)
    }

    fn differences(&self) -> Vec<u32> {
        ledger::differences(&self.before, &self.now)
    }

    fn counts(&self) -> serde_json::Value {
        let added = self.changed.keys().filter(|&&item| ledger::at(&self.before, item) == 0).count();
        json!({"added": added, "changed": self.changed.len() - added, "deleted": self.differences().len() - self.changed.len()})
    }
}

impl Changes {
    /// False if the table has held this id before.
    pub fn found_document(&mut self, id: Id, document: Document) -> Result<bool> {
        let bytes = document.title.len() + document.text.len();
        self.documents.found(self.items.number(id), id, document.fingerprint(), bytes, document, "documents")
    }

    /// False if the table has held this id before.
    pub fn found_vector(&mut self, id: Id, vector: Vec<f32>) -> Result<bool> {
        self.vectors.found(
            self.items.number(id),
            id,
            Imported::fingerprint(&vector),
            4 * vector.len(),
            vector,
            "vectors",
        )
    }

    /// What has to be learned, for a model that has this many items and words.
    fn work(&self, items: usize, words: usize, dimensions: usize) -> Work {
        let changed = self.documents.changed.len() + self.vectors.changed.len() + (self.items.len() - items);
        let (all_users, tokens) =
            (self.events.is_some() && self.named_users.is_none(), self.documents.changed_bytes / 5);
        Work {
            dimensions: dimensions as f64,
            items: if all_users { self.items.len() } else { changed } as f64,
            users: if all_users { self.users.len() } else { 0 } as f64,
            words: words.min(tokens) as f64,
            tokens: tokens as f64,
            ..self.events.as_ref().map(Work::events).unwrap_or_default()
        }
    }
}

impl Model {
    /// No changes yet.
    pub fn changes(&self, source: &dyn Source) -> Result<Changes> {
        Ok(Changes {
            items: self.items.ids(source)?,
            users: self.users.ids(source)?,
            documents: Scan::new(self.ledger.documents.get(source)?),
            vectors: Scan::new(self.ledger.vectors.get(source)?),
            events: None,
            named_users: None,
        })
    }

    /// Gives what was done, for the summary.
    pub fn update(&mut self, source: &dyn Source, mut changes: Changes, options: &Options, job: &Job) -> Result<Json> {
        changes.work(self.items.len(), self.words.len(), self.dimensions()).require("the update", options)?;
        let mut report = Json::from_iter([("documents".into(), changes.documents.counts())]);
        if self.facts.get(source)?.algorithm == Algorithm::Imported {
            report.insert("vectors".into(), changes.vectors.counts());
        }
        job.begin("taking in documents")?;
        let mut touched = self.take_names(source, &changes)?;
        touched.extend(changes.documents.differences().into_iter().chain(changes.vectors.differences()));
        touched.sort_unstable();
        touched.dedup();
        self.take_texts(source, &changes, &touched, job)?;
        let changed_users = match changes.events.take() {
            Some(events) => self.take_events(source, events, &changes, options, job)?,
            None => 0,
        };
        self.take_listing(source, &changes, &touched)?;
        if !touched.is_empty() {
            self.ledger.documents.set(changes.documents.now);
            self.ledger.vectors.set(changes.vectors.now);
        }
        let drift = *self.ledger.drift.get(source)?;
        report.extend([
            ("users".into(), json!({"changed": changed_users})),
            ("since_training".into(), json!({"documents": drift.documents(), "events": drift.events()})),
            ("retraining_due".into(), json!(drift.is_stale())),
        ]);
        Ok(report)
    }

    /// Enters new items and users, and gives the new items.
    fn take_names(&mut self, source: &dyn Source, changes: &Changes) -> Result<Vec<u32>> {
        let new: Vec<u32> = (self.items.len() as u32..changes.items.len() as u32).collect();
        // An item that was first met in an event takes its document's spelling when that comes.
        let spelled = |item: u32| changes.documents.changed.get(&item).and_then(|(spelling, _)| Id::decode(spelling));
        if !new.is_empty() || changes.documents.changed.keys().any(|&item| spelled(item) != changes.items.get(item)) {
            self.items.set(&changes.items.respelled(|item, id| spelled(item).or(Some(id))));
            self.signals.catalogue.get_mut(source)?.resize(changes.items.len());
        }
        if changes.users.len() > self.users.len() {
            self.users.set(&changes.users);
        }
        Ok(new)
    }

    /// Gives the `touched` items their vectors and their place in the word index.
    fn take_texts(&mut self, source: &dyn Source, changes: &Changes, touched: &[u32], job: &Job) -> Result<()> {
        let mut texts = Vec::new();
        for &item in touched {
            job.check()?;
            if let Some((_, document)) = changes.documents.changed.get(&item) {
                let title = self.known_words(source, &document.title)?;
                texts.push((
                    item,
                    [title.as_slice(), &self.known_words(source, &document.text)?].concat(),
                    title.len(),
                ));
            } else if !changes.documents.holds(item) {
                texts.push((item, Vec::new(), 0));
            }
        }
        if !self.word_vectors.is_empty() && texts.iter().any(|(_, words, _)| !words.is_empty()) {
            self.encoder(source)?;
        }
        let encode = |(item, words, _): &(u32, Vec<u32>, usize)| {
            job.check()?;
            Ok((*item, self.encode(&Resident, words)?.unwrap_or_default()))
        };
        let learns_from_text = !self.word_vectors.is_empty();
        let mut vectors: HashMap<u32, Vec<f32>> = HashMap::new();
        vectors.extend(texts.par_iter().filter(|_| learns_from_text).map(encode).collect::<Result<Vec<_>>>()?);
        for item in changes.vectors.differences() {
            vectors.insert(item, changes.vectors.changed.get(&item).map_or(Vec::new(), |(_, vector)| vector.clone()));
        }
        if !self.signals.words.is_empty() {
            let rewritten: Vec<_> =
                texts.iter().map(|(item, words, title)| (*item, &words[..*title], &words[..])).collect();
            self.signals.words.update(source, &rewritten)?;
        }
        for &item in touched {
            job.check()?;
            if vectors.contains_key(&item) || item as usize >= self.signals.vectors.vectors.len() {
                self.signals.vectors.set_row(source, item, &vectors.remove(&item).unwrap_or_default())?;
            }
            let terms = self.signals.words.texts.terms.row(source, item)?;
            let profile = &mut self.signals.catalogue.get_mut(source)?.profiles[item as usize];
            (profile.appeal, profile.length) =
                (sparse::dot(terms, &self.signals.words.statistics.get(source)?.appeal), terms.len() as f32);
            self.ratings.describe_item(source, &self.signals, item)?;
        }
        Ok(())
    }

    /// Decides anew which items may be listed: the documents; without any, the vectors; without those, all.
    fn take_listing(&mut self, source: &dyn Source, changes: &Changes, touched: &[u32]) -> Result<()> {
        let Changes { documents, vectors, .. } = changes;
        let had_table = documents.before.iter().chain(&vectors.before).any(|&fingerprint| fingerprint != 0);
        let by_documents = !documents.is_empty() || documents.before.iter().any(|&fingerprint| fingerprint != 0);
        let by_vectors = !by_documents && (had_table || !vectors.is_empty());
        let catalogue = self.signals.catalogue.get(source)?;
        let mut moved = Vec::new();
        for item in 0..catalogue.len() as u32 {
            let before = catalogue.standing(item);
            let listed = match (by_documents, by_vectors) {
                (true, _) => documents.holds(item),
                (_, true) => vectors.holds(item),
                // Once an item is gone, only its return to a table or new events bring it back.
                _ => catalogue.has_events(item) && (before != Standing::Gone || documents.before.is_empty()),
            };
            if listed != before.is_listed() {
                let warm_or_new = if catalogue.has_events(item) { Standing::Warm } else { Standing::New };
                moved.push((item, if listed { warm_or_new } else { Standing::Gone }));
            }
        }
        let has_tables = by_documents || by_vectors;
        for &(item, standing) in &moved {
            let is_new = touched.binary_search(&item).is_ok() && standing == Standing::Warm && has_tables;
            self.signals.catalogue.get_mut(source)?.standings[item as usize] =
                if is_new { Standing::New } else { standing };
            self.signals.vectors.vectors.touch(source, item)?;
            match standing {
                Standing::Gone => self.ratings.remove_item(source, item)?,
                _ => self.ratings.describe_item(source, &self.signals, item)?,
            }
        }
        let changed = documents.differences().len().max(vectors.differences().len());
        if changed > 0 {
            self.ledger.drift.get_mut(source)?.changed_documents += changed as f64;
        }
        if self.signals.catalogue.is_changed() {
            self.signals.catalogue.get_mut(source)?.promote();
        }
        Ok(())
    }

    /// Gives the number of users whose events have changed.
    fn take_events(
        &mut self,
        source: &dyn Source,
        events: Events,
        changes: &Changes,
        options: &Options,
        job: &Job,
    ) -> Result<usize> {
        job.begin("taking in events")?;
        let known = self.ledger.drift.get(source)?.liked_above;
        let liked_above = known.unwrap_or_else(|| events.liked_above(options.liked_above));
        let shape = Shape { items: changes.items.len(), users: changes.users.len(), liked_above };
        let (activity, ratings) = (Activity::new(&events, &shape, &Hidden::new(), job)?, events.rating_rows());
        drop(events);
        let fingerprint = |user: u32| ledger::of_user(activity.baskets.row(user as usize), ratings.row(user as usize));
        let (before, mut users) = (
            self.ledger.users.get(source)?,
            changes.named_users.clone().unwrap_or_else(|| (0..shape.users as u32).collect()),
        );
        users.retain(|&user| fingerprint(user) != ledger::at(before, user));
        let raters = users.iter().filter(|&&user| !ledger::same_ratings(fingerprint(user), ledger::at(before, user)));
        let rated: Vec<(u32, &[Entry])> = raters.map(|&user| (user, ratings.row(user as usize))).collect();
        if changes.named_users.is_none() {
            self.take_counts(source, &activity, &ratings, !users.is_empty(), job)?;
        }
        job.begin("fitting users")?;
        let asked: usize = users.iter().map(|&user| activity.baskets.row(user as usize).len()).sum();
        self.signals.vectors.vectors.prepare_for(source, asked)?;
        let keeps_vectors = self.facts.get(source)?.user_layer;
        for &user in &users {
            job.check()?;
            let history = activity.baskets.row(user as usize);
            if !keeps_vectors || history.is_empty() || simd::is_zero(self.user_vectors.row(source, user)?) {
                self.user_vectors.set_row(source, user, &self.taste(source, history)?)?;
            }
            self.histories.set_row(source, user, history)?;
            ledger::set(self.ledger.users.get_mut(source)?, user, fingerprint(user));
        }
        if self.ratings.is_fitted(source)? {
            self.ratings.refit_users(source, &rated, job)?;
        } else if !ratings.values().is_empty() {
            self.ratings.fit(ratings, &self.signals, source, options, job)?;
            self.ledger.drift.get_mut(source)?.liked_above = Some(liked_above);
        }
        Ok(users.len())
    }

    /// Brings the signals that count events up to date.
    fn take_counts(
        &mut self,
        source: &dyn Source,
        activity: &Activity,
        ratings: &Sparse,
        users_changed: bool,
        job: &Job,
    ) -> Result<()> {
        let (before, now) = (self.ledger.items.get(source)?, ItemEvents::new(activity, ratings));
        let (streamed, rated) =
            (ledger::differences(&before.streams, &now.streams), ledger::differences(&before.ratings, &now.ratings));
        let profiles = &self.signals.catalogue.get(source)?.profiles;
        let moved: f64 = profiles
            .iter()
            .zip(&activity.counts)
            .map(|(profile, counts)| f64::from(profile.events - counts.all).abs())
            .sum();
        if streamed.is_empty() && rated.is_empty() && moved == 0.0 && !users_changed {
            return Ok(());
        }
        self.ledger.items.set(now);
        self.signals.catalogue.get_mut(source)?.set_counts(&activity.counts);
        let drift = self.ledger.drift.get_mut(source)?;
        drift.changed_events += moved.max(rated.len() as f64);
        let used = self.facts.get(source)?.signals.clone();
        if drift.trained_events == 0.0 {
            self.signals.blends.set(Blends::fixed(&used, !activity.is_empty()));
        }
        if used.contains(&Signal::Transitions) {
            let mut wanted = vec![false; activity.counts.len()];
            streamed.iter().for_each(|&item| wanted[item as usize] = true);
            let links = transitions::count(activity, |item| wanted[item as usize], job)?;
            streamed
                .into_iter()
                .try_for_each(|item| self.signals.transitions.set_row(source, item, links.row(item as usize)))?;
        }
        // Each regression leans on a hundred others, so there is no cheap way to fit just a few.
        if used.contains(&Signal::Behaviour) && behaviour::is_quick(activity) {
            self.signals.behaviour.fit(activity, job)?;
        }
        self.ratings.refit_items(source, ratings, &rated, activity.counts.len())
    }
}
