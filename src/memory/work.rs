//! The memory that learning takes beyond its input, estimated from the size of the data and the options.

use crate::error::Result;
use crate::options::{Algorithm, Options};

/// About the width of the topics, and of the factors of who rated what.
const TOPICS: f64 = 112.0;
/// For an event: the most that packing it takes, and the least that is gained once it is packed.
const PACKING_BYTES: f64 = 18.0;
const FREED_BYTES: f64 = 6.0;

/// How much there is to learn from. Floats, because their products may not overflow.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub dimensions: f64,
    pub items: f64,
    pub users: f64,
    pub words: f64,
    pub tokens: f64,
    /// Values, of all items.
    pub attributes: f64,
    /// Of all inputs, ratings included.
    pub events: f64,
    /// Those beyond a sample, which are only packed.
    pub packed_events: f64,
    /// Users, and visits that have none.
    pub timelines: f64,
    pub ratings: f64,
    pub raters: f64,
    pub most_ratings_by_one: f64,
    /// The bytes that the signals take, and the name of the one that takes most.
    pub signals: (f64, &'static str),
}

impl Work {
    /// From the number of each user's ratings.
    pub fn ratings(counts: impl Iterator<Item = usize>) -> Self {
        counts.map(|count| count as f64).fold(Self::default(), |work, count| Self {
            ratings: work.ratings + count,
            raters: work.raters + 1.0,
            most_ratings_by_one: work.most_ratings_by_one.max(count),
            ..work
        })
    }

    /// The work where no more than this many of the events are learned from.
    pub fn sampled(self, most: usize) -> Self {
        let events = self.events.min(most as f64);
        let timelines = self.timelines.min(self.users + self.timelines * events / self.events.max(1.0));
        Self { events, timelines, packed_events: self.events - events, ..self }
    }

    /// About how many pairs of items meet.
    pub fn pairs(&self) -> f64 {
        (self.events * 100.0).min(self.items.powi(2))
    }

    /// Fails, with the advice that saves most, unless the work fits. Call it on the threads that will do the work.
    pub fn require(self, task: &str, options: &Options) -> Result<()> {
        let parts = self.parts(options, rayon::current_num_threads() as f64);
        let largest = parts.iter().max_by(|a, b| a.0.total_cmp(&b.0)).map_or("", |part| &part.1);
        let advice = "point \"events\" and \"sessions\" at the latest events";
        super::require((self.packed_events * PACKING_BYTES) as usize, task, advice)?;
        let freed = self.packed_events * FREED_BYTES;
        super::require((parts.iter().map(|part| part.0).sum::<f64>() - freed) as usize, task, largest)
    }

    /// Bytes, each with what to do if they are too many. A factor counts the copies that can be alive at once.
    pub fn parts(self, options: &Options, threads: f64) -> [(f64, String); 6] {
        let Self { dimensions, items, users, words, tokens, events, timelines, ratings, raters, .. } = self;
        let vector = 4.0 * dimensions;
        let features = if ratings > 0.0 { dimensions + 2.0 * TOPICS } else { 0.0 };

        let vectors =
            (7.0 * items + if options.user_layer { 3.0 * users } else { 0.0 }) * vector + (items + users) * 200.0;
        let rating = (3.0 * items + 4.0 * raters) * 4.0 * features + ratings * 48.0;
        let word_copies = match options.algorithm {
            Algorithm::Item2Vec | Algorithm::Imported => 0.0,
            _ => 8.0,
        };
        let square = match options.algorithm {
            Algorithm::Rnn => dimensions.powi(2) * 16.0 + dimensions * 40_000.0,
            Algorithm::LdaPca => dimensions.powi(2) * 64.0,
            Algorithm::Lsa | Algorithm::Pca => dimensions * dimensions.min(items).min(words) * 96.0,
            _ => dimensions * 4000.0,
        };
        let one_user =
            self.most_ratings_by_one * features * 32.0 + self.most_ratings_by_one.min(features).powi(2) * 32.0;
        let examples = (events.min(3e4) * items.min(300.0) * 60.0).max(events.min(1e6) * 900.0);
        let examples = options.effort.of_held(examples as usize).max(examples as usize) as f64;
        [
            (vectors + rating, "lower \"dimensions\"".into()),
            (words * (word_copies * vector + 200.0), "lower \"dimensions\" or \"max_vocabulary\"".into()),
            (threads * (square + one_user + items * 32.0), "lower \"dimensions\" or \"threads\"".into()),
            (tokens * 12.0, "use fewer documents".into()),
            (self.signals.0 + examples, format!("leave \"{}\" out of \"signals\"", self.signals.1)),
            (events * 60.0 + timelines * 64.0, "lower \"effort\"".into()),
        ]
    }
}
