//! The signals: each is one way in which a history, a text or the moment bears on an item.
//!
//! A signal is one file that implements the traits of [`Signal`], and one line in the list below.

mod attributes;
mod baskets;
mod behaviour;
mod clusters;
pub mod cooccurrence;
mod decayed;
pub mod deletion;
mod embeddings;
pub mod feature;
mod graph;
mod impressions;
pub mod index;
pub mod inventory;
mod low_rank;
mod packed;
pub mod popularity;
pub mod query;
mod repeats;
mod sequence;
mod signal;
pub mod space;
mod topics;
pub mod transitions;
mod trends;
mod user_attributes;
pub mod vectors;
pub mod words;

use self::inventory::StoredInventory;
pub use self::signal::{
    Context, Describe, FeatureValues, Features, Filler, Inquiry, Interactions, ItemChanges, Learn, Revision, Search,
    Signal, Sizes, TrainingData, Update,
};
use self::space::Space;
use crate::error::{Result, excerpt, invalid, suggest};
use crate::memory::Work;
use crate::options::Options;
use crate::sections::{damaged, sections};

/// Declares the struct of all signals. A field's name is the signal's name in SQL.
macro_rules! signals {
    ($($name:ident: $type:ty,)+) => {
        sections! {
            /// All that is known about the items. A signal that is not in use stays empty.
            pub struct Signals {
                pub inventory: StoredInventory = StoredInventory::default(),
                $(pub $name: $type = <$type>::default(),)+
            }
        }

        pub const NAMES: &[&str] = &[$(stringify!($name)),+];

        impl Signals {
            /// In the order of `NAMES`.
            pub fn all(&self) -> [&dyn Signal; NAMES.len()] {
                [$(&self.$name),+]
            }

            fn all_mut(&mut self) -> [&mut dyn Signal; NAMES.len()] {
                [$(&mut self.$name),+]
            }
        }
    };
}

/// A place for each signal, in the order of `NAMES`.
pub type Spaces<'a> = [Option<&'a Space>; NAMES.len()];

signals! {
    vectors: vectors::Vectors,
    words: words::Words,
    behaviour: behaviour::Behaviour,
    transitions: transitions::Transitions,
    popularity: popularity::Popularity,
    graph: graph::Graph,
    low_rank: low_rank::LowRank,
    repeats: repeats::RepeatSignal,
    trends: trends::Trends,
    baskets: baskets::Baskets,
    attributes: attributes::AttributeSignal,
    embeddings: embeddings::Embeddings,
    impressions: impressions::Impressions,
    user_attributes: user_attributes::UserAttributeSignal,
    sequence: sequence::Sequence,
}

impl Signals {
    /// The signal of that name, and its place in `NAMES`.
    pub fn named(&self, name: &str) -> Result<(usize, &dyn Signal)> {
        let place = NAMES.iter().position(|&known| known == name);
        place.map(|place| (place, self.all()[place])).ok_or_else(|| damaged("rankers", "names an unknown signal"))
    }

    /// Whether the items' words are indexed.
    pub fn can_match_words(&self) -> bool {
        !self.words.is_empty()
    }

    pub fn spaces(&self) -> Spaces<'_> {
        self.all().map(|signal| signal.space())
    }

    /// Those with these names.
    pub fn among<'a>(&'a self, names: &[String]) -> Vec<(&'static str, &'a dyn Signal)> {
        NAMES.iter().copied().zip(self.all()).filter(|(name, _)| names.iter().any(|used| used == name)).collect()
    }

    pub fn among_mut<'a>(&'a mut self, names: &[String]) -> Vec<&'a mut dyn Signal> {
        let named = NAMES.iter().zip(self.all_mut());
        named.filter(|(name, _)| names.iter().any(|used| used == *name)).map(|(_, signal)| signal).collect()
    }

    /// Checks the shapes of sections that have just been opened, and tells each what to check as it loads.
    pub fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.inventory.validate(sizes.items)?;
        self.all_mut().into_iter().try_for_each(|signal| signal.validate(sizes))
    }
}

/// The names that the options ask for, in the order of `NAMES`.
pub fn chosen(options: &Options) -> Result<Vec<String>> {
    if let Some(unknown) = options.signals.iter().flatten().find(|name| !NAMES.contains(&name.as_str())) {
        let help = suggest(unknown, NAMES.iter().copied());
        return Err(invalid!("the option \"signals\" cannot be \"{}\"; {help}", excerpt(unknown)));
    }
    Ok(NAMES.iter().filter(|name| options.uses(name)).map(|&name| name.into()).collect())
}

/// The work, with the memory of the signals that the options ask for.
pub fn with_memory(work: Work, options: &Options) -> Work {
    let signals = Signals::default();
    let used = NAMES.iter().zip(signals.all()).filter(|(name, _)| options.uses(name));
    let needs: Vec<(f64, &str)> = used.map(|(&name, signal)| (signal.memory(&work), name)).collect();
    let (most, largest) = needs.iter().copied().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    // They are learned one after another, and each keeps a small part of what it has needed.
    Work { signals: (most + (needs.iter().map(|need| need.0).sum::<f64>() - most) / 4.0, largest), ..work }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Json;

    #[test]
    fn large_sites_fit_an_ordinary_server() {
        let options = Options::new(Json::new()).unwrap();
        let gigabytes =
            |work: Work| with_memory(work, &options).parts(&options, 16.0).iter().map(|part| part.0).sum::<f64>() / 1e9;
        let site = Work { dimensions: 100.0, items: 2e5, words: 2e5, tokens: 6e7, ..Work::default() };
        assert!(gigabytes(Work { events: 1e7, timelines: 2e6, users: 1e6, ..site }) < 8.0);
        assert!(gigabytes(Work { events: 1e8, timelines: 2e7, users: 2e6, ..site }) < 14.0);
    }
}
