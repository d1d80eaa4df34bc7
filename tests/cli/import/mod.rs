//! `recsys import`, on files as they really come.

mod again;
mod attributes;
mod data_sets;
mod dialects;
mod events;
mod json;
mod pages;
mod rows;
mod shops;
mod sites;
mod statuses;
mod times;
mod workbooks;

use crate::Site;

impl Site {
    /// Writes a file and imports it. Gives the counts, and then the notes.
    #[track_caller]
    fn import(&self, kind: &str, name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> String {
        self.write(name, content);
        let (code, counts, notes) = self.run(&[&["import", "site.db", kind, name], flags].concat());
        assert_eq!(code, Some(0), "{notes}");
        counts + &notes
    }
}

/// The rows that one file gives in a new database, however often it is imported.
#[track_caller]
fn imported(kind: &str, name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> String {
    let site = Site::new();
    site.import(kind, name, &content, flags);
    let rows = site.rows(kind);
    site.import(kind, name, &content, flags);
    assert_eq!(site.rows(kind), rows, "importing it again changed the table");
    rows
}

/// Asserts that a file is refused for `cause`, and leaves no database behind.
#[track_caller]
fn refused(kind: &str, name: &str, content: impl AsRef<[u8]>, cause: &str) {
    let site = Site::new();
    site.write(name, content);
    site.fails(&["import", "site.db", kind, name], 3, &format!("{name}: {cause}"));
    assert!(!site.path("site.db").exists());
}

#[track_caller]
fn assert_tells(said: &str, part: &str) {
    assert!(said.contains(part), "wanted {part:?} in: {said}");
}
