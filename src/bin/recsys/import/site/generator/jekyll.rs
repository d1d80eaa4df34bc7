//! Jekyll: `source`, `exclude` and `include`, posts and collections, and the `defaults` of front matter.

use std::path::Path;

use anyhow::Result;

use super::{DATA, Rules, find_file};
use crate::import::options::Flags;
use crate::import::site::files::Source;
use crate::import::site::front_matter::{self, Settings};
use crate::import::site::globs::{Globs, below, join};
use crate::import::site::publication::{self, Policy};

pub struct Jekyll {
    settings: Settings,
    policy: Policy,
    source: String,
    destination: String,
    collections: String,
    excluded: Globs,
    included: Globs,
    /// The strongest first.
    defaults: Vec<Defaults>,
}

struct Defaults {
    paths: Globs,
    collection: Option<String>,
    values: Settings,
}

impl Jekyll {
    pub fn at(home: &Path, flags: &Flags) -> Result<Option<Self>> {
        let Some(file) = find_file(home, &["_config"], DATA) else { return Ok(None) };
        let settings = Settings::new(front_matter::data_file(&file, flags)?);
        let folder = |key, usual: &str| join("", &settings.first(key).unwrap_or(usual.into()));
        // A longer path wins, then a scope with a type, and then the later one.
        let mut sets = settings.tables("defaults");
        sets.sort_by_key(|set| {
            (set.first("scope.path").map_or(0, |path| path.len()), set.first("scope.type").is_some())
        });
        let defaults = sets.iter().rev().map(|set| {
            let paths = starts(&[set.first("scope.path").unwrap_or_default()])?;
            Ok(Defaults {
                paths,
                collection: set.first("scope.type"),
                values: Settings::new(set.get("values").clone()),
            })
        });
        Ok(Some(Self {
            policy: Policy {
                drafts: settings.is("unpublished", true),
                expired: false,
                zone: settings.first("timezone"),
            },
            source: folder("source", ""),
            collections: join(&folder("source", ""), &folder("collections_dir", "")),
            destination: folder("destination", "_site"),
            excluded: starts(&[settings.values("exclude"), vec!["vendor/".into(), "gemfiles/".into()]].concat())?,
            included: starts(&settings.values("include"))?,
            defaults: defaults.collect::<Result<_>>()?,
            settings,
        }))
    }

    /// The path below the source folder, and below `collections_dir` if it lies there.
    fn path<'a>(&self, source: &'a Source) -> &'a str {
        [&self.collections, &self.source].iter().find_map(|folder| below(&source.address, folder)).unwrap_or_default()
    }

    /// The collection that a file lies in; `None` for a plain page.
    fn collection<'a>(&self, source: &'a Source) -> Option<&'a str> {
        let path = below(&source.address, &self.collections)?;
        if path.split('/').any(|folder| folder == "_posts") {
            return Some("posts");
        }
        let name = path.split_once('/')?.0.strip_prefix('_')?;
        self.settings.values("collections").iter().any(|own| own.eq_ignore_ascii_case(name)).then_some(name)
    }
}

impl Rules for Jekyll {
    fn folders(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn output(&self) -> Option<&str> {
        Some(&self.destination)
    }

    fn builds(&self, source: &Source) -> bool {
        let Some(path) = below(&source.address, &self.source) else { return false };
        let collection = self.collection(source);
        let is_written = match collection {
            // Hexo's configuration has the same name, and its posts need no date in theirs.
            Some("posts") => is_dated(source.name()) || self.settings.has("source_dir"),
            Some(name) => self.settings.is(&format!("collections.{}.output", name.to_lowercase()), true),
            None => true,
        };
        let is_special = |name: &str| {
            let is_collection = collection.is_some() && name.strip_prefix('_') == collection;
            name.starts_with(['_', '#', '~']) && !is_collection && !self.included.matches(name)
        };
        let is_left_out =
            self.excluded.matches(path) && !self.included.matches(path) || path.split('/').any(is_special);
        is_written && !is_left_out && below(&source.address, &self.destination).is_none()
    }

    fn publishes(&self, source: &Source, mut matter: Settings, flags: &Flags) -> Result<bool> {
        let path = self.path(source);
        let collection = self.collection(source);
        for set in &self.defaults {
            // `post` and `page` are older spellings.
            let is_own = |own: &str| own.trim_end_matches('s') == collection.unwrap_or("pages").trim_end_matches('s');
            let is_in_scope = set.paths.matches(path) || set.paths.matches(&source.address);
            if is_in_scope && set.collection.as_deref().is_none_or(is_own) {
                matter.inherit(&set.values);
            }
        }
        let waits = collection.is_some() && !flags.future && !self.settings.is("future", true);
        Ok(self.policy.publishes(&matter, publication::date(&matter, source).filter(|_| waits)))
    }

    fn has_language(&self, code: &str) -> bool {
        self.settings.values("languages").iter().any(|own| own.eq_ignore_ascii_case(code))
    }
}

/// Jekyll's patterns match every path that starts with them.
fn starts(patterns: &[String]) -> Result<Globs> {
    Globs::loose(&patterns.iter().map(|pattern| format!("{}*", pattern.trim_end_matches('*'))).collect::<Vec<_>>())
}

/// As `2024-01-31-rye.md` is.
fn is_dated(name: &str) -> bool {
    let parts: Vec<&str> = name.splitn(4, '-').collect();
    parts.len() == 4 && parts[..3].iter().all(|part| part.parse::<u16>().is_ok())
}
