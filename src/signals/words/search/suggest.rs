//! Phrases that complete what was typed, drawn from the headings of the items that are most in demand.
//!
//! Each term that the last word may become has the demand of all the items that hold it beside the other words. A few
//! of those items are then read, to see how they spell it and go on from it. So nothing is stored for suggestions,
//! and each comes from an item that is on show at that moment.

use super::catalogue::ItemSet;
use super::query::Query;
use super::senses::{Candidate, Finder, Reading, Sense};
use super::word::{Guessing, Role, TypedWord};
use crate::error::Result;
use crate::kernels::Entry;
use crate::signals::words::index::lexicon::{Word, WordClass};
use crate::text::quantities::is_number;
use crate::text::synonyms::Synonyms;
use crate::text::tokens::is_unspaced;

/// The commonest completions that are weighed. If no more items than that hold the other words, all of theirs are.
const WEIGHED: usize = 64;
/// The items that are read, which the terms share by their demand; and how many more one may try for its spelling.
const SAMPLE: f64 = 12.0;
const SPARE_ITEMS: usize = 4;
/// The words that a phrase may add to the last one.
const LONGEST_SEQUEL: usize = 3;
/// What a phrase counts for with each word that it adds, and where the item has the typed words apart.
const FURTHER_WORD: f64 = 0.6;
const APART: f64 = 0.25;
/// The same where the items that were read have only other forms of the word.
const OTHER_FORM: f64 = 0.1;

pub struct Suggestion {
    pub phrase: String,
    /// From 0 to 1.
    pub score: f64,
}

/// Words from the last typed one on.
struct Ending {
    words: Vec<u32>,
    terms: Vec<u32>,
    score: f64,
}

pub fn suggest(finder: Finder, synonyms: &Synonyms, text: &str, count: usize) -> Result<Vec<Suggestion>> {
    let mut query = Query::new(finder, synonyms, text, Guessing::BeforeTheLast)?;
    let Some(&place) = query.order().last() else { return Ok(Vec::new()) };
    query.settle(finder, 0..place, true)?;
    let (text, last) = (text.to_lowercase(), &query.words[place]);
    let cut = text.rfind(&last.token).or_else(|| text.trim_end().rfind(char::is_whitespace)).unwrap_or(0);
    let is_apart = cut == 0 || text[..cut].ends_with(char::is_whitespace);
    let mut start = Vec::from_iter(query.respelled(&text[..cut]).split_whitespace()).join(" ");
    start.extend((is_apart && !start.is_empty()).then_some(' '));

    // The `v` of `18v` and the `4` of `2x4` are the ends of quantities, and no starts of words.
    let is_glued = start.ends_with(|c: char| c.is_alphanumeric() && !is_unspaced(c));
    let is_finished = is_glued || text.ends_with(char::is_whitespace);
    let fixed = query.words.iter().enumerate().filter(|&(at, _)| at < place || at > place && is_finished);
    let required = fixed.filter(|(_, word)| word.role == Role::Required);
    let context =
        required.map(|(_, word)| word.holders(finder.catalogue.inventory.len())).reduce(ItemSet::intersection);
    let sampler = Sampler {
        finder,
        earlier: &query.words[..place],
        context,
        apart: if is_apart || is_glued { APART } else { 0.0 },
        offers_codes: text.contains(|c: char| c.is_ascii_digit() || c == '-'),
    };
    let spell = |ending: &Ending| {
        let words = ending.words.iter().map(|&word| finder.index.spelling(finder.source, word));
        let words = words.collect::<Result<Vec<_>>>()?;
        // A number says little without its unit, and a script without spaces is indexed in overlapping pairs.
        let is_broken = is_number(&words[words.len() - 1]) || words.iter().any(|word| word.contains(is_unspaced));
        let gap = if is_glued && words[0] != last.token && !is_number(&words[0]) { " " } else { "" };
        Ok((words.len() == 1 || !is_broken).then(|| format!("{start}{gap}{}", words.join(" "))))
    };
    if sampler.context.as_ref().is_some_and(|items| items.count() == 0) {
        return Ok(Vec::new());
    }
    let mut senses = if is_finished { Vec::new() } else { sampler.senses(finder.completions(&last.token, 0)?)? };
    // Another form of the word is no completion of it, and serves only where there is none.
    let is_wanted = |sense: &&Sense| match sense.reading {
        Reading::AsTyped | Reading::Synonym => senses.iter().all(|own| own.terms != sense.terms),
        other => senses.is_empty() && other != Reading::Respaced,
    };
    senses.extend(Vec::from_iter(last.senses.iter().filter(is_wanted).cloned()));
    let found = sampler.best(&senses, count, spell)?;
    if !found.is_empty() {
        return Ok(found);
    }
    let near =
        if is_finished { finder.corrections(&last.token, 1)? } else { finder.corrected_completions(&last.token)? };
    sampler.best(&sampler.senses(near)?, count, spell)
}

