//! A search box: the request for a typed text, and the phrases that complete one.

use super::Recommender;
use crate::error::{Result, invalid};
use crate::ids::Id;
use crate::kernels::{Entry, simd, sparse};
use crate::options::lists::ListOptions;
use crate::ranking::request::Request;
use crate::signals::Search;
use crate::signals::feature::Task;
use crate::signals::query::Text;
use crate::signals::words::{Catalogue, Suggestion};

/// A text of this many words is searched for half by its inferred vector and half by its words' own.
const PHRASE: f32 = 20.0;

#[derive(Clone, Copy)]
pub struct Typed<'a> {
    pub text: &'a str,
    /// Whether an item's row is still there. No word of one that has gone is offered to the visitor.
    pub is_present: &'a dyn Fn(Id) -> Result<bool>,
}

impl Recommender<'_> {
    /// `None` if the search can find nothing.
    pub(super) fn search(&self, typed: Typed, options: &ListOptions) -> Result<Option<Request>> {
        let (signals, mut text) = (&self.model.signals, Text::default());
        let &ListOptions { exact, every_word, .. } = options;
        if every_word {
            self.need_words("\"every_word\"")?;
        }
        self.with_catalogue(typed, |catalogue| {
            let search = Search { typed: typed.text, exact, every_word, catalogue, vector: options.vector.as_deref() };
            signals.all().into_iter().try_for_each(|signal| signal.read_query(self.source, search, &mut text))
        })?;
        let matches = std::mem::take(&mut text.matches.items);
        if !matches.is_empty() {
            text.vector = self.sum_of_words(&text.words)?;
        } else if !signals.can_match_words()
            && !typed.text.is_empty()
            && (options.vector.is_none() || self.reads_text())
        {
            text.vector = self.meaning(typed.text)?;
        }
        // A vector can rank the items that hold no word of the query.
        let ranks_all = matches.is_empty() && !text.vector.is_empty()
            || !text.embedding.is_empty() && (!every_word || typed.text.is_empty());
        if matches.is_empty() && !ranks_all {
            return Ok(None);
        }
        let mut request = Request::for_text(Task::Search, text);
        request.rules.filter.among = (!ranks_all).then_some(matches);
        Ok(Some(request))
    }

    pub fn suggest(&self, typed: Typed, count: usize) -> Result<Vec<Suggestion>> {
        self.need_words("recsys_suggest")?;
        self.with_catalogue(typed, |catalogue| {
            self.model.signals.words.suggest(self.source, typed.text, count, catalogue)
        })
    }

    pub fn reads_text(&self) -> bool {
        !self.model.word_vectors.is_empty() || self.model.signals.can_match_words()
    }

    fn need_words(&self, what: &str) -> Result<()> {
        match self.model.signals.can_match_words() {
            true => Ok(()),
            false => {
                Err(invalid!("{what} needs a model with the signal \"words\"; train one on documents that have text"))
            }
        }
    }

    /// A call's own `among` and `except` play no part in it, since they change no score.
    fn with_catalogue<T>(&self, typed: Typed, ask: impl FnOnce(Catalogue) -> Result<T>) -> Result<T> {
        let (items, domain) = (&self.model.items, self.domain()?);
        let mut filter = self.filter(items, &ListOptions::read(&self.model.list_defaults(self.source)?)?)?;
        filter.leave_out(self.model.schedule.get(self.source)?.waiting());
        ask(Catalogue {
            inventory: self.context()?.inventory,
            except: &filter.except,
            among: filter.among.as_deref(),
            is_present: &|item| items.id(self.source, item)?.map_or(Ok(false), typed.is_present),
            arrange: &|rows: &mut Vec<Entry>, count| domain.arrange(rows, count),
        })
    }

    /// A text's direction, for a model that can match no words; none if no word is known.
    fn meaning(&self, typed: &str) -> Result<Vec<f32>> {
        self.need_word_vectors("search by text")?;
        let words = self.model.known_words(self.source, typed)?;
        if words.is_empty() {
            return Ok(Vec::new());
        }
        // Inference has too little to go on in a keyword or two, and a mean of many words says too little.
        let inferred_share = if words.len() > 3 { words.len() as f32 / (words.len() as f32 + PHRASE) } else { 0.0 };
        let mut vector = self.sum_of_words(&sparse::counts(&words))?;
        if let Some(inferred) = self.model.encode(self.source, if inferred_share > 0.0 { &words } else { &[] })? {
            simd::scale(&mut vector, 1.0 - inferred_share);
            simd::add_scaled(&mut vector, inferred_share, &simd::unit(&inferred));
        }
        Ok(vector)
    }
}
