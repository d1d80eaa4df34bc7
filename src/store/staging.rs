//! Sections that belong to no model: those of a training that is being stored, and those of the model that it has
//! replaced. Their `model` is a negative number, so no view, check or copy meets them.
//!
//! A training keeps a row in `recsys_staging` alive. Sections whose number has no row there are for anyone to delete.

use rusqlite::{Connection, OptionalExtension};

use super::catalog::{self, Place};
use super::pages::page_id;
use super::room::stored_bytes;
use super::save::{self, PageWriter};
use crate::error::Result;
use crate::model::Model;
use crate::sections::{Change, Resident, Section, Sections, stored_name};

/// What one commit writes or deletes. It takes some tens of milliseconds.
pub(super) const STEP_BYTES: u64 = 2 << 20;
/// A training that has been silent for this many seconds counts as dead. If it is not, it stores its pages again.
pub const SILENCE: i64 = 60;

/// Some pages of one section, in order and with their numbers.
pub struct Run<'a> {
    pub section: &'a dyn Section,
    pages: Vec<(u32, Vec<u8>)>,
}

impl Run<'_> {
    pub fn bytes(&self) -> u64 {
        self.pages.iter().map(|(_, data)| stored_bytes(data.len())).sum()
    }
}

/// Gives `step` all changed pages of these sections, about as many at a time as one commit should write.
pub fn in_steps(sections: &[&dyn Section], mut step: impl FnMut(&[Run]) -> Result<()>) -> Result<()> {
    let (mut runs, mut bytes) = (Vec::new(), 0);
    for &section in sections {
        let mut pages = Vec::new();
        section.changed_pages(&mut |page, data| {
            if bytes >= STEP_BYTES {
                runs.extend((!pages.is_empty()).then(|| Run { section, pages: std::mem::take(&mut pages) }));
                step(&std::mem::take(&mut runs))?;
                bytes = 0;
            }
            bytes += stored_bytes(data.len());
            pages.push((page, data.to_vec()));
            Ok(())
        })?;
        runs.push(Run { section, pages });
    }
    if runs.is_empty() { Ok(()) } else { step(&runs) }
}

pub struct Stage {
    owner: i64,
}

fn unused_owner() -> i64 {
    save::random_number() | i64::MIN
}

impl Default for Stage {
    fn default() -> Self {
        Self { owner: unused_owner() }
    }
}

impl Stage {
    /// False if the section's earlier pages are no longer there.
    pub fn put(&self, db: &Connection, model: &Model, Run { section, pages }: &Run) -> Result<bool> {
        let (name, is_first) =
            (stored_name(section.name(), section.version()), pages.first().is_none_or(|page| page.0 == 0));
        if !self.beat(db)? {
            save::delete_strays(db)?;
            // Someone may have begun to delete the pages.
            self.hand_over(db, unused_owner())?;
            db.execute("INSERT INTO main.recsys_staging VALUES (?1, strftime('%s', 'now'))", [self.owner])?;
        }
        let place = match self.places(db)?.into_iter().find(|place| place.name == name) {
            Some(place) if !is_first => place.id,
            None if !is_first => return Ok(false),
            outdated => {
                let retire = "UPDATE main.recsys_sections SET model = ?2 WHERE id = ?1";
                outdated.map(|place| db.execute(retire, [place.id, unused_owner()])).transpose()?;
                save::place_section(db, self.owner, &name, section.shape())?
            }
        };
        let mut writer = PageWriter::new(db, place, &name)?;
        pages.iter().try_for_each(|(page, data)| {
            writer.put(*page, model.caption(&Resident, section.name(), *page)?, data).map(drop)
        })?;
        Ok(true)
    }

    /// False if the training has no row, or has been taken for dead.
    fn beat(&self, db: &Connection) -> Result<bool> {
        Ok(db
            .execute("UPDATE main.recsys_staging SET heartbeat = strftime('%s', 'now') WHERE id = ?1", [self.owner])?
            > 0)
    }

    fn places(&self, db: &Connection) -> Result<Vec<Place>> {
        catalog::places(db, "main", self.owner)
    }

    fn hand_over(&self, db: &Connection, owner: i64) -> Result<()> {
        Ok(db.execute("UPDATE main.recsys_sections SET model = ?2 WHERE model = ?1", [self.owner, owner]).map(drop)?)
    }

