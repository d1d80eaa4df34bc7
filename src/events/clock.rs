//! The log's own time. It works in any unit, because every length of time is taken from the log.
//!
//! Three kinds of time are not believed: a stray far from all others, a placeholder that a great many people share,
//! and a time past "now". No one visitor moves "now". It follows the events while they come at their usual rate, and
//! crosses a gap only once a quorum of people have come after it.

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::dialect;

/// A time further than this many spans from the bulk of the log is a stray.
const STRAY_SPANS: f64 = 10.0;
/// One time in this many, at each end, is outside that bulk; and one gap in this many is unusual.
const TAIL: usize = 100;
/// The share of the variance that a split into short and long gaps must explain. One bell curve gives 0.64.
const TWO_KINDS_OF_GAP: f64 = 0.72;
/// The quorum is this many actors, and one more for each so many in the log.
const QUORUM: usize = 5;
const ACTORS_PER_VOTE: usize = 1000;
/// Past the quorum, each actor may move "now" by this many usual gaps.
const GAPS_PER_ACTOR: f64 = 2.0;
/// A time past "now" by less than this share of the span is not warned of.
const JUST_AHEAD: f64 = 0.125;
/// The latest times that show the usual gap, which is at least this share of the log's span.
const GAP_SAMPLE: usize = 20_000;
const SHORTEST_GAP: f64 = 1e-3;
/// A placeholder is shared by this many times as many actors as any real time.
const PLACEHOLDER_FACTOR: usize = 10;
const PLACEHOLDERS: usize = 3;
const PLACEHOLDER_SAMPLE: usize = 200_000;
/// The bulk of a longer log is found from this many of its rows.
const BULK_SAMPLE: usize = 1_000_000;

/// A time, and the actor whose it is.
pub type Stamp = (f64, u32);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Period {
    first: f64,
    last: f64,
}

impl Period {
    /// That of some times without the `tail` earliest and latest, or a hundredth if that is more.
    fn bulk(mut times: Vec<f64>, tail: usize) -> Option<Self> {
        let (last, tail) = (times.len().checked_sub(1)?, tail.max(times.len() / TAIL));
        let [first, last] = [tail, last - tail].map(|at| *times.select_nth_unstable_by(at, f64::total_cmp).1);
        Some(Self { first, last })
    }

    /// That of the times that are not strays; `None` if they do not differ. The `stamps` come actor by actor. A stray
    /// is far from most rows or from most actors, so a few wrong clocks may have any number of rows.
    fn of(stamps: &[Stamp]) -> Option<Self> {
        let sample = stamps.iter().step_by(stamps.len().div_ceil(BULK_SAMPLE).max(1));
        let of_rows = Self::bulk(sample.map(|stamp| stamp.0).collect(), usize::from(stamps.len() > 3))?;
        let ends = Vec::from_iter(by_actor(stamps).flat_map(|own| [own.first, own.last]));
        let wrong_clocks = (ends.len() / 20).min(QUORUM - 1);
        let of_actors = Self::bulk(ends, 2 * wrong_clocks).filter(|bulk| bulk.span() > 0.0).unwrap_or(of_rows);
        let believed = stamps.iter().map(|stamp| stamp.0).filter(|&at| of_rows.is_near(at) && of_actors.is_near(at));
        Self::around(believed).filter(|all| all.span().is_normal())
    }

    fn around(times: impl Iterator<Item = f64>) -> Option<Self> {
        let each = times.map(|at| Self { first: at, last: at });
        each.reduce(|a, b| Self { first: a.first.min(b.first), last: a.last.max(b.last) })
    }

    /// That of the numbers below `count`.
    pub fn counting(count: usize) -> Option<Self> {
        (count > 1).then(|| Self { first: 0.0, last: (count - 1) as f64 })
    }

    fn span(self) -> f64 {
        self.last - self.first
    }

    fn is_near(self, at: f64) -> bool {
        (self.first - STRAY_SPANS * self.span()..=self.last + STRAY_SPANS * self.span()).contains(&at)
    }
}

/// Turns the log's times into the model's, where the training's log runs from -1 to 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    trained: Period,
    /// That of the events as the model last saw them. It ends at "now".
    period: Period,
    /// A longer gap between two events of one user starts a new visit.
    pub pause: f32,
    /// The half-life of the counts that best foretell what people take up next.
    pub half_life: f32,
    /// The latest time that a quorum has reached. "Now" follows from it and from the few actors who are past it, so
    /// it does not depend on the updates that brought them.
    agreed: f64,
    /// The longest gap between events that is usual, and the actors that it takes to cross a longer one.
    usual_gap: f64,
    quorum: usize,
    /// Times that stand for none, such as the one that a migration gave all older rows.
    placeholders: [Option<f64>; PLACEHOLDERS],
}