struct Sampler<'a, 'b> {
    finder: Finder<'a>,
    /// The words before the last.
    earlier: &'b [TypedWord<'a>],
    /// The items that hold those; `None` for all.
    context: Option<ItemSet>,
    /// What a phrase counts for where the item has it elsewhere than right after them.
    apart: f64,
    offers_codes: bool,
}

impl<'a> Sampler<'a, '_> {
    #[inline]
    fn demand(&self, item: u32) -> f64 {
        if self.context.as_ref().is_none_or(|all| all.holds(item)) { self.finder.catalogue.demand(item) } else { 0.0 }
    }

    /// The words of an item's title, and of each of its values.
    fn headings(&self, item: u32) -> Result<Vec<Vec<u32>>> {
        let Finder { index, source, .. } = self.finder;
        let (record, values) = (index.record(source, item, false)?, index.attributes.of(source, item)?);
        let values = values.into_iter().filter(|value| self.offers_codes || !value.is_code).map(|value| value.words);
        Ok([record.spelled(&record.title)].into_iter().chain(values).collect())
    }

    fn senses(&self, mut candidates: Vec<Candidate>) -> Result<Vec<Sense<'a>>> {
        if let Some(few) = self.context.as_ref().filter(|items| candidates.len() > WEIGHED && items.count() <= WEIGHED)
        {
            let headings = few.members().into_iter().map(|item| self.headings(item)).collect::<Result<Vec<_>>>()?;
            let held = hashbrown::HashSet::<u32>::from_iter(headings.into_iter().flatten().flatten());
            candidates.retain(|candidate| held.contains(&candidate.0));
        }
        let mut senses = self.finder.best_senses(candidates, WEIGHED)?;
        senses.retain(|sense| sense.class == WordClass::Telling);
        Ok(senses)
    }

    /// No ending scores more than its sense's share of the demand, so senses are sampled only as far as needed.
    fn best(
        &self,
        senses: &[Sense],
        count: usize,
        spell: impl Fn(&Ending) -> Result<Option<String>>,
    ) -> Result<Vec<Suggestion>> {
        let demand = |sense: &Sense| sense.hits.iter().map(|hit| self.demand(hit.item)).sum::<f64>();
        let mut senses = Vec::from_iter(senses.iter().map(|sense| (demand(sense), sense)).filter(|own| own.0 > 0.0));
        senses.sort_by(|a, b| b.0.total_cmp(&a.0));
        let total = senses.iter().map(|own| own.0).sum::<f64>();
        let mut senses = senses.into_iter().map(|(demand, sense)| (demand / total, sense)).peekable();
        let (mut waiting, mut best) = (std::collections::VecDeque::<Ending>::new(), Vec::new());
        while best.len() < count {
            if let Some((share, sense)) = senses.next_if(|own| waiting.front().is_none_or(|next| own.0 > next.score)) {
                waiting.extend(self.sample(sense, share)?);
                waiting.make_contiguous().sort_by(|a, b| b.score.total_cmp(&a.score));
            } else if let Some(ending) = waiting.pop_front() {
                best.extend(spell(&ending)?.map(|phrase| Suggestion { phrase, score: ending.score }));
            } else {
                break;
            }
        }
        Ok(best)
    }

    /// Those most in demand and, where that is equal, with the shortest titles.
    fn best_holders(&self, sense: &Sense, count: usize) -> Result<Vec<Entry>> {
        let (mut best, mut least, mut room) = (Vec::new(), 1.0, 4 * count);
        for hit in sense.hits.iter() {
            let value = self.demand(hit.item) as f32 + hit.heading_share;
            if value >= least {
                best.push(Entry::new(hit.item, value));
            }
            if best.len() > room {
                least = best.select_nth_unstable_by(count - 1, Entry::largest_first).1.value;
                best.retain(|holder| holder.value >= least);
                room = room.max(2 * best.len());
            }
        }
        (self.finder.catalogue.arrange)(&mut best, count).map(|()| best)
    }

    /// The endings that start with a sense that has this `share` of the demand.
    fn sample(&self, sense: &Sense, share: f64) -> Result<Vec<Ending>> {
        let (catalogue, wanted) = (self.finder.catalogue, (SAMPLE * share).ceil() as usize);
        // `lighti` becomes `lighting`, though `light` has the same stem.
        let is_as_typed = |endings: &[Ending]| endings.iter().any(|ending| sense.words.contains(&ending.words[0]));
        let (mut sample, mut tried, mut as_typed) = (Vec::new(), 0, 0);
        // The rows of the best few may all have gone.
        while sample.is_empty() {
            let best = self.best_holders(sense, 8 * tried + wanted + SPARE_ITEMS)?;
            if best.len() <= tried {
                break;
            }
            for holder in &best[tried..] {
                if as_typed < wanted && (catalogue.is_present)(holder.index)? {
                    let endings = self.endings(holder.index, sense)?;
                    as_typed += usize::from(is_as_typed(&endings));
                    sample.push((self.demand(holder.index), endings));
                }
            }
            tried = best.len();
        }
        sample.retain(|(_, endings)| as_typed == 0 || is_as_typed(endings));
        let share = if as_typed == 0 { OTHER_FORM * share } else { share };
        let (total, mut merged) = (sample.iter().map(|item| item.0).sum::<f64>(), Vec::<Ending>::new());
        for (demand, endings) in sample {
            for ending in endings {
                let score = share * ending.score * demand / total;
                match merged.iter_mut().find(|own| own.terms == ending.terms) {
                    Some(same) => same.score = share.min(same.score + score),
                    None => merged.push(Ending { score: share.min(score), ..ending }),
                }
            }
        }
        Ok(merged)
    }

    /// Those of an item's headings that start with the sense, each once and scored by how well it fits.
    fn endings(&self, item: u32, sense: &Sense) -> Result<Vec<Ending>> {
        let stands_for =
            |typed: &TypedWord, word: &Word| typed.senses.iter().any(|sense| sense.terms.contains(&word.term));
        let (previous, mut found) =
            (self.earlier.iter().rfind(|word| word.class != WordClass::Compound), Vec::<Ending>::new());
        for numbers in self.headings(item)? {
            let all = self.finder.index.lexicon.words_of(self.finder.source, &numbers)?;
            let places = Vec::from_iter((0..all.len()).filter(|&at| all[at].kind != WordClass::Compound));
            let Some(first) = places.iter().position(|&at| all[at].term == sense.terms[0]) else { continue };
            let follows = |typed: &TypedWord| first > 0 && stands_for(typed, &all[places[first - 1]]);
            let mut score = if previous.is_none_or(follows) { 1.0 } else { self.apart };
            for (end, &at) in places.iter().enumerate().skip(first).take(1 + LONGEST_SEQUEL) {
                let is_telling = all[at].kind == WordClass::Telling;
                if score == 0.0
                    || end > first && is_telling && self.earlier.iter().any(|typed| stands_for(typed, &all[at]))
                {
                    break;
                }
                // A compound follows its last part, and a phrase does not end inside one.
                let is_inside = end > first && all.get(at + 2).is_some_and(|word| word.kind == WordClass::Compound);
                let run = places[first..=end].iter();
                let terms = Vec::from_iter(run.clone().map(|&at| all[at].term));
                let may_end = end + 1 == places.len() || is_telling && !is_inside;
                if may_end && end + 1 >= first + sense.terms.len() && found.iter().all(|own| own.terms != terms) {
                    found.push(Ending { words: run.map(|&at| numbers[at]).collect(), terms, score });
                }
                score *= FURTHER_WORD;
            }
        }
        Ok(found)
    }
}
