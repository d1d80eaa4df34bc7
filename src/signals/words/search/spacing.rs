//! Words that the visitor and the catalogue space differently: `raincoat` and `rain coat`, `stiefel` and `Wanderstiefel`.

use super::senses::{Finder, Reading, Sense};
use crate::error::Result;
use crate::signals::words::index::hits::Hit;
use crate::signals::words::index::lexicon::WordClass;
use crate::text::folding::fold;
use crate::text::tokens::is_unspaced;

/// In letters. Shorter parts are found in too many words by chance.
const SHORTEST_PART: usize = 3;
const SHORTEST_HEAD: usize = 4;
const LONGEST_CUT: usize = 40;
/// If more items than this hold the words of a phrase, it is looked for only where their headings do.
const MOST_TEXTS_READ: usize = 1000;
/// What may stand between the parts of a compound, as in `Arbeitsjacke`.
const LINKS: [&str; 6] = ["", "s", "n", "e", "en", "es"];

/// One part of a word that was cut in two.
pub struct Part<'a> {
    pub spelling: String,
    /// Never empty.
    pub senses: Vec<Sense<'a>>,
}

pub struct Cut<'a> {
    pub parts: [Part<'a>; 2],
    /// The items that have them side by side, and how many listed ones hold both at all.
    pub phrase: Option<Sense<'a>>,
    pub together: usize,
}

