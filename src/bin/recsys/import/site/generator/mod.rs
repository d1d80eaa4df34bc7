//! Which generator builds a folder. Each has a file here, which reads from its configuration what it publishes.

mod astro;
mod docusaurus;
mod eleventy;
mod hugo;
mod jekyll;
mod script;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::files::{Source, slashed};
use super::front_matter::Settings;
use super::globs::below;
use super::publication::{self, Policy};
use crate::import::options::Flags;

const SCRIPTS: &[&str] = &["js", "mjs", "cjs", "ts", "mts"];
const DATA: &[&str] = &["toml", "yaml", "yml", "json"];
/// Files at the top of a site that are about the site, in lower case and without their extension.
const HOUSEKEEPING: [&str; 8] =
    ["404", "robots", "humans", "readme", "license", "changelog", "contributing", "code_of_conduct"];

#[derive(Clone, Copy, PartialEq)]
pub enum Generator {
    Jekyll,
    Hugo,
    Eleventy,
    Astro,
    Docusaurus,
    Unknown,
}

/// What a generator does with a site's files. Paths start below the site's own folder.
pub trait Rules {
    /// The folders that pages come from.
    fn folders(&self) -> Vec<&str>;

    /// The folder of the built site, if it may lie in one of those.
    fn output(&self) -> Option<&str> {
        None
    }

    /// Whether the file's path lets it be a page.
    fn builds(&self, source: &Source) -> bool;

    /// Whether such a page is on the site now, by its front matter and what that inherits.
    fn publishes(&self, _source: &Source, matter: Settings, _flags: &Flags) -> Result<bool> {
        Ok(Policy::default().publishes(&matter, None))
    }

    /// The folders whose own folders are the site's sections.
    fn section_roots(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Whether the site is written in this language, as `post.fr.md` and `content/fr` may say.
    fn has_language(&self, _code: &str) -> bool {
        false
    }

    /// The language that the configuration gives to a page's folder.
    fn folder_language(&self, _address: &str) -> Option<&str> {
        None
    }
}

/// A folder that no known generator builds.
struct PlainFolder;

impl Rules for PlainFolder {
    fn folders(&self) -> Vec<&str> {
        vec![""]
    }

    fn builds(&self, _source: &Source) -> bool {
        true
    }

    fn publishes(&self, source: &Source, matter: Settings, flags: &Flags) -> Result<bool> {
        Ok(Policy::default().publishes(&matter, publication::date(&matter, source).filter(|_| !flags.future)))
    }
}

/// A site's own folder, and its generator.
pub struct Project {
    pub generator: Generator,
    pub home: PathBuf,
    pub rules: Box<dyn Rules>,
}

impl Project {
    /// The site whose sources the absolute path `folder` holds, or lies in.
    pub fn around(folder: &Path, flags: &Flags) -> Result<Self> {
        for home in folder.ancestors() {
            let path = slashed(folder.strip_prefix(home)?);
            let Some((generator, rules)) = detect(home, &path, flags)? else { continue };
            let overlaps = |own: &&str| below(&path, own).or(below(own, &path)).is_some();
            if rules.folders().iter().any(overlaps) && rules.output().is_none_or(|out| below(&path, out).is_none()) {
                return Ok(Self { generator, home: home.into(), rules });
            }
            break;
        }
        Ok(Self { generator: Generator::Unknown, home: folder.into(), rules: Box::new(PlainFolder) })
    }

    pub fn builds(&self, source: &Source) -> bool {
        let top = source.address.split('.').next().unwrap_or_default().to_lowercase();
        let is_housekeeping = self.generator != Generator::Unknown && HOUSEKEEPING.contains(&top.as_str());
        !is_housekeeping && self.rules.builds(source)
    }
}

/// The generator that is configured in `home`. `imported` is the path from there to the folder that was named.
fn detect(home: &Path, imported: &str, flags: &Flags) -> Result<Option<(Generator, Box<dyn Rules>)>> {
    Ok(Some(if let Some(site) = astro::Astro::at(home)? {
        (Generator::Astro, Box::new(site))
    } else if let Some(site) = docusaurus::Docusaurus::at(home)? {
        (Generator::Docusaurus, Box::new(site))
    } else if let Some(site) = eleventy::Eleventy::at(home, imported)? {
        (Generator::Eleventy, Box::new(site))
    } else if let Some(site) = hugo::Hugo::at(home, imported, flags)? {
        (Generator::Hugo, Box::new(site))
    } else if let Some(site) = jekyll::Jekyll::at(home, flags)? {
        (Generator::Jekyll, Box::new(site))
    } else {
        return Ok(None);
    }))
}

/// The first of these files that `folder` has.
fn find_file(folder: &Path, stems: &[impl AsRef<str>], extensions: &[&str]) -> Option<PathBuf> {
    let names = stems.iter().flat_map(|stem| extensions.iter().map(|end| format!("{}.{end}", stem.as_ref())));
    names.map(|name| folder.join(name)).find(|path| path.is_file())
}

/// JavaScript's generators make no page of a path with such a name in it.
fn is_underscored(source: &Source) -> bool {
    source.address.split('/').any(|name| name.starts_with('_'))
}
