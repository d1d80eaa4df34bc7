//! The words of a query, and what they stand for together: as measures, as one word, or as a phrase with synonyms.

use std::ops::Range;

use hashbrown::HashMap;

use super::senses::{Finder, Reading, Sense};
use super::spacing::Part;
use super::word::{Guessing, Role, TypedWord};
use crate::data::tfidf::damped;
use crate::error::Result;
use crate::signals::words::index::lexicon::{WordClass, clipped};
use crate::text::synonyms::Synonyms;
use crate::text::{quantities, tokens, units};

/// A query of more words than this was pasted, not typed. It is neither completed nor corrected, and has no order.
pub const LONGEST_TYPED: usize = 64;
/// Of a pasted text, this many distinct tokens are looked up, and the most telling few are searched for.
const MOST_LOOKED_UP: usize = 250_000;
const MOST_SEARCHED: usize = 100;
const MOST_CORRECTED: usize = 8;
/// The most neighbours that are tried as one word.
const LONGEST_JOIN: usize = 3;

#[derive(Default)]
pub struct Query<'a> {
    /// As they were typed, or the most telling of a pasted text.
    pub words: Vec<TypedWord<'a>>,
    pub is_pasted: bool,
    /// The tokens that were taken for something else, each with that.
    pub replaced: Vec<(String, String)>,
}

impl<'a> Query<'a> {
    pub fn new(finder: Finder<'a>, synonyms: &Synonyms, text: &str, guessing: Guessing) -> Result<Self> {
        let (mut typed, mut words, mut counts) = (Vec::new(), 0, HashMap::<String, (usize, u32)>::new());
        let take = |token: &str| {
            let (token, distinct) = (clipped(token), counts.len());
            words += usize::from(!tokens::is_compound(token));
            typed.extend((words <= LONGEST_TYPED).then(|| token.to_owned()));
            if distinct < MOST_LOOKED_UP || counts.contains_key(token) {
                counts.entry_ref(token).or_insert((distinct, 0)).1 += 1;
            }
            Ok(())
        };
        finder.analyzer.read(text, || finder.source.check(), take)?;
        if words > LONGEST_TYPED {
            return Self::pasted(finder, counts);
        }
        let mut query = Self::of_tokens(finder, typed)?;
        query.add_joins(finder)?;
        query.add_synonyms(finder, synonyms)?;
        let (last, mut corrections) = (query.order().last().copied().unwrap_or(0), 0);
        for (place, word) in std::mem::take(&mut query.words).into_iter().enumerate() {
            // A compound comes after its last part, and both may be unfinished.
            let is_last = place >= last;
            corrections += usize::from(word.senses.is_empty() && word.class == WordClass::Telling);
            match guessing {
                Guessing::BeforeTheLast if is_last => query.words.push(word),
                _ if corrections > MOST_CORRECTED && !is_last => query.push(finder, word, Guessing::Never, false)?,
                _ => query.push(finder, word, guessing, is_last)?,
            }
        }
        Ok(query)
    }

    /// The places of the words that are no compounds; none in a pasted text.
    pub fn order(&self) -> Vec<usize> {
        (0..self.words.len()).filter(|&at| !self.is_pasted && self.words[at].class != WordClass::Compound).collect()
    }

    fn pasted(finder: Finder<'a>, counts: HashMap<String, (usize, u32)>) -> Result<Self> {
        let (summary, mut known) = (finder.index.summary.get(finder.source)?, Vec::new());
        for (step, (token, (place, count))) in counts.into_iter().enumerate() {
            finder.source.check_now_and_then(step)?;
            let (class, forms) = (WordClass::of(&token, finder.analyzer), finder.forms(&token)?);
            if let Some(&(word, _)) = forms.iter().min_by_key(|form| form.1) {
                let idf = summary.idf(finder.index.lexicon.word(finder.source, word)?.frequency);
                let worth = if class == WordClass::Telling { damped(count as f32) * idf } else { 0.0 };
                known.push((worth, place, TypedWord { token, class, role: Role::Optional, count, senses: Vec::new() }));
            }
        }
        known.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let (is_telling, mut words) = (known.first().is_some_and(|first| first.0 > 0.0), Vec::new());
        for (_, _, mut word) in known {
            word.role = role(&word.token, word.class, is_telling);
            word.senses = forms(finder, &word)?;
            words.extend((!word.senses.is_empty()).then_some(word));
            if words.len() == MOST_SEARCHED {
                break;
            }
        }
        Ok(Self { words, is_pasted: true, replaced: Vec::new() })
    }

    fn of_tokens(finder: Finder<'a>, typed: Vec<String>) -> Result<Self> {
        // The last word may be the start of another, as `to` is of `towel`.
        let class = |(token, count): (&String, usize)| {
            let is_stray = finder.analyzer.is_stray_stop_word(token)
                && finder.senses_as(token, Reading::AsTyped)?.is_empty()
                && (count < typed.len() || finder.senses(finder.completions(token, 0)?)?.is_empty());
            Ok(if is_stray { WordClass::Stop } else { WordClass::of(token, finder.analyzer) })
        };
        let classes = typed.iter().zip(1..).map(class).collect::<Result<Vec<_>>>()?;
        let mut query = Self::default();
        for (token, &class) in typed.into_iter().zip(&classes) {
            let role = role(&token, class, classes.contains(&WordClass::Telling));
            let mut word = TypedWord { token, class, role, count: 1, senses: Vec::new() };
            word.senses = forms(finder, &word)?;
            if tokens::has_sign(&word.token) && word.is_known() {
                word.role = Role::Required;
            }
            query.read_measure(finder, &mut word)?;
            query.words.push(word);
        }
        Ok(query)
    }

