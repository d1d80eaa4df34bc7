//! What is known of each item apart from any signal: whether it may be listed, and how many have had it.

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::events::activity::Counts;
use crate::sections::{Blob, Column, Element, Packing, Put, Source, Take, damaged, sections};

/// Stored, so variants keep their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Status {
    /// Met in events, but not among the documents.
    #[default]
    Unlisted,
    /// Deleted since the training.
    Deleted,
    /// Ranked by every signal.
    Warm,
    /// Had no events at the training. Ranked from its content, and marked down as far as such items deserve.
    Cold,
    /// Added since the training, and too seldom opened yet for counts to speak. Ranked from its content.
    New,
}

impl Status {
    const ALL: [Self; 5] = [Self::Unlisted, Self::Deleted, Self::Warm, Self::Cold, Self::New];

    pub fn is_listed(self) -> bool {
        !matches!(self, Self::Unlisted | Self::Deleted)
    }

    /// Which of a ranker's two sets of weights applies.
    pub fn group(self) -> usize {
        usize::from(matches!(self, Self::Cold | Self::New))
    }
}

/// What is usual among the items. Updates keep to it, so that one item's events change nothing for another.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Norms {
    /// The share of an item's takers who go on to a goal.
    pub goal_share: f32,
    /// With this many takers, a cold or a new item becomes warm.
    pub warm_from: f32,
}

impl Norms {
    pub fn new(counts: &[Counts]) -> Self {
        let sums = counts.iter().fold([1.0; 2], |sums, counts| [sums[0] + counts.liked, sums[1] + counts.all]);
        let mut takers: Vec<f32> = counts.iter().map(|counts| counts.all).filter(|&all| all > 0.0).collect();
        let median = takers.len().checked_sub(1).map(|last| *takers.select_nth_unstable_by(last / 2, f32::total_cmp).1);
        Self { goal_share: sums[0] / sums[1], warm_from: median.unwrap_or(1.0) }
    }
}

/// Both lists go by item.
#[derive(Default)]
pub struct Inventory {
    pub statuses: Vec<Status>,
    pub counts: Vec<Counts>,
    pub norms: Norms,
    fame: OnceLock<Vec<f32>>,
}

impl Inventory {
    /// At a training.
    pub fn new(counts: &[Counts], is_listed: impl Fn(usize) -> bool) -> Self {
        let status = |(item, counts): (usize, &Counts)| match (is_listed(item), counts.all > 0.0) {
            (false, _) => Status::Unlisted,
            (true, true) => Status::Warm,
            (true, false) => Status::Cold,
        };
        let statuses = counts.iter().enumerate().map(status).collect();
        Self { statuses, counts: counts.to_vec(), norms: Norms::new(counts), fame: OnceLock::new() }
    }

    pub fn len(&self) -> usize {
        self.statuses.len()
    }

    pub fn status(&self, item: u32) -> Status {
        self.statuses.get(item as usize).copied().unwrap_or(Status::Deleted)
    }

    pub fn has_events(&self, item: u32) -> bool {
        self.counts.get(item as usize).is_some_and(|counts| counts.all > 0.0)
    }

    /// For each item, the logarithm of its takers, as far as they outnumber those of the item of an average take. Below
    /// that it levels off, since an item is no more of a find for having one taker than for having ten.
    pub fn fame(&self) -> &[f32] {
        if let Some(fame) = self.fame.get() {
            return fame;
        }
        let takers = || self.counts.iter().map(|counts| f64::from(counts.all));
        let usual = (takers().map(|all| all * all).sum::<f64>() / takers().sum::<f64>()).max(1.0);
        // Made outside the lock, which a fork could otherwise find held.
        let fame = takers().map(|all| (all / usual).ln_1p() as f32).collect();
        self.fame.get_or_init(|| fame)
    }
}

/// One item's part of the inventory.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Stock {
    pub counts: Counts,
    status: u16,
    /// The status at the training.
    origin: u16,
}

impl Stock {
    pub fn status(self) -> Status {
        Status::ALL[usize::from(self.status)]
    }

