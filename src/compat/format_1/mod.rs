//! Format 1 had four linear rankers, TF-IDF rows in place of a text index, and histories in place of a log. Such a
//! model answers, and its first update trains it again.

mod blends;
mod words;

use self::blends::Blends;
use super::StoredModel;
use crate::error::Result;
use crate::events::activity::Counts;
use crate::events::actors::Actors;
use crate::events::log::{CLICK, LIKED, RATING};
use crate::events::records::{Record, Records};
use crate::kernels::{Entry, Ragged};
use crate::model::ledger::{Listing, Standing};
use crate::model::{Facts, Model};
use crate::options::Algorithm;
use crate::sections::{Blob, Codec, Element, Rows, Section, Source, damaged};
use crate::signals::inventory::{Inventory, Status};
use crate::signals::transitions::SHRINKAGE;
use crate::signals::transitions::links::{Link, NEARNESS};
use crate::signals::words::TextPriors;

/// In the order of their stored numbers.
const SIGNALS: [&str; 5] = ["vectors", "words", "behaviour", "transitions", "popularity"];

/// Both lists go by item.
type Catalogue = (Vec<Status>, Vec<(Counts, TextPriors)>);

/// An event of a history that format 2 has written again. Only the item, and the weight's bits, matter here.
type Rewritten = [u32; 4];

impl Element for Rewritten {
    fn index(&self) -> Option<u32> {
        Some(self[0])
    }
}

pub fn upgrade(model: &mut Model, stored: &StoredModel) -> Result<()> {
    let (source, items) = (stored.source, model.items.len());
    if let Some(old) = stored.open(Blob::<(Algorithm, Vec<u8>, bool)>::new("facts")) {
        let &(algorithm, ref signals, user_layer) = old.get(source)?;
        let signals =
            signals.iter().filter_map(|&signal| Some(SIGNALS.get(usize::from(signal))?.to_string())).collect();
        model.facts.set(Facts { algorithm, signals, user_layer, lists: String::new() });
    }
    if let Some((catalogue, blends)) =
        stored.open(Blob::<Catalogue>::new("catalogue")).zip(stored.open(Blob::<Blends>::new("blends")))
    {
        take_catalogue(model, catalogue.get(source)?)?;
        model.rankers.set(blends.get(source)?.rankers()?);
        take_fingerprints(model, stored)?;
    }
    take_weights(model, stored)?;
    words::upgrade(model, stored)?;
    if (stored.shape)("event_counts", 1).is_none() {
        take_histories(model, stored)?;
        model.ledger.standing.get_mut(source)?.needs_training = true;
        model.signals.inventory.require(items)?;
        let rankers = std::mem::take(model.rankers.get_mut(source)?);
        model.rankers.set(rankers.complete(&model.facts.get(source)?.signals, model.context(source)?)?);
    }
    Ok(())
}

fn take_catalogue(model: &mut Model, (statuses, profiles): &Catalogue) -> Result<()> {
    let (counts, priors): (Vec<Counts>, Vec<TextPriors>) = profiles.iter().copied().unzip();
    let fits = [statuses.len(), counts.len()] == [model.items.len(); 2]
        && bytemuck::cast_slice::<Counts, f32>(&counts).iter().all(|count| (0.0..f32::MAX).contains(count))
        && priors.iter().all(TextPriors::is_sound);
    if !fits {
        return Err(damaged("catalogue", "does not fit the rest of the model"));
    }
    let mut inventory = Inventory::new(&counts, |_| true);
    inventory.statuses.clone_from(statuses);
    model.signals.inventory.set(inventory);
    model.signals.words.priors.set_all(&priors);
    Ok(())
}

