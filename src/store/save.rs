//! Writes, copies and deletes models. The caller makes each of these one atomic step.

use std::hash::{BuildHasher, RandomState};

use rusqlite::types::ToSqlOutput;
use rusqlite::{Connection, Statement, params};
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use super::catalog::{self, SECTION_IDS, Version};
use super::journal::Journal;
use super::pages::{self, Pages, page_id};
use super::room::{self, Room};
use super::staging::{self, Stage};
use super::{quoted, values, views};
use crate::error::Result;
use crate::model::Model;
use crate::model::captions::Caption;
use crate::options::{Choice, Json, Options};
use crate::sections::{Change, Resident, Section, Sections, Shape, Source, stored_name};
use crate::updater::Delta;

/// Stores a model that is all in memory, in place of any of that name. A `stage` holds what has been stored already.
pub fn create(db: &Connection, name: &str, options: &Options, model: &Model, stage: Option<&Stage>) -> Result<()> {
    let id = match stage {
        Some(stage) => stage.take_over(db, enter(db, name)?)?,
        None => {
            require_room(db, name, room::changed_bytes(&model.sections())?)?;
            make_room(db, name)?
        }
    };
    db.execute(
        "UPDATE main.recsys_catalog SET algorithm = ?2, trained_at = strftime('%Y-%m-%dT%H:%M:%SZ', 'now') WHERE id = ?1",
        params![id, options.algorithm.name()],
    )?;
    write_model(db, id, model, &Resident)?;
    set_json(db, name, "options", &options.given)?;
    views::retype(db)
}

/// Stores what has changed in a model that was opened from `pages`, unless someone else has written it since.
pub fn change(db: &Connection, model: &Model, pages: &Pages, delta: Delta) -> Result<()> {
    if model.sections().iter().all(|section| section.change().is_none()) {
        return require_unchanged(db, pages);
    }
    renew(db, model, pages, delta)
}

/// As `change`, and gives the model a new token even if nothing has changed.
pub fn renew(db: &Connection, model: &Model, pages: &Pages, delta: Delta) -> Result<()> {
    require_unchanged(db, pages)?;
    let (id, mut journal) = (pages.version.id, Journal::open(pages)?);
    require_room_for_change(db, model)?;
    let outgrows_views = views::are_outgrown(db, model, pages)?;
    // The same change to the same version gives the same token, and so the same journal.
    let token = xxh3_64_with_seed(&write_model(db, id, model, pages)?.to_le_bytes(), pages.version.token as u64) as i64;
    journal.add(pages, token, &model.sections(), delta)?;
    write_sections(db, id, &journal.sections(), |_, _| Ok(Caption::default()))?;
    let sections = [model.sections(), journal.sections()].concat();
    let is_retired = |place: &catalog::Place| {
        sections.iter().all(|own| (own.name(), own.version()) != (place.section(), place.version()))
    };
    catalog::places(db, "main", id)?
        .into_iter()
        .filter(is_retired)
        .try_for_each(|place| delete_section(db, place.id))?;
    seal_with(db, id, token)?;
    if outgrows_views { views::retype(db) } else { Ok(()) }
}

/// Changes one of a stored model's options. Call this inside the atomic step.
pub fn option(db: &Connection, name: &str, option: &str, value: &serde_json::Value) -> Result<()> {
    let (version, mut options) = (catalog::require(db, "main", Some(name))?, catalog::json(db, name, "options")?);
    options.insert(option.into(), value.clone());
    let options = serde_json::Value::from(options).to_string();
    db.execute("UPDATE main.recsys_catalog SET options = ?2 WHERE id = ?1", (version.id, options))?;
    seal_with(db, version.id, version.token)
}

/// Fails unless one commit can put that many bytes in the place of a model.
fn require_room(db: &Connection, name: &str, bytes: u64) -> Result<()> {
    Room::measure(db)?.require_commit(bytes, || {
        let id = db.query_row("SELECT max(id) FROM main.recsys_catalog WHERE name = ?1", [name], |row| row.get(0))?;
        bytes_of(db, "main", id)
    })
}

/// A change of a few pages is like any write of the host's own, and is not looked into.
fn require_room_for_change(db: &Connection, model: &Model) -> Result<()> {
    const FEW_PAGES: usize = 100;
    let pages = |section: &&dyn Section| match section.change() {
        Change::Pages(pages) => pages.len(),
        Change::Whole => section.shape().pages() as usize,
    };
    if model.sections().iter().map(pages).sum::<usize>() <= FEW_PAGES {
        return Ok(());
    }
    let bytes = room::changed_bytes(&model.sections())?;
    // Any of the pages may be new.
    Room::measure(db)?.require_commit(bytes, || Ok(0))
}

