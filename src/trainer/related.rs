//! Learns how much each signal counts among related items.
//!
//! Each signal names the closest items to a sample of items, and counts by how far the same people have those, beyond
//! chance. So people judge the signals as wholes. A fit to single clicks would follow them off the subject.

use rayon::prelude::*;

use crate::error::Result;
use crate::events::log::Event;
use crate::job::Job;
use crate::kernels::{Entry, Tally, mix, shuffle_steadily, sparse};
use crate::ranking::ranker::{Ranker, Term};
use crate::ranking::scorer::Scorer;
use crate::ranking::top_k::Domain;
use crate::sections::Resident;
use crate::signals::cooccurrence::{SHRINKAGE, Sets};
use crate::signals::feature::{Form, Task};
use crate::signals::inventory::Status;
use crate::signals::query::Query;
use crate::signals::{Context, Interactions, Signals};

/// The items that are asked about, and the closest ones that a signal names for each.
const SAMPLE: usize = 400;
const NAMED: usize = 3;
/// People can judge once their two halves agree with each other by this many standard errors.
const CERTAINTY: f32 = 3.0;
/// No signal counts for less than this share of the best, since it may be all that a new item has.
const LIGHTEST: f32 = 0.05;
/// A weight that orders only the items of which nothing else is known.
const TIE_BREAK: f32 = 0.01;
/// The vectors mostly repeat the words and the people that they learned from, and have seen their judges.
const REPEATED: f32 = 0.25;
/// What an item's closest item scores on average, so that thresholds and tilts mean much the same in any model.
const USUAL_SCORE: f32 = 0.6;

/// The ranker of [`Task::Similar`]. It has the fixed weights where the log cannot tell better ones.
pub fn learn(signals: &Signals, used: &[String], interactions: Interactions, job: &Job) -> Result<Ranker> {
    let fixed = Ranker::fixed(Task::Similar, used, Context::new(signals, &Resident, None)?)?;
    let sample = Sample::draw(signals, interactions.seed, job)?;
    if fixed.terms.len() < 2 || sample.items.is_empty() {
        return Ok(fixed);
    }
    job.begin("weighing related items")?;
    let start = fixed.terms.iter().map(|term| Term::new(term.feature.clone()));
    let (priors, terms): (Vec<Term>, Vec<Term>) = start.partition(|term| term.feature.form == Form::Prior);
    let by_signal = Vec::from_iter(terms.chunk_by(|a, b| a.feature.signal == b.feature.signal));
    let Some(worths) = worths(&by_signal, &sample, interactions)? else { return Ok(fixed) };
    let weighed = |(terms, worth): (&&[Term], f32)| {
        let repeats = terms[0].feature.signal == "vectors" && !terms[0].feature.is_content;
        let total: f32 = terms.iter().flat_map(|term| term.weights[0]).sum();
        scaled(terms, if repeats { REPEATED * worth } else { worth } / total)
    };
    let terms = Vec::from_iter(by_signal.iter().zip(worths).flat_map(weighed));
    let usual = Mean::of(sample.closest(&terms)?.iter().filter_map(|closest| Some(closest.first()?.value))).value;
    Ok(if usual.is_normal() { Ranker::new([scaled(&terms, USUAL_SCORE / usual), priors].concat()) } else { fixed })
}

/// How much each signal counts, on any one scale; `None` if people cannot tell.
fn worths(by_signal: &[&[Term]], sample: &Sample, interactions: Interactions) -> Result<Option<Vec<f32>>> {
    let named = |terms: &&[Term]| if is_behaviour(terms) { Ok(None) } else { sample.closest(terms).map(Some) };
    let named: Vec<_> = by_signal.iter().map(named).collect::<Result<_>>()?;
    let (of_halves, of_signals) = People::new(interactions).judge(sample, &named)?;
    if of_halves.value <= CERTAINTY * of_halves.error {
        // Without content, vectors know only what these few people did, and say it less exactly.
        let has_content = by_signal.iter().any(|terms| terms[0].feature.is_content);
        let worths = by_signal.iter().map(|terms| if is_behaviour(terms) { 1.0 } else { TIE_BREAK });
        return Ok((!has_content).then(|| worths.collect()));
    }
    let worths = of_signals.iter().map(|agreement| agreement.value + agreement.error);
    let least = LIGHTEST * worths.clone().fold(0.0, f32::max);
    Ok(Some(worths.map(|worth| worth.max(least)).collect()))
}

fn is_behaviour(terms: &[Term]) -> bool {
    terms[0].feature.signal == "behaviour"
}

fn scaled(terms: &[Term], factor: f32) -> Vec<Term> {
    let scale = |term: &Term| Term { weights: term.weights.map(|all| all.map(|one| one * factor)), ..term.clone() };
    terms.iter().map(scale).collect()
}

/// Listed items that have events.
struct Sample<'a> {
    items: Vec<u32>,
    signals: &'a Signals,
    job: &'a Job,
}

impl<'a> Sample<'a> {
    fn draw(signals: &'a Signals, seed: u64, job: &'a Job) -> Result<Self> {
        let inventory = signals.inventory.get(&Resident)?;
        let mut items =
            Vec::from_iter((0..inventory.len() as u32).filter(|&item| inventory.status(item) == Status::Warm));
        shuffle_steadily(&mut items, seed, |&item| item.into());
        // Those with one taker come last, since it takes two to agree.
        items.sort_by_key(|&item| inventory.counts[item as usize].all < 2.0);
        items.truncate(SAMPLE);
        Ok(Self { items, signals, job })
    }

