//! Astro: the folder `pages`, and the collections that its content configuration loads.

use std::path::Path;

use anyhow::Result;

use super::script::Script;
use super::{Rules, SCRIPTS, find_file, is_underscored};
use crate::import::site::files::{Format, Source};
use crate::import::site::front_matter::Settings;
use crate::import::site::globs::{Selection, below, join};

pub struct Astro {
    source: String,
    pages: String,
    /// Whose folders are collections without a loader that names them.
    content: Option<String>,
    loaded: Vec<Selection>,
}

impl Astro {
    pub fn at(home: &Path) -> Result<Option<Self>> {
        let Some(file) = find_file(home, &["astro.config"], SCRIPTS) else { return Ok(None) };
        let source =
            join("", Script::read(&file)?.strings_after(&["srcDir", ":"]).first().map_or("src", String::as_str));
        let file = find_file(&home.join(&source), &["content.config", "content/config"], SCRIPTS);
        let script = file.map(|file| Script::read(&file)).transpose()?.unwrap_or_default();
        let mut loaded = Vec::new();
        for loader in script.values_after(&["glob", "("]).into_iter().map(Settings::new) {
            // A base that is computed is most likely among the sources.
            let base = loader.first("base").unwrap_or(if loader.has("base") { source.clone() } else { String::new() });
            loaded.push(Selection::new(&base, &loader.values("pattern"), &[])?);
        }
        let loaders = loaded.len() + script.count(&["file", "("]);
        let has_others = loaders == 0 || script.count(&["defineCollection", "("]) > loaders;
        let content = has_others.then(|| join(&source, "content"));
        Ok(Some(Self { pages: join(&source, "pages"), source, content, loaded }))
    }
}

impl Rules for Astro {
    fn folders(&self) -> Vec<&str> {
        self.loaded.iter().map(|files| files.folder.as_str()).chain([self.source.as_str()]).collect()
    }

    fn output(&self) -> Option<&str> {
        Some("dist")
    }

    fn builds(&self, source: &Source) -> bool {
        let inside = |folder: &str| below(&source.address, folder);
        let is_unclaimed = self.loaded.iter().all(|files| inside(&files.folder).is_none());
        let is_entry = self.loaded.iter().any(|files| files.takes(&source.address))
            || is_unclaimed && self.content.as_deref().and_then(inside).is_some_and(|path| path.contains('/'));
        let is_page = match source.format {
            Format::Markdown | Format::Mdx => is_entry || inside(&self.pages).is_some(),
            Format::Html => inside(&self.pages).is_some(),
            Format::Text => false,
        };
        is_page && !is_underscored(source)
    }

    fn section_roots(&self) -> Vec<&str> {
        vec!["src/content", &self.pages, &self.source]
    }
}
