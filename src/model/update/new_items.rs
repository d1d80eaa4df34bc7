//! Updates number new items as they come, so those numbers must decide nothing. Where an order is needed, it comes
//! from the items' ids.

use crate::data::activity::Counts;
use crate::data::log::Event;
use crate::data::renumbering::Renumbering;
use crate::error::Result;
use crate::kernels::{Ragged, mix};
use crate::model::Model;
use crate::sections::Source;
use crate::signals::inventory::{Status, Stock};

impl Model {
    fn first_new_item(&self, source: &dyn Source) -> Result<u32> {
        Ok(self.ledger.standing.get(source)?.trained_items.unwrap_or(u32::MAX))
    }

    fn id_hash(&self, source: &dyn Source, item: u32) -> Result<u64> {
        Ok(self.items.id(source, item)?.map_or(0, |id| id.key().stable_hash()))
    }

    /// Whether a new item was met only in events that have been deleted since. It is then as good as unknown.
    pub(in crate::model) fn came_and_went(&self, source: &dyn Source, item: u32, stock: Stock) -> Result<bool> {
        Ok(stock.status() == Status::Unlisted
            && stock.counts.all == 0.0
            && item >= self.first_new_item(source)?
            && self.ledger.vectors.get(source, item)? == 0
            && self.ledger.embeddings.get(source, item)? == 0)
    }

    /// Items with no events go last, since another series of updates may never have met them.
    pub(super) fn renumbering(&self, source: &dyn Source, counts: &[Counts]) -> Result<Renumbering> {
        let first = self.first_new_item(source)?;
        let key = |(counts, item): (&Counts, u32)| {
            source.check_now_and_then(item as usize)?;
            Ok((counts.all == 0.0, self.id_hash(source, item)?))
        };
        let keys: Vec<_> = counts.iter().zip(0..).skip(first as usize).map(key).collect::<Result<_>>()?;
        Ok(Renumbering::new(first, &keys))
    }

    /// A timeline shuffles each basket by its items' numbers. This shuffles again those that hold a new item.
    pub(super) fn shuffle_baskets(&self, source: &dyn Source, timelines: &mut Ragged<Event>) -> Result<()> {
        const PLACE: u16 = Event::STARTS_VISIT | Event::IN_BASKET;
        let first = self.first_new_item(source)?;
        let steps = timelines.rows_mut().flat_map(|all| all.chunk_by_mut(|_, next| next.is(Event::IN_BASKET)));
        let baskets = steps.filter(|step| step.len() > 1 && step.iter().any(|event| event.item >= first));
        for (count, basket) in baskets.enumerate() {
            source.check_now_and_then(count)?;
            let keyed = |event: &Event| {
                let key = if event.item < first { event.item.into() } else { self.id_hash(source, event.item)? };
                Ok((mix(u64::from(event.time.to_bits()) << 32 ^ key), *event))
            };
            let mut shuffled: Vec<(u64, Event)> = basket.iter().map(keyed).collect::<Result<_>>()?;
            shuffled.sort_by_key(|&(key, _)| key);
            for (place, (_, event)) in basket.iter_mut().zip(shuffled) {
                *place = Event { flags: event.flags & !PLACE | place.flags & PLACE, ..event };
            }
        }
        Ok(())
    }
}