impl Clock {
    /// One that believes every time in the period.
    pub fn new(period: Period) -> Self {
        Self {
            trained: period,
            period,
            pause: 0.0,
            half_life: 1.0,
            agreed: period.last,
            usual_gap: 0.0,
            quorum: 1,
            placeholders: [None; PLACEHOLDERS],
        }
    }

    /// The same clock once it believes every time in another period.
    pub fn moved_to(self, period: Period) -> Self {
        Self { period, agreed: period.last, ..self }
    }

    /// `stamps` come actor by actor. `None` if the times do not differ.
    pub fn learn(stamps: Vec<Stamp>) -> Option<Self> {
        let mut clock = Self { placeholders: placeholders(&stamps), ..Self::new(Period { first: 0.0, last: 0.0 }) };
        clock.follow(stamps);
        (clock.period.span() > 0.0).then_some(Self { trained: clock.period, ..clock })
    }

    /// Sets the period by all the times that there are now, which come actor by actor. The quorum and the usual gap are
    /// learned the first time, and kept.
    pub fn follow(&mut self, mut stamps: Vec<Stamp>) {
        stamps.retain(|stamp| !self.is_placeholder(stamp.0));
        let Some(period) = Period::of(&stamps) else { return };
        stamps.retain(|stamp| (period.first..=period.last).contains(&stamp.0));
        let mut latest = Vec::from_iter(by_actor(&stamps).map(|own| own.last));
        let is_learning = self.usual_gap == 0.0;
        if is_learning {
            self.quorum = (QUORUM + latest.len() / ACTORS_PER_VOTE).min(latest.len() / 4).max(1);
        }
        let place = self.quorum.min(latest.len()) - 1;
        let agreed = *latest.select_nth_unstable_by(place, |a, b| b.total_cmp(a)).1;
        self.period = if agreed > period.first { Period { last: agreed, ..period } } else { period };
        self.agreed = self.period.last;
        if is_learning {
            let believed = stamps.iter().map(|stamp| stamp.0).filter(|&at| at <= self.agreed);
            self.usual_gap = usual_gap(believed).max(SHORTEST_GAP * self.period.span());
        }
        self.advance(stamps);
    }

    /// Moves "now". `stamps` must hold all that are pending.
    pub fn advance(&mut self, mut stamps: Vec<Stamp>) {
        stamps.retain(|&(at, _)| self.is_pending(at) && self.period.is_near(at));
        stamps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut met = HashSet::new();
        let agreed = stamps.iter().rev().find(|stamp| met.insert(stamp.1) && met.len() >= self.quorum);
        self.agreed = agreed.map_or(self.agreed, |stamp| stamp.0);
        let (mut now, mut reaches) = (self.agreed, HashMap::new());
        for (at, actor) in stamps.into_iter().filter(|stamp| stamp.0 > self.agreed) {
            if at <= *reaches.entry(actor).or_insert(now + GAPS_PER_ACTOR * self.usual_gap) {
                now = at;
            }
        }
        self.period.last = now;
    }

    /// The model's time for any moment.
    pub fn time(&self, at: f64) -> f32 {
        ((at - self.trained.last) / self.trained.span()).clamp(-1e9, 1e9) as f32
    }

    /// The same for a time from outside the log, which may be Unix time in another unit.
    pub fn time_of_any_unit(&self, at: f64) -> f32 {
        self.time(dialect::in_unit(at, dialect::unit_of(self.trained.last)))
    }

    pub fn is_placeholder(&self, at: f64) -> bool {
        self.placeholders.contains(&Some(at))
    }

    /// Whether a time is past the quorum's, so that it has a say in "now".
    pub fn is_pending(&self, at: f64) -> bool {
        at > self.agreed && !self.is_placeholder(at)
    }

    /// Whether an actor with this time is one of the quorum.
    pub fn is_vote(&self, at: f64) -> bool {
        at >= self.agreed && !self.is_placeholder(at)
    }

    pub fn is_ahead(&self, at: f64) -> bool {
        at > self.period.last && !self.is_placeholder(at)
    }

    /// Whether a time is only a little past "now", as the last of a quiet site's may well be.
    pub fn is_just_ahead(&self, at: f64) -> bool {
        self.is_ahead(at) && at < self.period.last + JUST_AHEAD * self.period.span()
    }