impl<'a> Finder<'a> {
    /// The words that are these neighbours written as one. The items of a compound hold its parts anyway.
    pub fn joined(&self, words: &[&str]) -> Result<Vec<Sense<'a>>> {
        let is_digit = |c: char| c.is_ascii_digit();
        let runs_together = |pair: &[&str]| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit);
        if words.windows(2).any(runs_together) || words.iter().any(|word| word.contains(is_unspaced)) {
            return Ok(Vec::new());
        }
        let mut senses = self.senses_as(&words.concat(), Reading::Respaced)?;
        senses.retain(|sense| sense.class == WordClass::Telling);
        Ok(senses)
    }

    /// The ways to cut a word in two that the catalogue has both parts of, the likeliest last. Unless the word
    /// `is_unknown`, neither may be a stop word, as the start of `understand` is.
    pub fn cuts(&self, token: &str, is_unknown: bool) -> Result<Vec<Cut<'a>>> {
        let (letters, mut cuts) = (Vec::from_iter(token.char_indices()), Vec::new());
        if letters.len() > LONGEST_CUT || token.contains(is_unspaced) {
            return Ok(cuts);
        }
        let links = if self.analyzer.writes_compounds() { &LINKS[..] } else { &LINKS[..1] };
        for (pair, before) in letters.windows(2).zip(1..) {
            let (first, second) = token.split_at(pair[1].0);
            let may_cut = match [pair[0].1, pair[1].1].map(char::is_numeric) {
                [false, false] => before.min(letters.len() - before) >= SHORTEST_PART,
                [one, other] => one != other,
            };
            for stem in links.iter().filter(|_| may_cut).filter_map(|link| first.strip_suffix(link)) {
                let is_long = stem == first || stem.chars().count() >= SHORTEST_PART;
                let is_stop = |part: &str| part.len() > 1 && self.analyzer.stop_list.holds(part);
                if is_long
                    && self.index.lexicon.find(self.source, stem)?.is_some()
                    && (is_unknown || !is_stop(stem) && !is_stop(second))
                    && let Some(second) = self.part(second)?
                    && let Some(first) = self.part(stem)?
                {
                    let senses = [&first.senses[0], &second.senses[0]];
                    let together = shared_hits(&senses).iter().filter(|hit| self.catalogue.lists(hit.item)).count();
                    cuts.push(Cut {
                        phrase: self.phrase(&senses, Reading::Respaced)?,
                        together,
                        parts: [first, second],
                    });
                    break;
                }
            }
        }
        cuts.sort_by_key(|cut| (cut.phrase.as_ref().map(|phrase| phrase.frequency), cut.together));
        Ok(cuts)
    }

    fn part(&self, spelling: &str) -> Result<Option<Part<'a>>> {
        let senses = self.senses_as(spelling, Reading::AsTyped)?;
        Ok((!senses.is_empty()).then(|| Part { spelling: spelling.into(), senses }))
    }

    /// The longest word of the catalogue that a compound ends with.
    pub fn head_of(&self, token: &str) -> Result<Option<Part<'a>>> {
        let starts = token.char_indices().skip(SHORTEST_PART).take(LONGEST_CUT);
        let heads = starts.map(|(at, _)| &token[at..]).filter(|head| head.chars().count() >= SHORTEST_HEAD);
        heads.map(|head| self.part(head)).find_map(Result::transpose).transpose()
    }

    /// The compounds that end with a form of this word. Other words end so by chance, as `praktisch` does with
    /// `Tisch`. So unless what comes before is a word too, only headings count, which are mostly nouns.
    pub fn compounds_of(&self, token: &str) -> Result<Vec<Sense<'a>>> {
        if token.chars().count() < SHORTEST_PART {
            return Ok(Vec::new());
        }
        let key = |word: &str| Vec::from_iter(self.analyzer.stems(word).iter().map(|stem| fold(stem).into_owned()));
        let (typed, stems, mut sure, mut doubtful) = (fold(token), key(token), Vec::new(), Vec::new());
        let is_start = |stem: &&String| stem.len() >= SHORTEST_PART && typed.starts_with(*stem);
        let shared = stems.iter().filter(is_start).min_by_key(|stem| stem.len()).map_or(&*typed, String::as_str);
        for (step, (word, before, head)) in self.index.words_holding(self.source, shared)?.into_iter().enumerate() {
            self.source.check_now_and_then(step)?;
            let is_form = || head.len() <= typed.len() + 3 && key(head).iter().any(|stem| stems.contains(stem));
            if before.chars().count() < SHORTEST_PART || head != typed && !is_form() {
                continue;
            }
            let firsts = LINKS.iter().filter_map(|link| before.strip_suffix(link));
            let firsts = firsts.filter(|first| first.len() >= SHORTEST_PART).map(|first| self.part(first));
            match firsts.filter_map(Result::transpose).next().transpose()? {
                Some(_) => sure.push((word, Reading::Head)),
                None => doubtful.extend((head.chars().count() >= SHORTEST_HEAD).then_some((word, Reading::Head))),
            }
        }
        Ok([self.senses(sure)?, self.in_headings().senses(doubtful)?].concat())
    }

    /// The items in which these words stand next to each other; `None` if no listed one has them so.
    pub fn phrase(&self, words: &[&Sense<'a>], reading: Reading) -> Result<Option<Sense<'a>>> {
        let terms: Vec<u32> = words.iter().map(|word| word.terms[0]).collect();
        // The order of a text is kept without its stop words.
        let telling = words.iter().filter(|word| word.class == WordClass::Telling).map(|word| word.terms[0]);
        let (telling, mut hits) = (Vec::from_iter(telling), Vec::new());
        let mut shared = shared_hits(words);
        if shared.len() > MOST_TEXTS_READ {
            shared.retain(|hit| hit.heading_share > 0.0);
        }
        for (step, hit) in shared.into_iter().enumerate() {
            self.source.check_now_and_then(step)?;
            let has = |words: &[u32], terms: &[u32]| {
                let mut own = self.index.lexicon.words_of(self.source, words)?;
                own.retain(|word| word.kind != WordClass::Compound);
                Ok(own.windows(terms.len()).any(|run| run.iter().map(|word| word.term).eq(terms.iter().copied())))
            };
            let record = self.index.record(self.source, hit.item, telling.len() > 1)?;
            let mut fields = vec![(record.spelled(&record.title), &terms)];
            fields.extend((telling.len() > 1).then(|| (record.spelled(&record.lead), &telling)));
            fields.extend(
                self.index.attributes.of(self.source, hit.item)?.into_iter().map(|value| (value.words, &terms)),
            );
            let found: Result<Vec<bool>> = fields.iter().map(|(words, terms)| has(words, terms)).collect();
            hits.extend(found?.contains(&true).then_some(hit));
        }
        Ok(hits.iter().any(|hit| self.catalogue.lists(hit.item)).then(|| Sense {
            terms,
            words: words[0].words.clone(),
            class: WordClass::Telling,
            reading,
            weight: reading.weight(),
            frequency: hits.len(),
            hits: hits.into(),
        }))
    }
}

/// The items that hold all the words, each with the least of its shares.
fn shared_hits(words: &[&Sense]) -> Vec<Hit> {
    let with_all = |&hit: &Hit| {
        words.iter().try_fold(hit, |hit, word| {
            let other = word.hits[word.hits.binary_search_by_key(&hit.item, |other| other.item).ok()?];
            Some(Hit {
                share: hit.share.min(other.share),
                heading_share: hit.heading_share.min(other.heading_share),
                ..hit
            })
        })
    };
    let rarest = words.iter().min_by_key(|word| word.hits.len());
    rarest.into_iter().flat_map(|word| word.hits.iter()).filter_map(with_all).collect()
}
