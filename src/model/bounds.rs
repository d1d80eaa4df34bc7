//! What a stored model's sections must agree on. A checksum shows that a page is as it was written, but not that
//! this program wrote it.

use super::Model;
use crate::error::Result;
use crate::limits;
use crate::ranking::catalogue::Profile;
use crate::sections::{Sections, damaged};

/// The widest row is an item's features for ratings: its vector and a few hundred more.
const WIDEST: u32 = 2 * limits::DIMENSIONS as u32;

impl Model {
    /// Checks the shapes of a model that has just been opened, and tells each section what to check as it loads.
    pub fn bound(&mut self) -> Result<()> {
        let (items, users, words) = (self.items.len(), self.users.len(), self.words.len());
        for section in self.sections_mut() {
            // What the rows stand for, and what the indexes in them do.
            let (rows, indexes) = match section.name() {
                "histories" => (users, items),
                "behaviour_weights" | "behaviour_together" | "transitions" => (items, items),
                "text_terms" | "title_terms" => (items, words),
                "text_postings" | "title_postings" => (words, items),
                "item_vectors" | "item_codes" | "topic_vectors" | "topic_codes" | "rating_items" => (items, 0),
                "word_vectors" | "word_codes" | "topic_basis" => (words, 0),
                "user_vectors" | "rating_users" | "user_weights" | "cold_weights" => (users, 0),
                _ => (usize::MAX, usize::MAX),
            };
            let shape = section.shape();
            let has_indexes = (1..usize::MAX).contains(&indexes);
            if shape.rows as usize > rows || shape.width > if has_indexes { 0 } else { WIDEST } {
                return Err(damaged(section.name(), "has a shape that does not fit the model"));
            }
            section.bound_indexes(indexes);
        }
        if self.signals.vectors.vectors.len() != items || self.dimensions() == 0 {
            return Err(damaged("item_vectors", "does not match the items"));
        }
        [&mut self.items, &mut self.users, &mut self.words, &mut self.labels.names]
            .into_iter()
            .try_for_each(|ids| ids.bound())?;
        self.signals.catalogue.expect(move |catalogue| {
            let is_sound = |profile: &Profile| profile.priors().iter().all(|prior| prior.is_finite());
            (catalogue.standings.len(), catalogue.profiles.len()) == (items, items)
                && catalogue.profiles.iter().all(is_sound)
        });
        self.ledger.documents.expect(move |all| all.len() <= items);
        self.ledger.vectors.expect(move |all| all.len() <= items);
        self.ledger.users.expect(move |all| all.len() <= users);
        self.ledger.items.expect(move |events| events.streams.len().max(events.ratings.len()) <= items);
        self.ratings.bound();
        Ok(())
    }
}
