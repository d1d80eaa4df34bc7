//! Which ratings count as likes, on a scale that a few wild values do not move.

/// On a scale that starts at zero or above, a like is a rating above this share of the top.
const LIKED_SHARE: f64 = 0.6;
/// The share of the ratings at each end that may be mistakes.
const TAIL: f64 = 0.01;
/// A scale's top is no more than this many times its median. Counts have a far longer tail.
const LONGEST_TAIL: f32 = 10.0;

/// What a site's ratings look like.
pub struct Scale {
    pub liked_above: f32,
    /// Says what was seen, if the ratings are not what they should be.
    pub warning: Option<String>,
}

impl Scale {
    /// `given` is the option `liked_above`. Where all ratings are equal, each is a like.
    pub fn new(mut values: Vec<f32>, given: Option<f32>) -> Self {
        if given.is_some() || values.is_empty() {
            return Self { liked_above: given.unwrap_or(0.0), warning: None };
        }
        values.sort_unstable_by(f32::total_cmp);
        let usual = without_outliers(&values);
        let (lowest, median, highest) = (usual[0], usual[usual.len() / 2], usual[usual.len() - 1]);
        let below_all = lowest - lowest.abs().max(1.0);
        if are_counts(usual) {
            let warning = format!(
                "the ratings look like counts: half are at most {median}, and they reach {}. Each is taken as a like. \
                 Counts belong in recsys_events, as the amount; or set \"liked_above\"",
                values[values.len() - 1]
            );
            return Self { liked_above: if lowest > 0.0 { below_all } else { 0.0 }, warning: Some(warning) };
        }
        let warning = (usual.len() < values.len()).then(|| {
            let wild = if values[0] < lowest { values[0] } else { values[values.len() - 1] };
            format!(
                "the ratings run from {lowest} to {highest}, and {} lie far outside that, such as {wild}. Those count \
                 as the end of the scale. Correct them; if they are counts, they belong in recsys_events, as the amount",
                values.len() - usual.len()
            )
        });
        let liked_above = match () {
            () if lowest == highest => below_all,
            () if lowest < 0.0 => lowest.midpoint(highest),
            () => (LIKED_SHARE * f64::from(highest)) as f32,
        };
        Self { liked_above, warning }
    }
}

/// The lowest and the highest of some ratings, but for any that are wild.
pub fn usual_range(mut values: Vec<f32>) -> [f32; 2] {
    values.sort_unstable_by(f32::total_cmp);
    let usual = if values.is_empty() { &[0.0] } else { without_outliers(&values) };
    [usual[0], usual[usual.len() - 1]]
}

/// The sorted values, less the few that lie further from the rest than the rest is wide.
fn without_outliers(sorted: &[f32]) -> &[f32] {
    // Of three values or fewer, none can be told to be the odd one.
    let tail = ((sorted.len() as f64 * TAIL) as usize).max(usize::from(sorted.len() > 3));
    let (low, high) = (sorted[tail], sorted[sorted.len() - 1 - tail]);
    let reach = (high - low).max(high.abs()).max(low.abs());
    if reach == 0.0 {
        return sorted;
    }
    // Ratings of 1 and -1, with few of the second, are a scale too.
    let floor = (low - reach).min(-high);
    &sorted[sorted.partition_point(|&value| value < floor)..sorted.partition_point(|&value| value <= high + reach)]
}

fn are_counts(sorted: &[f32]) -> bool {
    let positive = &sorted[sorted.partition_point(|&value| value <= 0.0)..];
    sorted[0] >= 0.0 && positive.last().is_some_and(|&top| top > LONGEST_TAIL * positive[positive.len() / 2])
}