    /// For each item, the closest by these terms, best first. People cannot judge those without events.
    fn closest(&self, terms: &[Term]) -> Result<Vec<Vec<Entry>>> {
        let mut ranker = Ranker::new(terms.to_vec());
        ranker.cold_offset = f32::NEG_INFINITY;
        let closest = |&item: &u32| {
            let context = Context::new(self.signals, &Resident, None)?;
            let query = Query::new(&[Event::click(item, 0.0)], context);
            let mut best =
                Scorer::new(&ranker, &query, &[item], context)?.scan()?.best(Domain::items(context, None), NAMED)?;
            best.retain(|other| other.value > 0.0);
            self.job.check().map(|()| best)
        };
        self.items.par_iter().map(closest).collect()
    }
}

/// A mean over the sample, with its standard error.
#[derive(Clone, Copy)]
struct Mean {
    value: f32,
    error: f32,
}

impl Mean {
    fn of(values: impl Iterator<Item = f32>) -> Self {
        let values = Vec::from_iter(values);
        let count = values.len().max(1) as f32;
        let mean = values.iter().sum::<f32>() / count;
        Self { value: mean, error: values.iter().map(|value| (value - mean).powi(2)).sum::<f32>().sqrt() / count }
    }
}

/// The histories, in two halves. What one half has in common is judged by the other.
struct People<'a> {
    histories: Sets<'a>,
    /// For each item, the sum of its weights in all histories.
    sizes: Vec<f32>,
    total: f32,
    seed: u64,
}

impl<'a> People<'a> {
    fn new(Interactions { log, activity, seed }: Interactions<'a>) -> Self {
        let histories = Sets::new(&activity.histories, log.items);
        let sizes = Vec::from_iter(histories.holders.rows().map(|row| row.iter().map(|holder| holder.value).sum()));
        Self { total: sizes.iter().map(|&size| f64::from(size)).sum::<f64>() as f32, histories, sizes, seed }
    }

    /// How far the halves agree with each other, and how far both agree with each signal. `named` holds each signal's
    /// closest items, or `None` for the one that is made of these people.
    fn judge(&self, sample: &Sample, named: &[Option<Vec<Vec<Entry>>>]) -> Result<(Mean, Vec<Mean>)> {
        let verdicts = |tally: &mut Tally, (at, &item): (usize, &u32)| {
            let [one, other] = [0, 1].map(|half| self.company(item, half, tally));
            let own =
                one.verdict(&other.closest()).into_iter().chain(other.verdict(&one.closest())).reduce(|a, b| a + b);
            let verdict = |named: &Option<Vec<Vec<Entry>>>| match named {
                Some(named) => Some(one.verdict(&named[at])? + other.verdict(&named[at])?),
                None => own,
            };
            sample.job.check().map(|()| (own, Vec::from_iter(named.iter().map(verdict))))
        };
        let items = sample.items.par_iter().enumerate();
        let all: Vec<_> = items.map_init(|| Tally::new(self.sizes.len()), verdicts).collect::<Result<_>>()?;
        let of_signal = |signal: usize| Mean::of(all.iter().filter_map(|verdicts| verdicts.1[signal]));
        Ok((Mean::of(all.iter().filter_map(|verdicts| verdicts.0)), (0..named.len()).map(of_signal).collect()))
    }

    fn company(&self, item: u32, half: u64, tally: &mut Tally) -> Company<'_> {
        let holders = self.histories.holders.row(item as usize).iter();
        for holder in holders.filter(|holder| mix(self.seed ^ mix(holder.index.into())) % 2 == half) {
            tally.add_row(holder.value, self.histories.row(holder.index));
        }
        let mut shared = tally.take();
        shared.retain(|other| other.index != item);
        let chance = shared.iter().map(|other| other.value).sum::<f32>() / self.total;
        Company { sizes: &self.sizes, own_size: self.sizes[item as usize], shared, chance }
    }
}

/// What else one half of an item's people have.
struct Company<'a> {
    sizes: &'a [f32],
    own_size: f32,
    shared: Vec<Entry>,
    /// The share of any item's people that would be among them by chance.
    chance: f32,
}

impl Company<'_> {
    fn cosine(&self, other: usize, shared: f32) -> f32 {
        shared / ((self.own_size + SHRINKAGE) * (self.sizes[other] + SHRINKAGE)).sqrt()
    }

    fn closest(&self) -> Vec<Entry> {
        let cosine = |other: &Entry| Entry::new(other.index, self.cosine(other.at(), other.value));
        let mut closest = Vec::from_iter(self.shared.iter().map(cosine));
        sparse::keep_largest(&mut closest, NAMED);
        closest
    }

    /// The mean cosine with some items, less what chance would give; `None` if there are none.
    fn verdict(&self, named: &[Entry]) -> Option<f32> {
        let beyond_chance = |other: &Entry| {
            let shared = self.shared.iter().find(|own| own.index == other.index).map_or(0.0, |own| own.value);
            self.cosine(other.at(), shared - self.chance * self.sizes[other.at()])
        };
        (!named.is_empty()).then(|| named.iter().map(beyond_chance).sum::<f32>() / named.len() as f32)
    }
}
