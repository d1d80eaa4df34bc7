//! Asks the signals about a history or a text, and adds up what they say.

use super::Signals;
use super::blend::{Blend, Focus, Table, Term, forms, weigh};
use super::catalogue::Catalogue;
use super::space::Space;
use super::top::{Pool, Queries, Ranking};
use super::transitions::Link;
use crate::data::activity::{LIKED, SEEN};
use crate::error::Result;
use crate::kernels::{Entry, Tally, simd, sparse};
use crate::sections::Source;

/// Of a longer history, only this many of the latest items are asked about.
const LONGEST_HISTORY: usize = 1000;
/// The same for texts, whose rows are long and whose sum soon settles.
const LONGEST_PROFILE: usize = 200;
const RECENT: usize = 10;
const DECAY: f32 = 0.6;
const SEQUELS: usize = 10;
/// A disliked item says less about taste in text than it says about what someone comes across.
const SEEN_IN_PROFILE: f32 = 0.25;

/// What one term says of every item.
pub enum Evidence {
    /// A unit-length query, to be multiplied with each item's direction.
    Dense(Vec<f32>),
    /// The values that are not zero, and one over the largest.
    Sparse(Vec<Entry>, f32),
}

impl Evidence {
    /// What was already `opened` is never listed, and must not set the scale. It is in order.
    fn from_values(values: Vec<Entry>, opened: &[u32]) -> Self {
        let mut largest = f32::MIN_POSITIVE;
        for entry in &values {
            if entry.value.abs() > largest && opened.binary_search(&entry.index).is_err() {
                largest = entry.value.abs();
            }
        }
        Self::Sparse(values, largest.max(1e-20).recip())
    }
}

/// The signals, with the source of their pages.
#[derive(Clone, Copy)]
pub struct Asker<'a> {
    pub signals: &'a Signals,
    pub catalogue: &'a Catalogue,
    pub source: &'a dyn Source,
}

impl<'a> Asker<'a> {
    pub fn new(signals: &'a Signals, source: &'a dyn Source) -> Result<Self> {
        Ok(Self { signals, catalogue: signals.catalogue.get(source)?, source })
    }

    pub fn spaces(self) -> [&'a Space; 2] {
        [&self.signals.vectors, &self.signals.words.topics]
    }