    /// Marks each section that is not all there to be written again, and says whether there are any. Counting the pages
    /// takes too long for the write lock, and is done only if `counts`.
    pub fn find_gaps(&self, db: &Connection, model: &mut Model, counts: bool) -> Result<bool> {
        let is_alive = db.prepare("SELECT 1 FROM main.recsys_staging WHERE id = ?1")?.exists([self.owner])?;
        let (places, mut has_gaps) = (self.places(db)?, false);
        let mut count = db.prepare("SELECT count(*) FROM main.recsys_pages WHERE id BETWEEN ?1 AND ?2")?;
        for section in model.sections_mut().into_iter().filter(|section| !section.shape().is_blank()) {
            let is_whole = match places.iter().find(|place| is_alive && place.section() == section.name()) {
                Some(Place { id, shape, .. }) if counts => {
                    count.query_row([page_id(*id, 0), page_id(*id, u32::MAX)], |row| row.get::<_, u32>(0))?
                        == shape.pages()
                }
                place => place.is_some(),
            };
            if !is_whole {
                section.mark_dirty(&Change::Whole);
                has_gaps = true;
            }
        }
        Ok(has_gaps)
    }

    /// Makes the staged sections those of a model, whose own are left to be swept. Gives the model's id back.
    pub(super) fn take_over(&self, db: &Connection, model: i64) -> Result<i64> {
        disown(db, model)?;
        self.hand_over(db, model)?;
        self.abandon(db).map(|()| model)
    }

    pub fn abandon(&self, db: &Connection) -> Result<()> {
        Ok(db.execute("DELETE FROM main.recsys_staging WHERE id = ?1", [self.owner]).map(drop)?)
    }
}

/// Leaves a model's sections to be swept.
pub(super) fn disown(db: &Connection, model: i64) -> Result<()> {
    Stage { owner: model }.hand_over(db, unused_owner())
}

/// Whether there are any sections of no model.
pub fn has_sections(db: &Connection) -> Result<bool> {
    Ok(db.prepare("SELECT 1 FROM main.recsys_sections WHERE model < 0")?.exists([])?)
}

/// Takes the trainings that have been silent for more than that many seconds for dead.
pub fn dismiss_the_dead(db: &Connection, silence: i64) -> Result<()> {
    let dismiss = "DELETE FROM main.recsys_staging WHERE abs(strftime('%s', 'now') - heartbeat) > ?1 OR id >= 0";
    Ok(db.execute(dismiss, [silence]).map(drop)?)
}

/// Deletes about `STEP_BYTES` of the sections that nobody owns. False if there were none.
pub fn sweep(db: &Connection) -> Result<bool> {
    dismiss_the_dead(db, SILENCE)?;
    let next =
        "SELECT id FROM main.recsys_sections WHERE model < 0 AND model NOT IN (SELECT id FROM main.recsys_staging)";
    let (mut sizes, mut left) = (
        db.prepare("SELECT id, length(data) FROM main.recsys_pages WHERE id BETWEEN ?1 AND ?2 ORDER BY id")?,
        STEP_BYTES,
    );
    while let Some(section) = db.query_row(next, [], |row| row.get(0)).optional()? {
        let (first, mut last) = (page_id(section, 0), None);
        let mut pages = sizes.query([first, page_id(section, u32::MAX)])?;
        while let Some(page) = pages.next()?.filter(|_| last.is_none()) {
            left = left.saturating_sub(stored_bytes(page.get::<_, u32>(1)? as usize));
            last = (left == 0).then(|| page.get(0)).transpose()?;
        }
        drop(pages);
        match last {
            Some(last) => return save::delete_pages(db, first, last).map(|()| true),
            None => save::delete_section(db, section)?,
        }
    }
    Ok(false)
}

/// Deletes all that such sections hold of single people. A training notices, and stores that again.
pub(super) fn erase_people(db: &Connection) -> Result<()> {
    let (personal, mut owners) = (
        Model::default().personal_sections(),
        db.prepare("SELECT DISTINCT model FROM main.recsys_sections WHERE model < 0")?,
    );
    for owner in owners.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<i64>>>()? {
        let mut places = Stage { owner }.places(db)?.into_iter().filter(|place| personal.contains(&place.section()));
        places.try_for_each(|place| save::delete_section(db, place.id))?;
    }
    Ok(())
}
