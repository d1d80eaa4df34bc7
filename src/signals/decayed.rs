//! Counts that fade with time, to which an update can add and from which it can take.

use bytemuck::{Pod, Zeroable};

use crate::error::Result;
use crate::sections::{Column, Element, Packing, Put, Source, Take};

pub const COUNTS: usize = 6;

/// Those of one item, each with a half-life of its own.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct DecayedCounts {
    /// As of the latest event. They are float64, so that taking an event out again leaves no trace.
    pub counts: [f64; COUNTS],
    /// The times of the first and the latest event, if there are `events`.
    span: [f32; 2],
    events: u64,
}

impl DecayedCounts {
    pub fn span(&self) -> Option<[f32; 2]> {
        (self.events > 0).then_some(self.span)
    }

    /// Notes an event. All must be noted before any is counted.
    pub fn note(&mut self, time: f32) {
        self.add_span([time; 2]);
    }

    /// The same for an event past "now". The time that it has borrowed must not become the item's first, which stays.
    pub fn note_ahead(&mut self, borrowed: f32) {
        self.add_span([f32::MAX, borrowed]);
    }

    fn add_span(&mut self, span: [f32; 2]) {
        self.span = self.span().map_or(span, |[first, last]| [first.min(span[0]), last.max(span[1])]);
        self.events += 1;
    }

    /// What an event counts for, with half-lives that grow fourfold up to the `slowest`.
    pub fn shares<const N: usize>(&self, time: f32, slowest: f32) -> [f64; N] {
        let mut shares = [share(time, self.span[1], slowest); N];
        (1..N).rev().for_each(|at| shares[at - 1] = (shares[at] * shares[at]).powi(2));
        shares
    }

    /// One count as of a later time, or of one a little earlier.
    pub fn at(&self, count: usize, time: f32, half_life: f32) -> f32 {
        self.counts[count] as f32 * ((self.span[1] - time) / half_life).min(1.0).exp2()
    }

    /// Keeps the first time of what it replaces. An item is no younger for losing its first event.
    pub fn as_old_as(self, earlier: &Self) -> Self {
        let first = earlier.span().filter(|_| self.events > 0).map_or(self.span[0], |span| span[0].min(self.span[0]));
        Self { span: [first, self.span[1]], ..self }
    }

    /// With some events, `before`, replaced by others. The latest time falls only at a recount.
    fn revised(&self, before: &Self, after: &Self, half_lives: [f32; COUNTS]) -> Self {
        let events = (self.events.saturating_add(after.events)).saturating_sub(before.events);
        let kept = self.span().filter(|_| self.events > before.events);
        let spans = kept.into_iter().chain(after.span());
        let Some(span) = spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]) else { return Self::default() };
        let count = |count: usize| {
            let [own, before, after] =
                [self, before, after].map(|own| own.counts[count] * share(own.span[1], span[1], half_lives[count]));
            kept.map_or(0.0, |_| own - before).max(0.0) + after
        };
        Self { counts: std::array::from_fn(count), span, events }.as_old_as(self)
    }
}

/// Replaces, in the stored counts of some items, the part that is `before` by `after`.
pub fn revise(
    stored: &mut Column<DecayedCounts>,
    source: &dyn Source,
    items: &[u32],
    [before, after]: [Vec<DecayedCounts>; 2],
    half_lives: [f32; COUNTS],
) -> Result<()> {
    let changes =
        Vec::from_iter(items.iter().zip(before.iter().zip(&after)).filter(|(_, (before, after))| before != after));
    stored.prepare_for(source, changes.len())?;
    changes.into_iter().try_for_each(|(&item, (before, after))| {
        stored.set(source, item, stored.get(source, item)?.revised(before, after, half_lives))
    })
}

impl Element for DecayedCounts {
    fn is_sound(&self) -> bool {
        self.counts.iter().all(|count| (0.0..1e30).contains(count)) && self.span.iter().all(|time| time.is_finite())
    }
}

/// The number of events and, unless that is zero, the span and the upper six bytes of each count. Those keep ten digits.
impl Packing<DecayedCounts> for DecayedCounts {
    fn put(all: &[DecayedCounts], bytes: &mut Vec<u8>) {
        for DecayedCounts { counts, span, events } in all {
            bytes.whole(*events);
            if *events > 0 {
                bytes.extend(bytemuck::bytes_of(span));
                counts.iter().for_each(|count| bytes.extend(&count.to_le_bytes()[2..]));
            }
        }
    }

    fn take(bytes: &mut &[u8], count: usize, all: &mut Vec<DecayedCounts>) -> Option<()> {
        for _ in 0..count {
            let mut own = DecayedCounts { events: bytes.whole()?, ..DecayedCounts::default() };
            if own.events > 0 {
                own.span = bytemuck::cast(bytes.array::<8>()?);
                for count in &mut own.counts {
                    let [a, b, c, d, e, f] = bytes.array()?;
                    *count = f64::from_le_bytes([0, 0, a, b, c, d, e, f]);
                }
            }
            all.push(own);
        }
        Some(())
    }
}

/// What is left at one time of an event at another.
fn share(then: f32, now: f32, half_life: f32) -> f64 {
    ((f64::from(then) - f64::from(now)).min(0.0) / f64::from(half_life)).exp2()
}
