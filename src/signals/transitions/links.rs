//! The counts of what came after and before each item. They are whole numbers, so that an update can add to them
//! and take from them in any order.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashMap;

use crate::error::Result;
use crate::job::Job;
use crate::kernels::{self, Ragged};
use crate::sections::{Element, Packing, Put, Take};

/// What a click counts for at each distance: about one over the gap, in sixtieths.
pub const NEARNESS: [f32; 10] = [60.0, 30.0, 20.0, 15.0, 12.0, 10.0, 9.0, 8.0, 7.0, 6.0];
const LONGEST_ROW: usize = 1000;
/// The links that are kept grow with the clicks, within these bounds. Most of the others rest on one distant click.
const LINKS_PER_CLICK: usize = 3;
pub const LINK_BUDGETS: [usize; 2] = [500_000, 6_000_000];
const BREAK: u32 = u32::MAX;

pub const FIRST: usize = 0;
pub const SECOND: usize = 1;
pub const AFTER: usize = 2;
pub const BEFORE: usize = 3;

/// A row starts with a link that only counts the row's own item: now, and at the training. The others follow in
/// order of item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    pub item: u32,
    /// By position. One falls below zero if an event is deleted whose link the training had no room for.
    pub counts: [f32; 4],
}

impl Link {
    pub fn header(now: f32, trained: f32) -> Self {
        Self { item: 0, counts: [now, trained, 0.0, 0.0] }
    }

    fn strength(&self) -> f32 {
        NEARNESS[0] * self.counts[FIRST] + self.counts[AFTER] + 0.5 * self.counts[BEFORE]
    }
}

impl Element for Link {
    fn is_sound(&self) -> bool {
        self.counts.iter().sum::<f32>().is_finite()
    }

    fn index(&self) -> Option<u32> {
        Some(self.item)
    }
}

/// The gap from the item before, with a bit for each count that is not zero; and then those counts.
impl Packing<Link> for Link {
    fn put(row: &[Link], bytes: &mut Vec<u8>) {
        let mut last = 0;
        for Link { item, counts } in row {
            let gap = u64::from(item - std::mem::replace(&mut last, *item));
            bytes.whole(counts.iter().rev().fold(gap, |bits, &count| bits << 1 | u64::from(count != 0.0)));
            counts.iter().filter(|&&count| count != 0.0).for_each(|&count| bytes.signed(count as i64));
        }
    }

    fn take(bytes: &mut &[u8], count: usize, links: &mut Vec<Link>) -> Option<()> {
        let mut item = 0_u32;
        for _ in 0..count {
            let (bits, mut counts) = (bytes.whole()?, [0.0; 4]);
            item = item.checked_add((bits >> 4).try_into().ok()?)?;
            for position in (0..4).filter(|position| bits >> position & 1 == 1) {
                counts[position] = bytes.signed()? as f32;
            }
            links.push(Link { item, counts });
        }
        Some(())
    }
}

/// Streams, end to end, and where each item occurs in them.
struct Clicks {
    all: Vec<u32>,
    occurrences: Ragged<u32>,
}

impl Clicks {
    fn new<'a>(streams: impl Iterator<Item = &'a [u32]>, items: usize) -> Self {
        let mut all = Vec::new();
        streams.filter(|stream| stream.len() > 1).for_each(|stream| all.extend(stream.iter().chain([&BREAK])));
        let occurrences = Ragged::group(items, || all.iter().copied().zip(0_u32..).filter(|&(item, _)| item != BREAK));
        Self { all, occurrences }
    }

    /// Adds an item's links `times` over, and gives the number of its occurrences times that.
    fn add_links(&self, item: usize, times: f32, places: &mut [u32], links: &mut Vec<Link>) -> f32 {
        for &at in self.occurrences.row(item) {
            around(&self.all, at as usize, |other, position, count| {
                link_to(other, places, links).counts[position] += times * count
            });
        }
        times * self.occurrences.row(item).len() as f32
    }
}

