//! The files of a folder that are pages, and what their paths say about them.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::civil::Date;
use walkdir::{DirEntry, WalkDir};

use super::generator::{Generator, Project};
use super::globs::{Globs, below};
use crate::import::lines::{self, Lines};
use crate::import::options::Flags;

/// Folders that hold no source pages, for any generator that knows them.
const NEVER_PAGES: [&str; 7] = ["_drafts", "_layouts", "_includes", "_site", "_data", "_sass", "_plugins"];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Markdown,
    Mdx,
    Html,
    Text,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match lines::extension(path).as_str() {
            "md" | "markdown" => Some(Self::Markdown),
            "mdx" => Some(Self::Mdx),
            "html" | "htm" | "xhtml" => Some(Self::Html),
            "txt" | "text" => Some(Self::Text),
            _ => None,
        }
    }
}

pub struct Source {
    pub path: PathBuf,
    pub format: Format,
    /// The path below the imported folder, without its extension.
    pub stem: String,
    /// The path below the site's own folder.
    pub address: String,
}

pub fn slashed(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// The files in the folder `root`, or the one that it names: those that may be pages, and those that are none.
/// `base` is the absolute path of that folder, or of the one that holds the file.
pub fn find(root: &Path, base: &Path, project: &Project, flags: &Flags) -> Result<(Vec<Source>, Vec<Source>)> {
    let folder = if root.is_dir() { root } else { root.parent().unwrap_or(root) };
    let prefix = base.strip_prefix(&project.home).unwrap_or(Path::new(""));
    let excluded = Globs::new(&flags.exclude)?;
    let is_wanted = |entry: &DirEntry| {
        let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
        // As in `.gitignore`, a pattern without a slash matches a name at any depth.
        let spellings = [path.strip_prefix(folder), path.strip_prefix(".")].map(|rest| slashed(rest.unwrap_or(path)));
        let is_excluded = excluded.matches(&name) || spellings.iter().any(|path| excluded.matches(path));
        entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules" || is_excluded)
    };
    let mut sources = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let path = entry?.into_path();
        let Some(format) = Format::of(&path).filter(|_| path.is_file()) else { continue };
        let mut stem = path.strip_prefix(folder).unwrap_or(&path).to_path_buf();
        let address = slashed(&prefix.join(&stem));
        if stem.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            stem.set_extension("");
        }
        sources.push(Source { path, format, stem: slashed(&stem.with_extension("")), address });
    }
    let guesses_output = matches!(project.generator, Generator::Eleventy | Generator::Unknown);
    let built = if guesses_output { built_output(&sources) } else { Vec::new() };
    Ok(sources.into_iter().partition(|source| {
        let is_in_pages = !source.stem.rsplit('/').skip(1).any(|folder| NEVER_PAGES.contains(&folder));
        is_in_pages && !built.iter().any(|folder| source.stem.starts_with(folder)) && project.builds(source)
    }))
}

pub fn text(path: &Path, flags: &Flags) -> Result<String> {
    Lines::new(lines::decoded(File::open(path)?, path, flags.encoding)).into_text()
}

/// Where no configuration names the output, it is a folder with a usual name and no Markdown, beside Markdown.
fn built_output(sources: &[Source]) -> Vec<&'static str> {
    let is_markdown = |source: &Source| matches!(source.format, Format::Markdown | Format::Mdx);
    let is_output = |folder: &&str| {
        let inside = || sources.iter().filter(|source| source.stem.starts_with(folder));
        inside().any(|source| source.format == Format::Html)
            && !inside().any(is_markdown)
            && sources.iter().any(is_markdown)
    };
    ["public/", "dist/", "build/", "out/"].into_iter().filter(is_output).collect()
}

impl Source {
    pub fn name(&self) -> &str {
        self.address.rsplit('/').next().unwrap_or_default()
    }

    /// The date in a path such as `2024-01-31-rye.md`, `2024-01-31-rye/index.md` or `2024/01/31/rye.md`.
    pub fn date(&self) -> Option<Date> {
        let starts = [0].into_iter().chain(self.address.match_indices('/').map(|(slash, _)| slash + 1));
        starts.into_iter().find_map(|start| {
            let mut parts = self.address[start..].split(['-', '/', '.', '_']).map(str::parse::<i16>);
            let [year, month, day] = [parts.next()?.ok()?, parts.next()?.ok()?, parts.next()?.ok()?];
            Date::new(Some(year).filter(|&year| year >= 1000)?, month.try_into().ok()?, day.try_into().ok()?).ok()
        })
    }

    /// The language in a name such as `rye.fr.md`.
    pub fn language_suffix(&self, project: &Project) -> Option<&str> {
        let (_, code) = self.stem.rsplit_once('.')?;
        let language = code.split('-').next().unwrap_or(code);
        let looks_like_one = language.len() == 2 && language.bytes().all(|byte| byte.is_ascii_lowercase());
        // `node.js.md` has no language, so where a site lists its own, only those count.
        (project.rules.has_language(code)
            || looks_like_one
                && !["js", "ts", "py", "rb", "rs", "io"].contains(&code)
                && project.generator != Generator::Hugo)
            .then_some(code)
    }

    /// The language and the section that the path shows.
    pub fn place<'a>(&'a self, project: &'a Project) -> (Option<&'a str>, Option<&'a str>) {
        let roots = project.rules.section_roots();
        let path = roots.iter().find_map(|root| below(&self.address, root)).unwrap_or(&self.address);
        let folders: Vec<&str> = path.rsplit_once('/').map_or(Vec::new(), |(folders, _)| folders.split('/').collect());
        let (language, section) = match folders[..] {
            ["i18n", language, plugin, ..] => (Some(language), plugin.strip_prefix("docusaurus-plugin-content-")),
            [language, ..] if project.rules.has_language(language) => (Some(language), folders.get(1).copied()),
            _ => (None, folders.first().copied()),
        };
        // A folder with an index is a page of the section above it.
        let is_page = folders.len() == 1 + usize::from(language.is_some()) && self.name().starts_with("index.");
        (
            self.language_suffix(project).or(language).or(project.rules.folder_language(&self.address)),
            section.filter(|_| !is_page).map(|section| section.trim_start_matches('_')),
        )
    }
}
