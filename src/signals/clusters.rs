//! The items in clusters of their vectors, so that a search may look in the nearest few alone: an inverted file
//! over spherical k-means (Jégou et al. 2011).

use bytemuck::{Pod, Zeroable};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::space::{BLOCK, Space};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::codes::{self, Estimate, Probe, code_width};
use crate::kernels::{self, Entry, Matrix, MatrixExt, Ragged, simd, sparse};
use crate::sections::{Blob, Element, Resident, Rows, Source, damaged, sections};

/// With fewer items, the exact scan is quick enough.
const FEWEST_ITEMS: usize = 20_000;
const USUAL_SIZE: usize = 100;
const MOST_CLUSTERS: usize = 4096;
/// The centres are moved this many times on a sample of this many items for each, and then once on all.
const ROUNDS: usize = 6;
const SAMPLE: usize = 32;
/// The number of clusters to look in is measured on the ten neighbours of this many items.
const TRIALS: usize = 300;
/// Looking in more than one cluster in this many is no quicker than the exact scan.
const WORTHWHILE_ONE_IN: usize = 6;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
struct Member(u32);

impl Element for Member {
    fn index(&self) -> Option<u32> {
        Some(self.0)
    }
}

sections! {
    pub struct Clusters {
        /// Their codes, all in one page.
        centres: Rows<u8> = Rows::new("cluster_centres"),
        members: Rows<Member> = Rows::new("cluster_members"),
        /// How many a search looks in.
        probes: Blob<usize> = Blob::new("cluster_probes"),
    }
}

/// The `count` codes that are nearest to a direction, nearest first.
fn nearest(codes: &[u8], direction: &[f32], count: usize) -> Vec<Entry> {
    let rows = Vec::from_iter(0..(codes.len() / code_width(direction.len())) as u32);
    let mut estimates = vec![Estimate::default(); rows.len()];
    Probe::new(direction).add_to(&mut estimates, codes, &rows);
    let all = estimates.iter().zip(rows).map(|(estimate, row)| Entry::new(row, estimate.value));
    if count == 1 {
        return all.reduce(|best, next| if next.value > best.value { next } else { best }).into_iter().collect();
    }
    let mut all = all.collect();
    sparse::keep_largest(&mut all, count);
    all.sort_unstable_by(Entry::largest_first);
    all
}

impl Clusters {
    /// Leaves no clusters where they would not pay.
    pub fn fit(&mut self, space: &Space, seed: u64, job: &Job) -> Result<()> {
        let vectors = space.vectors.all(&Resident)?;
        let mut items: Vec<u32> =
            (0..vectors.len() as u32).filter(|&item| !simd::is_zero(vectors[item as usize])).collect();
        if items.len() < FEWEST_ITEMS {
            return Ok(());
        }
        job.begin("clustering vectors")?;
        items.shuffle(&mut kernels::random(seed, 13));
        let (count, direction) =
            ((items.len() / USUAL_SIZE).min(MOST_CLUSTERS), |item: u32| simd::unit(vectors[item as usize]));
        let assign = |items: &[u32], centres: &[u8]| -> Result<Vec<u32>> {
            items.par_iter().map(|&item| job.check().map(|()| nearest(centres, &direction(item), 1)[0].index)).collect()
        };
        let mut centres: Vec<u8> = items[..count].iter().flat_map(|&item| codes::encode(&direction(item))).collect();
        for round in 0..=ROUNDS {
            let (sample, mut sums) = (
                &items[..if round < ROUNDS { SAMPLE * count } else { items.len() }],
                Matrix::zeros((count, space.width())),
            );
            for (&item, cluster) in sample.iter().zip(assign(sample, &centres)?) {
                simd::add_scaled(sums.row_slice_mut(cluster as usize), 1.0, &direction(item));
            }
            centres = sums.row_slices().flat_map(codes::encode).collect();
        }
        let trials = items[items.len() - TRIALS..].to_vec();
        items.sort_unstable();
        let clusters = assign(&items, &centres)?;

        // How far down its query's list of clusters each true neighbour is found.
        let depths = |&item: &u32| {
            job.check()?;
            let (direction, mut neighbours) = (direction(item), Vec::new());
            for block in 0..vectors.len().div_ceil(BLOCK) as u32 {
                let best = nearest(space.codes.page_values(&Resident, block)?, &direction, 11).into_iter();
                neighbours.extend(best.map(|row| Entry::new(block * BLOCK as u32 + row.index, row.value)));
            }
            sparse::keep_largest(&mut neighbours, 11);
            let order = nearest(&centres, &direction, count);
            let homes =
                neighbours.iter().filter_map(|neighbour| Some(clusters[items.binary_search(&neighbour.index).ok()?]));
            Ok(homes.filter_map(|home| order.iter().position(|cluster| cluster.index == home)).collect())
        };
        let mut depths: Vec<usize> = trials.par_iter().map(depths).collect::<Result<Vec<Vec<_>>>>()?.concat();
        depths.sort_unstable();
        let finding = |share: f32| depths.get((share * depths.len() as f32) as usize).map_or(count, |depth| depth + 1);
        // Nearly all neighbours at any price, and the last few if they come cheap.
        let probes = finding(0.995).max((2 * finding(0.9995)).min(count / 50));
        if probes <= count / WORTHWHILE_ONE_IN {
            self.centres.set_dense(code_width(space.width()), &centres, Some(MOST_CLUSTERS));
            self.members
                .set_ragged(&Ragged::group(count, || clusters.iter().copied().zip(items.iter().copied().map(Member))));
            self.probes.set(probes);
        }
        Ok(())
    }

    pub fn validate(&mut self, items: usize, width: usize) -> Result<()> {
        self.centres.validate_dense(MOST_CLUSTERS)?;
        self.members.validate_sparse(MOST_CLUSTERS, items)?;
        let fits = self.centres.is_empty() || self.centres.width() == code_width(width);
        if fits { Ok(()) } else { Err(damaged("cluster_centres", "does not match the vectors")) }
    }

    fn nearest(&self, source: &dyn Source, vector: &[f32], count: usize) -> Result<Vec<Entry>> {
        let centres = self.centres.page_values(source, 0)?;
        Ok(if simd::is_zero(vector) || centres.is_empty() {
            Vec::new()
        } else {
            nearest(centres, &simd::unit(vector), count)
        })
    }

    /// The items in the clusters that are nearest to a vector, in order; `None` if there are no clusters.
    pub fn around(&self, source: &dyn Source, vector: &[f32]) -> Result<Option<Vec<u32>>> {
        let (clusters, mut items) = (self.nearest(source, vector, *self.probes.get(source)?)?, Vec::new());
        self.members.prepare_for(source, if clusters.is_empty() { 0 } else { usize::MAX })?;
        for cluster in &clusters {
            items.extend(bytemuck::cast_slice::<Member, u32>(self.members.row(source, cluster.index)?));
        }
        items.sort_unstable();
        Ok((!items.is_empty()).then_some(items))
    }

    /// Moves an item whose vector goes from one to the other.
    pub fn move_item(&mut self, source: &dyn Source, item: u32, vectors: [&[f32]; 2]) -> Result<()> {
        for (vector, joins) in vectors.into_iter().zip([false, true]) {
            for cluster in self.nearest(source, vector, 1)? {
                let others = self.members.row(source, cluster.index)?.iter().copied().filter(|member| member.0 != item);
                let members: Vec<Member> = others.chain(joins.then_some(Member(item))).collect();
                self.members.set_row(source, cluster.index, &members)?;
            }
        }
        Ok(())
    }
}
