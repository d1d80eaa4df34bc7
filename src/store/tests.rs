//! Versions and codecs of sections, on a small model as two releases would declare it.

use rusqlite::Connection;

use super::pages::Pages;
use super::{catalog, save, schema, snapshot};
use crate::error::Result;
use crate::kernels::Ragged;
use crate::model::captions::Caption;
use crate::sections::{Blob, Codec, Page, Rows, Section, Sections, sections};

const ROWS: u32 = 40;

struct Earlier {
    counts: Rows<u8>,
    total: Blob<u32>,
    retired: Blob<String>,
}

sections!(Earlier: counts, total, retired);

fn earlier() -> Earlier {
    Earlier { counts: Rows::new("counts"), total: Blob::new("total"), retired: Blob::new("retired") }
}

struct Later {
    counts: Rows<f32>,
    total: Blob<Vec<f64>>,
    retired: Blob<String>,
}

sections!(Later: counts, total, retired);

/// Keeps the upper half of each float, which is all of a small whole number.
const HALVED: Codec<f32> = Codec {
    encode: |page, width| {
        let values = page.values.iter().map(|value| (value.to_bits() >> 16) as u16).collect();
        (Codec::PLAIN.encode)(&Page { ends: page.ends.clone(), values }, width)
    },
    decode: |bytes, rows, width| {
        let Page { ends, values } = Page::<u16>::decode_plain(bytes, rows, width)?;
        Some(Page { ends, values: values.iter().map(|&half| f32::from_bits(u32::from(half) << 16)).collect() })
    },
};

fn later() -> Later {
    Later {
        counts: Rows::versioned("counts", 2, HALVED),
        total: Blob::versioned("total", 3),
        retired: Blob::new("retired"),
    }
}

fn row(index: u32) -> Vec<u8> {
    vec![index as u8; 1 + index as usize % 3]
}

/// A database with the earlier model, whose counts take several pages.
fn stored() -> Connection {
    let (db, mut model) = (Connection::open_in_memory().unwrap(), earlier());
    schema::prepare(&db).unwrap();
    save::make_room(&db, "default").unwrap();
    model.counts.set_ragged_in_pages_of(&(0..ROWS).map(row).collect::<Ragged<u8>>(), 128);
    model.total.set(7);
    model.retired.set("old".into());
    write(&db, &model);
    assert!(model.counts.shape().pages() > 2);
    db
}

fn open<T: Sections>(db: &Connection, mut model: T) -> Result<(T, Pages<'_>)> {
    let version = catalog::require(db, "main", None)?;
    let places = catalog::verified_places(db, "main", &version)?;
    snapshot::open_sections(&mut model, &places)?;
    Ok((model, Pages::new(db, "main", version, places.into())?))
}

/// Also checks that no page is left over.
fn write(db: &Connection, model: &impl Sections) {
    save::write_sections(db, 1, &model.sections(), |_, _| Ok(Caption::default())).unwrap();
    save::seal(db, 1).unwrap();
    let expected: u32 = catalog::places(db, "main", 1).unwrap().iter().map(|place| place.shape.pages()).sum();
    assert_eq!(db.query_row("SELECT count(*) FROM recsys_pages", [], |row| row.get(0)), Ok(expected));
}

fn names(db: &Connection) -> Vec<String> {
    let mut names: Vec<_> = catalog::places(db, "main", 1).unwrap().into_iter().map(|place| place.name).collect();
    names.sort();
    names
}

#[test]
fn a_codec_stores_the_pages_and_the_current_version_changes_a_page_at_a_time() {
    let db = stored();
    let (mut model, _) = open(&db, later()).unwrap();
    model.counts.set_dense(2, &[1.0, 2.0, 3.0, 4.0], Some(1));
    write(&db, &model);
    let (mut model, pages) = open(&db, later()).unwrap();
    model.counts.set_row(&pages, 1, &[-2.0, 0.0]).unwrap();
    let mut written = Vec::new();
    let mut note = |number, bytes: &[u8]| {
        written.push((number, bytes.to_vec()));
        Ok(())
    };
    model.counts.changed_pages(&mut note).unwrap();
    assert_eq!(written, [(1, vec![0, 0xc0, 0, 0])]);
    write(&db, &model);
    let (model, pages) = open(&db, later()).unwrap();
    assert_eq!(model.counts.all(&pages).unwrap(), [[1.0, 2.0], [-2.0, 0.0]]);
}

#[test]
fn a_cleared_section_is_deleted_and_reads_as_empty() {
    let db = stored();
    let (mut model, pages) = open(&db, later()).unwrap();
    model.retired.clear();
    model.counts.clear();
    assert_eq!(model.retired.get(&pages).unwrap(), "");
    write(&db, &model);
    assert_eq!(names(&db), ["total"]);
    let (model, pages) = open(&db, later()).unwrap();
    assert!(model.retired.get(&pages).unwrap().is_empty() && model.counts.is_empty());
}

#[test]
fn an_older_version_reads_as_empty_and_a_newer_one_is_refused() {
    let db = stored();
    let (mut model, _) = open(&db, later()).unwrap();
    assert!(model.counts.is_empty());
    model.total.set(Vec::new());
    write(&db, &model);
    assert_eq!(names(&db), ["counts", "retired", "total@3"]);
    let message = open(&db, earlier()).err().unwrap().to_string();
    assert!(message.contains("total is in version 3") && message.contains("load a newer"), "{message}");
}

#[test]
fn what_a_decoder_gives_is_checked() {
    let db = stored();
    let decoders: [fn(&[u8], usize, usize) -> _; 4] = [
        |_, _, _| None,
        |_, _, _| Some(Page { ends: vec![], values: vec![] }),
        |_, rows, _| Some(Page { ends: vec![1; rows], values: vec![] }),
        |_, rows, _| Some(Page { ends: vec![1; rows], values: vec![f32::NAN] }),
    ];
    for decode in decoders {
        let (counts, pages) = open(&db, Rows::versioned("counts", 1, Codec { decode, ..HALVED })).unwrap();
        assert!(counts.row(&pages, 0).unwrap_err().to_string().contains("counts is malformed on page 0"));
    }
}