    pub fn pool(self, places: &'a [u32]) -> Pool<'a> {
        Pool { source: self.source, spaces: self.spaces(), standings: &self.catalogue.standings, places }
    }

    /// Every listed item that is not in `history`, which is oldest first.
    pub fn rank(self, blend: &Blend, history: &[Entry]) -> Result<Ranking> {
        let mut ranking = self.combine(blend, &self.gather(blend, history)?);
        ranking.exclude(history.iter().map(|entry| entry.index));
        Ok(ranking)
    }

    /// Every listed item, for a text with this vector and these TF-IDF terms.
    pub fn search(self, blend: &Blend, vector: &[f32], terms: &[Entry]) -> Result<Ranking> {
        let mut tally = Tally::new(self.catalogue.len());
        let evidence = blend.terms.iter().map(|term| match term.table {
            Table::Vectors => Ok(Evidence::Dense(simd::unit(vector))),
            Table::Topics => Ok(Evidence::Dense(simd::unit(&self.signals.words.topics_of(self.source, terms)?))),
            table => self.match_words(table, terms, &[], &mut tally),
        });
        Ok(self.combine(blend, &evidence.collect::<Result<Vec<_>>>()?))
    }

    /// The evidence for each term of the blend.
    pub fn gather(self, blend: &Blend, history: &[Entry]) -> Result<Vec<Evidence>> {
        let mut tally = Tally::new(self.catalogue.len());
        let mut opened: Vec<u32> = history.iter().map(|entry| entry.index).collect();
        opened.sort_unstable();
        let mut profile: Option<(Focus, Vec<Entry>)> = None;
        let mut ask = |term: &Term| {
            let items = self.focus(term, history)?;
            if let Some(space) = term.table.space().map(|space| self.spaces()[space]) {
                let mut sum = vec![0.0; space.width()];
                items.iter().try_for_each(|item| space.add_direction(self.source, &mut sum, item.value, item.index))?;
                return Ok(Evidence::Dense(simd::unit(&sum)));
            }
            if let Table::Texts | Table::Titles | Table::Mentions = term.table {
                let terms = match profile.take() {
                    Some((focus, terms)) if focus == term.focus => terms,
                    _ => self.signals.words.profile(self.source, &items)?,
                };
                return self.match_words(term.table, &profile.insert((term.focus, terms)).1, &opened, &mut tally);
            }
            items.iter().try_for_each(|&item| self.add_counts(term.table, item, &mut tally))?;
            Ok(Evidence::from_values(tally.take(), &opened))
        };
        blend.terms.iter().map(&mut ask).collect()
    }

    /// The items that a term asks about, each with its weight.
    pub fn focus(self, term: &Term, history: &[Entry]) -> Result<Vec<Entry>> {
        let is_profile =
            matches!(term.table, Table::Vectors | Table::Topics | Table::Texts | Table::Titles | Table::Mentions);
        let worth = |entry: &Entry| {
            Entry::new(entry.index, if is_profile && entry.value == SEEN { SEEN_IN_PROFILE } else { entry.value })
        };
        let latest = history.iter().rev().take(if is_profile { LONGEST_PROFILE } else { LONGEST_HISTORY });
        Ok(match term.focus {
            Focus::Last => latest.take(1).map(worth).collect(),
            Focus::Previous => latest.skip(1).take(1).map(worth).collect(),
            Focus::Recent => {
                let decayed = |(entry, age): (Entry, i32)| Entry::new(entry.index, entry.value * DECAY.powi(age));
                latest.take(RECENT).map(worth).zip(0..).map(decayed).collect()
            }
            Focus::All => latest.map(worth).collect(),
            Focus::Disliked => latest.filter(|entry| entry.value != LIKED).copied().collect(),
            Focus::Sequels => {
                let links =
                    history.last().map_or(Ok(&[][..]), |last| self.signals.transitions.row(self.source, last.index))?;
                let followed = links.iter().filter(|link| link.next > 0.0);
                let mut sequels = followed.map(|link| Entry::new(link.item, link.next.sqrt())).collect();
                sparse::keep_largest(&mut sequels, SEQUELS);
                sequels
            }
        })
    }

    /// Adds what a table of counts holds for one item.
    pub fn add_counts(self, table: Table, item: Entry, tally: &mut Tally) -> Result<()> {
        let Signals { behaviour, transitions, .. } = self.signals;
        let mut add_links = |part: fn(&Link) -> f32| {
            let links = transitions.row(self.source, item.index)?;
            tally.add_all(links.iter().map(|link| Entry::new(link.item, item.value * part(link))));
            Ok(())
        };
        match table {
            Table::Next => add_links(|link| link.next),
            Table::Second => add_links(|link| link.second),
            Table::After => add_links(|link| link.after),
            Table::Before => add_links(|link| link.before),
            Table::Behaviour => {
                behaviour.weights.row(self.source, item.index).map(|row| tally.add_row(item.value, row))
            }
            _ => behaviour.together.row(self.source, item.index).map(|row| tally.add_row(item.value, row)),
        }
    }

    fn match_words(self, table: Table, terms: &[Entry], opened: &[u32], tally: &mut Tally) -> Result<Evidence> {
        let words = &self.signals.words;
        match table {
            Table::Titles => words.match_titles(self.source, terms, tally)?,
            Table::Mentions => words.match_mentions(self.source, terms, tally)?,
            _ => words.match_texts(self.source, terms, tally)?,
        }
        let mut values = tally.take();
        if table == Table::Mentions {
            // Half a title is hardly a mention.
            values.iter_mut().for_each(|entry| entry.value = entry.value.powi(8));
        }
        Ok(Evidence::from_values(values, opened))
    }

    pub fn combine(self, blend: &Blend, evidence: &[Evidence]) -> Ranking {
        let (mut base, mut queries) = (blend.bases(self.catalogue).to_vec(), Queries::default());
        for (term, evidence) in blend.terms.iter().zip(evidence) {
            match (evidence, term.table.space()) {
                (Evidence::Dense(query), Some(space)) => {
                    for (sums, weights) in queries.iter_mut().zip(term.weights) {
                        sums[space].resize(query.len(), 0.0);
                        simd::add_scaled(&mut sums[space], weights[0], query);
                    }
                }
                (Evidence::Sparse(values, over_largest), _) => {
                    for entry in values {
                        let weights = &term.weights[self.catalogue.standings[entry.at()].group()];
                        base[entry.at()] += weigh(weights, forms(entry.value, *over_largest));
                    }
                }
                (Evidence::Dense(_), None) => {}
            }
        }
        Ranking::new(base, queries)
    }
}
