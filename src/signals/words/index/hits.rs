//! A term's postings in all fields, merged and weighed as in BM25F (Robertson, Zaragoza and Taylor 2004).

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use super::postings::Part;
use super::{Posting, TextIndex};
use crate::error::Result;
use crate::sections::Source;
use crate::signals::words::Field;

/// The usual `k1`.
const SATURATION: f32 = 1.2;
/// `b`, by field. A long title names more of one thing, where a long text tells of more things.
const LENGTH_SHARES: [f32; 2] = [0.75, 0.5];
/// However long a text is, holding a word is worth this much (after Lv and Zhai 2011).
const LEAST_SATURATION: f32 = 0.25;
/// A word of the title, and one of an attribute, counts as this many of the text, however often it is there.
const TITLE_WEIGHT: f32 = 4.0;
const ATTRIBUTE_WEIGHT: f32 = 2.0;
/// The hits that are kept for later searches take no more than 48 MB.
const MOST_KEPT: usize = 4 << 20;

/// Where a term is looked for. An item's *headings* are its title and its searchable attributes.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Headings,
    Everywhere,
}

/// An item that holds a term, and the share of the term's idf that it gets.
#[derive(Clone, Copy)]
pub struct Hit {
    pub item: u32,
    pub share: f32,
    /// By its headings alone; zero if just the text holds the term.
    pub heading_share: f32,
}

pub fn saturated(count: f32) -> f32 {
    count / (count + SATURATION)
}

impl TextIndex {
    /// In order of item.
    pub fn hits(&self, source: &dyn Source, term: u32, reach: Reach) -> Result<Cow<'_, [Hit]>> {
        let derived = self.derived(source)?;
        let memo = &derived.hits[reach as usize];
        if let Some(kept) = memo.kept(term) {
            return Ok(kept.into());
        }
        let hits = self.make_hits(source, term, reach)?;
        if derived.kept_hits.load(Relaxed) + hits.len() > MOST_KEPT {
            return Ok(hits.into());
        }
        derived.kept_hits.fetch_add(hits.len(), Relaxed);
        memo.row(term, || Ok(hits)).map(Cow::from)
    }

    fn make_hits(&self, source: &dyn Source, term: u32, reach: Reach) -> Result<Vec<Hit>> {
        let means = self.summary.get(source)?.mean_lengths;
        let relative = |length: f32, field: Field| {
            1.0 + LENGTH_SHARES[field as usize] * (length / means[field as usize].max(1.0) - 1.0)
        };
        let read = |part| self.postings(source, term, part).map(|postings| postings.into_iter().peekable());
        let (mut titles, mut attributes) = (read(Part::Title)?, read(Part::Attributes)?);
        let mut documents = if reach == Reach::Everywhere { read(Part::Document)? } else { titles.clone() };
        let mut hits = Vec::with_capacity(documents.len().max(attributes.len()));
        while let Some(&Posting { item, measures, .. }) =
            documents.peek().into_iter().chain(attributes.peek()).min_by_key(|posting| posting.item)
        {
            let [in_document, in_title, in_attributes] = [&mut documents, &mut titles, &mut attributes]
                .map(|postings| postings.next_if(|posting| posting.item == item).map_or(0, |posting| posting.count));
            let title = TITLE_WEIGHT * in_title.min(1) as f32 / relative(measures.title_length.into(), Field::Title);
            let text = in_document.saturating_sub(in_title) as f32 / relative(measures.text_length.into(), Field::Text);
            let attribute = if in_attributes > 0 { ATTRIBUTE_WEIGHT } else { 0.0 };
            let share = saturated(title + text + attribute).max(LEAST_SATURATION);
            hits.push(Hit { item, share, heading_share: saturated(title.max(attribute)) });
        }
        Ok(hits)
    }
}
