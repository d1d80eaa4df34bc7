//! The id of each page, which follows from the site's files alone.

use std::collections::HashMap;

use super::files::Source;
use super::front_matter::Settings;
use super::generator::{Generator, Project};
use crate::import::options::PageIds;

/// The ids that a page could have.
pub struct Choices {
    /// What it has unless another page wants the same.
    pub usual: String,
    /// With the slug as the last part of its path, as the generators have it.
    pub nested: String,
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

/// Picks one id for each page. Pages that want the same take their nested ids.
pub fn assign(choices: &[Choices]) -> Vec<String> {
    let mut rivals: HashMap<&str, usize> = HashMap::new();
    for choice in choices {
        *rivals.entry(&choice.usual).or_default() += 1;
    }
    choices.iter().map(|own| if rivals[&*own.usual] == 1 { &own.usual } else { &own.nested }).cloned().collect()
}