    /// NaN for a time that is not believed.
    pub fn credible(&self, at: f64) -> f64 {
        if (self.period.first..=self.period.last).contains(&at) && !self.is_placeholder(at) { at } else { f64::NAN }
    }

    pub fn now(&self) -> f32 {
        self.time(self.period.last)
    }

    pub fn now_in_log_units(&self) -> f64 {
        self.period.last
    }

    /// A length of the model's time in the log's unit.
    pub fn in_log_units(&self, length: f32) -> f64 {
        f64::from(length) * self.trained.span()
    }

    pub fn is_sound(&self) -> bool {
        self.quorum > 0 && self.trained.first < self.trained.last && self.now().is_finite() && self.half_life > 0.0
    }
}

/// The period of each actor's own times.
fn by_actor(stamps: &[Stamp]) -> impl Iterator<Item = Period> {
    stamps.chunk_by(|a, b| a.1 == b.1).filter_map(|own| Period::around(own.iter().map(|stamp| stamp.0)))
}

fn usual_gap(times: impl Iterator<Item = f64>) -> f64 {
    let (mut latest, latest_first) = (Vec::new(), |a: &f64, b: &f64| b.total_cmp(a));
    for at in times {
        if latest.len() == 4 * GAP_SAMPLE {
            latest.select_nth_unstable_by(GAP_SAMPLE, latest_first);
            latest.truncate(GAP_SAMPLE);
        }
        latest.push(at);
    }
    latest.sort_unstable_by(latest_first);
    latest.truncate(GAP_SAMPLE);
    let mut gaps = Vec::from_iter(latest.windows(2).map(|pair| pair[0] - pair[1]).filter(|&gap| gap > 0.0));
    gaps.sort_unstable_by(f64::total_cmp);
    gaps.iter().rev().nth(gaps.len() / TAIL).copied().unwrap_or(0.0)
}

/// The few times that far more actors share than any other. The latest time of all is no placeholder, but a rush.
fn placeholders(stamps: &[Stamp]) -> [Option<f64>; PLACEHOLDERS] {
    let every = stamps.len().div_ceil(PLACEHOLDER_SAMPLE).max(1);
    let mut sharers: HashMap<u64, (u32, usize)> = HashMap::new();
    for &(at, actor) in stamps.iter().filter(|stamp| (stamp.1 as usize).is_multiple_of(every)) {
        let (last, count) = sharers.entry(at.to_bits()).or_insert((actor, 1));
        *count += usize::from(std::mem::replace(last, actor) != actor);
    }
    let mut times = Vec::from_iter(sharers.into_iter().map(|(at, (_, count))| (count, f64::from_bits(at))));
    times.sort_unstable_by(|a, b| b.0.cmp(&a.0).then(a.1.total_cmp(&b.1)));
    let cliff = times.windows(2).take(PLACEHOLDERS).rposition(|pair| pair[0].0 >= PLACEHOLDER_FACTOR * pair[1].0);
    let (shared, others) = times.split_at(cliff.map_or(0, |last| last + 1));
    let rest = Period::of(&Vec::from_iter(others.iter().map(|time| (time.1, 0)))).filter(|_| others.len() >= TAIL / 4);
    let is_placeholder = |&at: &f64| rest.is_some_and(|rest| at < rest.last || !rest.is_near(at));
    std::array::from_fn(|place| shared.get(place).map(|time| time.1).filter(is_placeholder))
}

/// The gap that parts the pauses within visits from those between them: Otsu's threshold on their logarithms.
/// Where the gaps are all of one kind it is zero, and each moment is a visit of its own.
pub fn pause(gaps: &[f32]) -> f32 {
    let mut logs: Vec<f64> = gaps.iter().filter(|&&gap| gap > 0.0).map(|&gap| f64::from(gap).ln()).collect();
    logs.sort_unstable_by(f64::total_cmp);
    let (count, mean) = (logs.len() as f64, logs.iter().sum::<f64>() / logs.len() as f64);
    let (total, mut below) = (logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>(), 0.0);
    let explained = logs.windows(2).zip(1..).map(|(pair, short)| {
        below += pair[0] - mean;
        (below * below * count / (f64::from(short) * (count - f64::from(short))), pair[0].midpoint(pair[1]))
    });
    let best = explained.max_by(|a, b| a.0.total_cmp(&b.0));
    // Gaps that differ only by rounding are of one kind.
    best.filter(|best| best.0 > TWO_KINDS_OF_GAP * total && total > 0.1 * count).map_or(0.0, |best| best.1.exp() as f32)
}