fn take_fingerprints(model: &mut Model, stored: &StoredModel) -> Result<()> {
    let ledger = &mut model.ledger;
    for (name, column) in [("ledger_documents", &mut ledger.documents), ("ledger_vectors", &mut ledger.vectors)] {
        let old = stored.open(Blob::<Vec<u64>>::new(name));
        let all = old.as_ref().map(|old| old.get(stored.source)).transpose()?;
        column.set_all(all.filter(|all| all.iter().any(|&own| own != 0)).map_or(&[], Vec::as_slice));
    }
    let listing = Listing::new(!ledger.documents.is_empty(), !ledger.vectors.is_empty());
    ledger.standing.set(Standing { listing, ..Standing::default() });
    Ok(())
}

/// All rows of a section that was stored plainly, whose values refer to no more than `indexes` things.
fn plain<T: Element>(stored: &StoredModel, name: &'static str, indexes: usize) -> Result<Option<Ragged<T>>> {
    stored.open(Rows::new(name)).map(|old| all_rows(old, stored.source, indexes)).transpose()
}

fn all_rows<T: Element>(mut old: Rows<T>, source: &dyn Source, indexes: usize) -> Result<Ragged<T>> {
    if old.width() == 0 {
        old.validate_sparse(usize::MAX, indexes)?
    } else {
        old.validate_dense(usize::MAX)?
    }
    Ok(old.all(source)?.into_iter().map(|row| row.iter().copied()).collect())
}

/// The sections that are packed today.
fn take_weights(model: &mut Model, stored: &StoredModel) -> Result<()> {
    let (signals, items) = (&mut model.signals, model.items.len());
    let neighbours = &mut signals.behaviour.neighbours;
    for section in [&mut neighbours.ease, &mut neighbours.knn] {
        plain(stored, section.name(), items)?.into_iter().for_each(|rows| section.set_ragged(&rows));
    }
    if let Some(basis) = plain::<f32>(stored, "topic_basis", 0)? {
        signals.words.topics.basis.set_dense(basis.row(0).len(), basis.values(), None);
    }
    plain(stored, "cold_weights", 0)?.into_iter().for_each(|rows| model.ratings.cold_weights.set_ragged(&rows));
    // Links held shares in place of counts. Each row gets the header that leaves them as they are.
    let counted = |&Link { item, counts: [next, second, after, before] }: &Link| Link {
        item,
        counts: [next, second, after * NEARNESS[0], before * NEARNESS[0]].map(|share| share * SHARE_STEPS),
    };
    let with_header = |row: &[Link]| {
        let header = (!row.is_empty()).then(|| Link::header(SHARE_STEPS - SHRINKAGE, SHARE_STEPS));
        let mut links = Vec::from_iter(row.iter().map(counted));
        links.sort_by_key(|link| link.item);
        header.into_iter().chain(links)
    };
    if let Some(links) = plain(stored, "transitions", items)? {
        signals.transitions.links.set_ragged(&links.rows().map(with_header).collect());
    }
    Ok(())
}

/// Counts are stored as whole numbers, so a share of one becomes this many.
const SHARE_STEPS: f32 = 10_000.0;

/// Each item of a history becomes a click or, if its weight is less than a like's, a low rating.
fn take_histories(model: &mut Model, stored: &StoredModel) -> Result<()> {
    let (items, users) = (model.items.len(), model.users.len());
    let histories: Ragged<Entry> = match stored.open(Rows::<Rewritten>::versioned("histories", 2, Codec::PLAIN)) {
        Some(old) => {
            let entry = |event: &Rewritten| Entry::new(event[0], f32::from_bits(event[2]));
            all_rows(old, stored.source, items)?.rows().map(|events| events.iter().map(entry)).collect()
        }
        None => plain(stored, "histories", items)?.unwrap_or_default(),
    };
    let record = |(entry, place): (&Entry, u32)| {
        let kind = if entry.value == LIKED { CLICK } else { RATING };
        Record { item: entry.index, amount: 0.0, at: place.into(), session: 0, kind, is_anonymous: false }
    };
    let packed = |user: usize| {
        let mut records =
            Records { rows: histories.row(user).iter().zip(0..).map(record).collect(), ..Records::default() };
        records.arrange();
        records.pack()
    };
    model.log.set(&Actors::packed((0..users).map(packed).collect(), users));
    Ok(())
}
