//! The id of each page. An id that a page has had stays its own.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};

use super::files::Source;
use super::front_matter::Settings;
use super::generator::{Generator, Project};
use crate::import::options::PageIds;
use crate::import::values;

/// The ids that a page could have.
pub struct Choices {
    /// What it has unless another page wants the same.
    usual: String,
    /// With the slug as the last part of its path, as the generators have it.
    nested: String,
}

impl Choices {
    pub fn new(source: &Source, matter: &Settings, project: &Project, rule: PageIds) -> Self {
        // As on the web, `bread/index.md` is `bread`.
        let page = |stem: &str| stem.strip_suffix("/index").unwrap_or(stem).to_string();
        let Some(slug) = matter.first("id").or(matter.first("slug")).filter(|_| rule != PageIds::File) else {
            return Self { usual: page(&source.stem), nested: page(&source.stem) };
        };
        let suffix = source.language_suffix(project).map(|code| format!(".{code}")).unwrap_or_default();
        let path = page(source.stem.strip_suffix(&suffix).unwrap_or(&source.stem));
        let folder = match path.rsplit_once('/') {
            // Docusaurus starts a slug with a slash to place it at the top of its section.
            Some(_) if slug.starts_with('/') && project.generator == Generator::Docusaurus => {
                source.address.split('/').next().filter(|top| path.starts_with(top))
            }
            parts => parts.map(|(folder, _)| folder),
        };
        let last = Some(slug.trim_matches('/')).filter(|last| !last.is_empty()).unwrap_or("index");
        let nested = folder.map(|folder| format!("{folder}/")).unwrap_or_default() + last + &suffix;
        Self { usual: if rule == PageIds::Nested { nested.clone() } else { slug }, nested }
    }
}

/// Picks one id for each page. Pages that want the same take their nested ids, but for the one that the table has
/// under that id already, which is known by its text or its title.
pub fn assign(
    db: &Connection,
    choices: &[Choices],
    title_and_text: impl Fn(usize) -> Result<(String, String)>,
) -> Result<Vec<String>> {
    let mut find = db.prepare("SELECT ifnull(title, ''), ifnull(text, '') FROM main.recsys_documents WHERE id = ?")?;
    let mut stored = |id: &str| -> Result<Option<(String, String)>> {
        Ok(find.query_row([values::id(id)?], |row| row.try_into()).optional()?)
    };
    let mut wanted: HashMap<&str, Vec<usize>> = HashMap::new();
    for (page, choice) in choices.iter().enumerate() {
        wanted.entry(&choice.usual).or_default().push(page);
    }
    let mut ids: Vec<String> = choices.iter().map(|choice| choice.nested.clone()).collect();
    for (&usual, pages) in &wanted {
        let holder = match (&pages[..], stored(usual)?) {
            // A page that once had a rival keeps the id that it got then.
            (&[page], None) if stored(&ids[page])?.is_some() && !wanted.contains_key(&*ids[page]) => None,
            (&[page], _) => Some(page),
            (_, None) => None,
            (_, Some((title, text))) => {
                let mut best = (0, None);
                for &page in pages {
                    let own = title_and_text(page)?;
                    let likeness = 2 * u8::from(values::text(&own.1) == text) + u8::from(values::text(&own.0) == title);
                    if likeness > best.0 && (ids[page] == usual || stored(&ids[page])?.is_none()) {
                        best = (likeness, Some(page));
                    }
                }
                best.1
            }
        };
        if let Some(page) = holder {
            ids[page] = usual.into();
        }
    }
    Ok(ids)
}