    /// If `word` is a measure such as `18-v`, it takes the place of its unit, which may be spelled in any way.
    fn read_measure(&mut self, finder: Finder<'a>, word: &mut TypedWord<'a>) -> Result<()> {
        let Some((number, symbol)) = quantities::measure(&word.token) else { return Ok(()) };
        let spellings = units::spellings(symbol).unwrap_or_default();
        let more = match &mut self.words[..] {
            [.., number, unit] if spellings.contains(&unit.token.as_str()) => {
                // The `in` of `size 10 in black` is no unit.
                word.role = if unit.class == WordClass::Stop { Role::Optional } else { Role::Required };
                let apart = number.senses.first().zip(unit.senses.first()).filter(|_| word.senses.is_empty());
                let apart =
                    apart.map(|(number, unit)| finder.phrase(&[number, unit], Reading::Respaced)).transpose()?;
                unit.role = Role::Minor;
                for spelling in spellings {
                    unit.add(finder.in_headings().senses_as(spelling, Reading::OtherForm)?);
                }
                Vec::from_iter(apart.flatten())
            }
            // People type the mark of feet for inches too.
            _ if symbol == units::FOOT => finder.senses_as(&format!("{number}-{}", units::INCH), Reading::Respaced)?,
            _ => Vec::new(),
        };
        word.add(more);
        Ok(())
    }

    fn add_joins(&mut self, finder: Finder<'a>) -> Result<()> {
        let order = self.order();
        for run in (2..=LONGEST_JOIN).flat_map(|length| order.windows(length)) {
            let mut joined = finder.joined(&Vec::from_iter(run.iter().map(|&at| self.words[at].token.as_str())))?;
            // `vitamin e` is not `vitamine`, which has the stem of its first word.
            let own =
                || run.iter().flat_map(|&at| &self.words[at].senses).filter(|own| own.reading <= Reading::OtherForm);
            joined.retain(|sense| own().all(|own| own.terms != sense.terms));
            run.iter().for_each(|&at| self.words[at].add(joined.clone()));
        }
        Ok(())
    }

    fn add_synonyms(&mut self, finder: Finder<'a>, synonyms: &Synonyms) -> Result<()> {
        let order = self.order();
        let typed = Vec::from_iter(order.iter().map(|&at| self.words[at].token.as_str()));
        let groups: Vec<(Range<usize>, &[String])> = synonyms.within(&typed, finder.analyzer);
        for (run, phrase) in groups.iter().flat_map(|(run, group)| group.iter().map(move |phrase| (run, phrase))) {
            finder.source.check()?;
            let words = tokens::split(phrase);
            let words = words.iter().map(|word| finder.senses_as(clipped(word), Reading::Synonym));
            let mut words = words.collect::<Result<Vec<_>>>()?;
            let senses = match words.iter().map(|senses| senses.first()).collect::<Option<Vec<_>>>() {
                Some(firsts) if firsts.len() > 1 => Vec::from_iter(finder.phrase(&firsts, Reading::Synonym)?),
                Some(_) => words.pop().unwrap_or_default(),
                None => Vec::new(),
            };
            order[run.clone()].iter().for_each(|&at| self.words[at].add(senses.clone()));
        }
        Ok(())
    }

    /// Adds a word with all else that it may stand for or, if the catalogue has it only in parts, those.
    fn push(&mut self, finder: Finder<'a>, mut word: TypedWord<'a>, guessing: Guessing, is_last: bool) -> Result<()> {
        let Some(parts) = word.widen(finder, guessing, is_last)? else {
            self.words.push(word);
            return Ok(());
        };
        self.replaced.push((word.token, Vec::from_iter(parts.iter().map(|part| part.spelling.as_str())).join(" ")));
        for Part { spelling, senses } in parts {
            let class = WordClass::of(&spelling, finder.analyzer);
            self.words.push(TypedWord { role: role(&spelling, class, true), token: spelling, class, count: 1, senses });
        }
        Ok(())
    }
}

/// `is_beside_telling` says whether the query has a telling word.
fn role(token: &str, class: WordClass, is_beside_telling: bool) -> Role {
    match class {
        WordClass::Stop if is_beside_telling => Role::Minor,
        WordClass::Telling | WordClass::Stop => Role::Required,
        // The order of the numbers is all that tells one size or version from another.
        WordClass::Compound if quantities::is_measure_or_size(token) => Role::Required,
        WordClass::Compound if !token.contains(char::is_alphabetic) && !tokens::has_sign(token) => Role::Required,
        WordClass::Compound => Role::Optional,
    }
}

/// A minor word is looked for only in headings, unless it is a rare one.
fn forms<'a>(finder: Finder<'a>, word: &TypedWord) -> Result<Vec<Sense<'a>>> {
    let (forms, common) = (finder.forms(&word.token)?, finder.index.summary.get(finder.source)?.trained_documents / 10);
    let first = forms.first().map(|form| finder.index.lexicon.word(finder.source, form.0)).transpose()?;
    let is_cheap = word.role != Role::Minor || first.is_some_and(|first| first.frequency <= common);
    if is_cheap { finder.senses(forms) } else { finder.in_headings().senses(forms) }
}