/// About what a stored model takes.
fn bytes_of(db: &Connection, schema: &str, model: Option<i64>) -> Result<u64> {
    let schema = quoted(schema);
    let mut lengths = db.prepare(&format!(
        "SELECT length(data) FROM {schema}.recsys_sections s
         JOIN {schema}.recsys_pages p ON p.id BETWEEN s.id << 32 AND (s.id << 32) + 4294967295 WHERE s.model = ?1"
    ))?;
    let sizes = lengths.query_map([model], |row| Ok(room::stored_bytes(row.get::<_, u32>(0)? as usize)))?;
    Ok(sizes.sum::<rusqlite::Result<u64>>()?)
}

fn require_unchanged(db: &Connection, pages: &Pages) -> Result<()> {
    match catalog::find(db, "main", Some(&pages.version.name))?.as_ref() == Some(&pages.version) {
        true => Ok(()),
        false => Err(pages::replaced(&pages.version)),
    }
}

/// Sets `options` or `summary`.
pub fn set_json(db: &Connection, name: &str, column: &str, json: &Json) -> Result<()> {
    let text = serde_json::Value::from(json.clone()).to_string();
    let id = id_of(db, name)?;
    db.execute(&format!("UPDATE main.recsys_catalog SET {column} = ?2 WHERE id = ?1"), params![id, text])?;
    seal(db, id)
}

fn id_of(db: &Connection, name: &str) -> Result<i64> {
    Ok(db.query_row("SELECT id FROM main.recsys_catalog WHERE name = ?1", [name], |row| row.get(0))?)
}

fn write_model(db: &Connection, id: i64, model: &Model, source: &dyn Source) -> Result<u64> {
    // A caption may need pages of other sections, which must still be as they were.
    let mut sections = model.sections();
    sections.sort_by_key(|section| !model.is_shown(section.name()));
    write_sections(db, id, &sections, |section, page| model.caption(source, section, page))
}

/// Gives a hash of what it has written.
pub(super) fn write_sections<'a>(
    db: &Connection,
    model: i64,
    sections: &[&dyn Section],
    caption: impl Fn(&str, u32) -> Result<Caption<'a>>,
) -> Result<u64> {
    let (stored, mut written) = (catalog::places(db, "main", model)?, Xxh3::new());
    for section in sections.iter().filter(|section| !section.change().is_none()) {
        let (name, shape) = (stored_name(section.name(), section.version()), section.shape());
        written.update(format!("{name} {shape:?}").as_bytes());
        let old = stored.iter().find(|place| place.section() == section.name());
        if let Some(old) = old.filter(|old| old.name != name || shape.is_blank()) {
            delete_section(db, old.id)?;
        }
        if shape.is_blank() {
            continue;
        }
        let place = place_section(db, model, &name, shape)?;
        if section.change() == Change::Whole {
            delete_pages(db, page_id(place, 0), page_id(place, u32::MAX))?;
        }
        let mut writer = PageWriter::new(db, place, &name)?;
        section.changed_pages(&mut |page, data| {
            writer
                .put(page, caption(section.name(), page)?, data)
                .map(|checksum| written.update(&checksum.to_le_bytes()))
        })?;
    }
    Ok(written.digest())
}

pub(super) struct PageWriter<'a> {
    insert: Statement<'a>,
    section: i64,
    name: &'a str,
}

impl<'a> PageWriter<'a> {
    /// For the section of that id and stored name.
    pub fn new(db: &'a Connection, section: i64, name: &'a str) -> Result<Self> {
        Ok(Self {
            insert: db.prepare("INSERT OR REPLACE INTO main.recsys_pages VALUES (?1, ?2, ?3, ?4, ?5)")?,
            section,
            name,
        })
    }

    /// Gives the page's checksum.
    pub fn put(&mut self, page: u32, caption: Caption, data: &[u8]) -> Result<i64> {
        let (key, checksum) =
            (ToSqlOutput::Borrowed(values::from_id(caption.key)), pages::checksum(self.name, page, caption, data));
        Ok(self
            .insert
            .execute(params![page_id(self.section, page), key, caption.bias, checksum, data])
            .map(|_| checksum)?)
    }
}

pub(super) fn delete_section(db: &Connection, section: i64) -> Result<()> {
    delete_pages(db, page_id(section, 0), page_id(section, u32::MAX))?;
    Ok(db.execute("DELETE FROM main.recsys_sections WHERE id = ?1", [section]).map(drop)?)
}

pub(super) fn place_section(db: &Connection, model: i64, name: &str, shape: Shape) -> Result<i64> {
    db.execute(
        "INSERT INTO main.recsys_sections (model, name, row_count, page_rows, width) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (model, name) DO UPDATE SET row_count = ?3, page_rows = ?4, width = ?5",
        params![model, name, shape.rows, shape.page_rows, shape.width],
    )?;
    Ok(db.query_row(
        "SELECT id FROM main.recsys_sections WHERE model = ?1 AND name = ?2",
        params![model, name],
        |row| row.get(0),
    )?)
}

pub(super) fn delete_pages(db: &Connection, first: i64, last: i64) -> Result<()> {
    Ok(db.execute("DELETE FROM main.recsys_pages WHERE id BETWEEN ?1 AND ?2", [first, last]).map(drop)?)
}

