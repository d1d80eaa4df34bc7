//! The `transitions` signal: what was opened after and before each item.

use bytemuck::{Pod, Zeroable};

use crate::data::activity::Activity;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{self, Ragged, mix};
use crate::sections::Element;

/// Clicks this far apart still count, by one over the gap.
const REACH: usize = 10;
/// An item's latest occurrences say all there is to say about it.
const MOST_OCCURRENCES: usize = 20_000;
const LONGEST_ROW: usize = 1000;
const LINK_BUDGET: usize = 10_000_000;
/// Added to an item's count, so that a lone click does not look like a certainty.
const DOUBT: f32 = 2.0;
const BREAK: u32 = u32::MAX;

/// How often `item` came in each position, for each occurrence of the row's item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    pub item: u32,
    pub next: f32,
    pub second: f32,
    pub after: f32,
    pub before: f32,
}

impl Element for Link {
    fn is_sound(&self) -> bool {
        (self.next + self.second + self.after + self.before).is_finite()
    }

    fn index(&self) -> Option<u32> {
        Some(self.item)
    }
}

/// A row for each item; it is empty unless the item is `wanted`.
pub fn count(activity: &Activity, wanted: impl Fn(u32) -> bool, job: &Job) -> Result<Ragged<Link>> {
    let items = activity.counts.len();
    let streams = activity.streams.rows().filter(|stream| stream.len() > 1);
    let mut clicks = Vec::with_capacity(activity.streams.values().len() + activity.streams.len());
    streams.for_each(|stream| clicks.extend(stream.iter().chain([&BREAK])));
    let mut reach = vec![0; items];
    clicks.iter().filter(|&&item| item != BREAK).for_each(|&item| reach[item as usize] += REACH);
    let kept = kernels::cap_within(&reach, LONGEST_ROW, LINK_BUDGET, |size| size);
    let occurrences =
        Ragged::group(items, || clicks.iter().copied().zip(0_u32..).filter(|&(item, _)| item != BREAK && wanted(item)));

    Ragged::build(
        items,
        job,
        || vec![u32::MAX; items],
        |places, item, links: &mut Vec<Link>| {
            let all = occurrences.row(item);
            let latest = &all[all.len().saturating_sub(MOST_OCCURRENCES)..];
            let share = (latest.len() as f32 + DOUBT).recip();
            for &at in latest {
                let (earlier, later) = (clicks[..at as usize].iter().rev(), clicks[at as usize + 1..].iter());
                for (gap, &other) in (1..=REACH).zip(later.take_while(|&&other| other != BREAK)) {
                    let link = link_to(other, places, links);
                    link.next += if gap == 1 { share } else { 0.0 };
                    link.second += if gap == 2 { share } else { 0.0 };
                    link.after += share / gap as f32;
                }
                for (gap, &other) in (1..=REACH).zip(earlier.take_while(|&&other| other != BREAK)) {
                    link_to(other, places, links).before += share / gap as f32;
                }
            }
            links.iter().for_each(|link| places[link.item as usize] = u32::MAX);
            links.retain(|link| link.item as usize != item);
            if links.len() > kept {
                let strength = |link: &Link| link.next + link.after + 0.5 * link.before;
                links.select_nth_unstable_by(kept, |a, b| strength(b).total_cmp(&strength(a)));
                links.truncate(kept);
            }
        },
    )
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

/// For each item, a number that changes when a stream that holds it does.
pub fn fingerprints(activity: &Activity) -> Vec<u64> {
    let mut sums = vec![0_u64; activity.counts.len()];
    for stream in activity.streams.rows().filter(|stream| stream.len() > 1) {
        let hash = mix(xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(stream)));
        stream.iter().for_each(|&item| sums[item as usize] = sums[item as usize].wrapping_add(hash));
    }
    sums
}