    pub fn origin(self) -> Status {
        Status::ALL[usize::from(self.origin)]
    }

    pub fn with_status(self, status: Status) -> Self {
        Self { status: status as u16, ..self }
    }
}

impl Element for Stock {
    fn is_sound(&self) -> bool {
        let Counts { all, liked, recent } = self.counts;
        [all, liked, recent].iter().all(|count| (0.0..f32::MAX).contains(count))
            && usize::from(self.status.max(self.origin)) < Status::ALL.len()
    }
}

/// The two statuses in a byte, and then the counts, which are whole numbers.
impl Packing<Stock> for Stock {
    fn put(stocks: &[Stock], bytes: &mut Vec<u8>) {
        for Stock { counts, status, origin } in stocks {
            bytes.push((origin << 4 | status) as u8);
            [counts.all, counts.liked, counts.recent].into_iter().for_each(|count| bytes.whole(count as u64));
        }
    }

    fn take(bytes: &mut &[u8], count: usize, stocks: &mut Vec<Stock>) -> Option<()> {
        for _ in 0..count {
            let ([both], all, liked, recent) = (bytes.array()?, bytes.whole()?, bytes.whole()?, bytes.whole()?);
            let counts = Counts { all: all as f32, liked: liked as f32, recent: recent as f32 };
            stocks.push(Stock { counts, status: (both & 15).into(), origin: (both >> 4).into() });
        }
        Some(())
    }
}

sections! {
    /// An update reads and changes single items, and a list reads all.
    pub struct StoredInventory {
        stocks: Column<Stock> = Column::packed::<Stock>("inventory"),
        pub norms: Blob<Norms> = Blob::new("inventory_norms"),
    }
    unstored {
        whole: OnceLock<Inventory>,
    }
}

impl StoredInventory {
    pub fn validate(&mut self, items: usize) -> Result<()> {
        self.norms.expect(|norms| (0.0..f32::MAX).contains(&norms.goal_share));
        self.stocks.validate(items)
    }

    pub fn require(&self, items: usize) -> Result<()> {
        if self.stocks.len() == items { Ok(()) } else { Err(damaged("inventory", "does not match the items")) }
    }

    pub fn get(&self, source: &dyn Source) -> Result<&Inventory> {
        if let Some(whole) = self.whole.get() {
            return Ok(whole);
        }
        let (statuses, counts) = (Vec::with_capacity(self.stocks.len()), Vec::with_capacity(self.stocks.len()));
        let mut whole = Inventory { statuses, counts, norms: *self.norms.get(source)?, fame: OnceLock::new() };
        for page in self.stocks.pages(source)? {
            whole.statuses.extend(page.iter().map(|stock| stock.status()));
            whole.counts.extend(page.iter().map(|stock| stock.counts));
        }
        // Made outside the lock, which a fork could otherwise find held.
        Ok(self.whole.get_or_init(|| whole))
    }

    pub fn set(&mut self, inventory: Inventory) {
        let stock =
            |(&status, &counts): (&Status, &Counts)| Stock { counts, status: status as u16, origin: status as u16 };
        self.stocks.set_all(&Vec::from_iter(inventory.statuses.iter().zip(&inventory.counts).map(stock)));
        self.norms.set(inventory.norms);
        self.whole = inventory.into();
    }

    pub fn set_norms(&mut self, norms: Norms) {
        self.norms.set(norms);
        self.whole.take();
    }

    /// An item past the last is unlisted.
    pub fn stock(&self, source: &dyn Source, item: u32) -> Result<Stock> {
        self.stocks.get(source, item)
    }

    pub fn set_stock(&mut self, source: &dyn Source, item: u32, stock: Stock) -> Result<()> {
        self.whole.take();
        self.stocks.set(source, item, stock)
    }

    /// Loads all in one go if that is quicker than fetching this many items.
    pub fn prepare_for(&self, source: &dyn Source, items: usize) -> Result<()> {
        self.stocks.prepare_for(source, items)
    }
}