pub(super) fn random_number() -> i64 {
    // The process and the time are mixed in because a fork copies the state of every random generator.
    RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now())) as i64
}

/// Gives the model a new token, so that no cache takes it for what it was.
pub(super) fn seal(db: &Connection, model: i64) -> Result<()> {
    seal_with(db, model, random_number())
}

fn seal_with(db: &Connection, model: i64, token: i64) -> Result<()> {
    let checksum = catalog::checksum(db, "main", model, token, &catalog::places(db, "main", model)?)?;
    let seal = "UPDATE main.recsys_catalog SET token = ?2, checksum = ?3 WHERE id = ?1";
    Ok(db.execute(seal, params![model, token, checksum]).map(drop)?)
}

/// The id of the model of that name. A new one is the default one if there was none.
fn enter(db: &Connection, name: &str) -> Result<i64> {
    db.execute("INSERT OR IGNORE INTO main.recsys_catalog VALUES (NULL, ?1, 0, 0, '', '{}', '{}', '')", [name])?;
    keep_a_default(db)?;
    id_of(db, name)
}

/// As `enter`, and empties the model.
pub(super) fn make_room(db: &Connection, name: &str) -> Result<i64> {
    let id = enter(db, name)?;
    empty(db, id).map(|()| id)
}

/// Deletes a model's sections and pages, and with them any that a dead training or damage has left without an owner.
fn empty(db: &Connection, model: i64) -> Result<()> {
    staging::dismiss_the_dead(db, staging::SILENCE)?;
    db.execute(
        "DELETE FROM main.recsys_sections WHERE model = ?1 OR model < 0 AND model NOT IN (SELECT id FROM main.recsys_staging)",
        [model],
    )?;
    delete_strays(db)
}

/// Deletes the sections of no model, and the pages of no section.
pub(super) fn delete_strays(db: &Connection) -> Result<()> {
    db.execute(
        "DELETE FROM main.recsys_sections
         WHERE id NOT BETWEEN ?1 AND ?2 OR model >= 0 AND model NOT IN (SELECT id FROM main.recsys_catalog)",
        [SECTION_IDS.start, SECTION_IDS.end - 1],
    )?;
    let mut kept = db.prepare("SELECT id FROM main.recsys_sections ORDER BY id DESC")?;
    let kept: Vec<i64> = kept.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    let mut last = i64::MAX;
    for section in kept {
        if page_id(section, u32::MAX) < last {
            delete_pages(db, page_id(section + 1, 0), last)?;
        }
        last = page_id(section, 0) - 1;
    }
    delete_pages(db, i64::MIN, last)
}

/// If the default model is gone, the oldest one takes its place.
fn keep_a_default(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(include_str!("../../sql/keep_a_default.sql"))?)
}

pub fn set_default(db: &Connection, name: &str) -> Result<()> {
    Ok(db.execute("INSERT OR REPLACE INTO main.recsys_config VALUES ('default_model', ?1)", [name]).map(drop)?)
}

/// Deletes a model, and says whether its pages are left to be swept. If it `can_sweep`, that is so where the disk has
/// no room for their journal: a secure delete overwrites them all.
pub fn delete(db: &Connection, name: &str, can_sweep: bool) -> Result<bool> {
    let id = id_of(db, name)?;
    let bytes = bytes_of(db, "main", Some(id))?;
    let lacks_room = Room::measure(db)?.require_commit(bytes, || Ok(bytes)).is_err();
    let is_left = can_sweep && (lacks_room || staging::has_sections(db)?);
    if is_left {
        staging::disown(db, id)?
    } else {
        empty(db, id)?
    }
    db.execute("DELETE FROM main.recsys_catalog WHERE id = ?1", [id])?;
    keep_a_default(db)?;
    views::retype(db).map(|()| is_left)
}

/// Copies a model's rows from an attached database, in place of any model of that name.
pub fn copy(db: &Connection, schema: &str, from: &Version) -> Result<()> {
    require_room(db, &from.name, bytes_of(db, schema, Some(from.id))?)?;
    let (places, id, schema) =
        (catalog::verified_places(db, schema, from)?, make_room(db, &from.name)?, quoted(schema));
    let columns = "algorithm, options, summary, trained_at";
    let describe = format!(
        "UPDATE main.recsys_catalog SET ({columns}) = (SELECT {columns} FROM {schema}.recsys_catalog WHERE id = ?2) WHERE id = ?1"
    );
    db.execute(&describe, [id, from.id])?;
    let pages = format!(
        "INSERT OR REPLACE INTO main.recsys_pages SELECT id - ?1 + ?3, key, bias, checksum, data FROM {schema}.recsys_pages WHERE id BETWEEN ?1 AND ?2"
    );
    for place in places {
        let section = place_section(db, id, &place.name, place.shape)?;
        db.execute(&pages, [page_id(place.id, 0), page_id(place.id, u32::MAX), page_id(section, 0)])?;
    }
    seal(db, id)?;
    views::retype(db)
}