/// A row for each item, with its strongest links.
pub fn count(streams: &Ragged<u32>, items: usize, job: &Job) -> Result<Ragged<Link>> {
    let clicks = Clicks::new(streams.rows(), items);
    let reach: Vec<usize> = clicks.occurrences.rows().map(|all| all.len() * NEARNESS.len()).collect();
    let budget = (LINKS_PER_CLICK * clicks.all.len()).clamp(LINK_BUDGETS[0], LINK_BUDGETS[1]);
    let kept = kernels::cap_within(&reach, LONGEST_ROW, budget, |size| size);
    let fill = |places: &mut Vec<u32>, item: usize, links: &mut Vec<Link>| {
        let occurrences = clicks.add_links(item, 1.0, places, links);
        links.iter().for_each(|link| places[link.item as usize] = u32::MAX);
        if links.len() > kept {
            links.select_nth_unstable_by(kept, |a, b| b.strength().total_cmp(&a.strength()));
            links.truncate(kept);
        }
        links.sort_unstable_by_key(|link| link.item);
        links.splice(..0, (occurrences > 0.0).then(|| Link::header(occurrences, occurrences)));
    };
    Ragged::build(items, job, || vec![u32::MAX; items], fill)
}

/// What to add to each item's row as the streams `before` become those `after`. Links go by the items' `numbers`.
pub fn differences([before, after]: [&Ragged<u32>; 2], numbers: &[u32], job: &Job) -> Result<Ragged<Link>> {
    // Most streams of a changed timeline are as they were.
    let mut balance: HashMap<&[u32], isize> = HashMap::new();
    before.rows().for_each(|stream| *balance.entry(stream).or_default() -= 1);
    after.rows().for_each(|stream| *balance.entry(stream).or_default() += 1);
    let [removed, added] = [-1, 1].map(|sign| {
        let copies =
            balance.iter().flat_map(|(&stream, count)| std::iter::repeat_n(stream, (sign * count).max(0) as usize));
        Clicks::new(copies, numbers.len())
    });
    let fill = |places: &mut Vec<u32>, item: usize, links: &mut Vec<Link>| {
        let occurrences = removed.add_links(item, -1.0, places, links) + added.add_links(item, 1.0, places, links);
        links.iter().for_each(|link| places[link.item as usize] = u32::MAX);
        links.retain(|link| link.counts != [0.0; 4]);
        links.iter_mut().for_each(|link| link.item = numbers[link.item as usize]);
        links.splice(..0, (occurrences != 0.0 || !links.is_empty()).then(|| Link::header(occurrences, 0.0)));
    };
    Ragged::build(numbers.len(), job, || vec![u32::MAX; numbers.len()], fill)
}

/// Two rows together, without what adds up to nothing.
pub fn sum(one: &[Link], other: &[Link]) -> Vec<Link> {
    let add = |a: &Link, b: &Link| Link { item: a.item, counts: std::array::from_fn(|at| a.counts[at] + b.counts[at]) };
    let header = one.first().into_iter().chain(other.first()).fold(Link::default(), |sum, own| add(&sum, own));
    let mut links: Vec<Link> = one.iter().skip(1).chain(other.iter().skip(1)).copied().collect();
    links.sort_by_key(|link| link.item);
    let merged =
        links.chunk_by(|a, b| a.item == b.item).map(|same| same[1..].iter().fold(same[0], |sum, own| add(&sum, own)));
    let row: Vec<Link> = [header].into_iter().chain(merged.filter(|link| link.counts != [0.0; 4])).collect();
    if row == [Link::default()] { Vec::new() } else { row }
}

/// Gives `add` each other item near one click, a position, and what it counts for there.
#[inline]
fn around(clicks: &[u32], at: usize, mut add: impl FnMut(u32, usize, f32)) {
    let (is_other, is_click) = (|other: u32| other != clicks[at], |other: &&u32| **other != BREAK);
    for (gap, (&other, nearness)) in clicks[at + 1..].iter().take_while(is_click).zip(NEARNESS).enumerate() {
        if is_other(other) {
            add(other, AFTER, nearness);
            [FIRST, SECOND].get(gap).into_iter().for_each(|&position| add(other, position, 1.0));
        }
    }
    for (&other, nearness) in clicks[..at].iter().rev().take_while(is_click).zip(NEARNESS) {
        if is_other(other) {
            add(other, BEFORE, nearness);
        }
    }
}

#[inline]
fn link_to<'a>(item: u32, places: &mut [u32], links: &'a mut Vec<Link>) -> &'a mut Link {
    let place = &mut places[item as usize];
    if *place == u32::MAX {
        *place = links.len() as u32;
        links.push(Link { item, ..Link::default() });
    }
    &mut links[*place as usize]
}
