//! Hugo: content folders and mounts, `ignoreFiles`, languages, page bundles, and what sections hand down.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::RegexSet;
use serde_json::json;

use super::{DATA, Rules, find_file};
use crate::import::lines::extension;
use crate::import::options::Flags;
use crate::import::site::files::{Format, Source};
use crate::import::site::front_matter::{self, Settings};
use crate::import::site::globs::{Globs, Selection, below, folders_of, join};
use crate::import::site::publication::{self, Policy};

const PAGES: &[&str] = &["md", "markdown", "html", "htm"];

pub struct Hugo {
    home: PathBuf,
    settings: Settings,
    policy: Policy,
    mounts: Vec<Mount>,
    ignored: RegexSet,
    /// In lower case.
    languages: Vec<String>,
    main_language: String,
}

/// A folder of content, and its place in the site.
struct Mount {
    files: Selection,
    target: String,
    language: Option<String>,
}

/// A page as a cascade's target names it.
struct Target<'a> {
    /// Of its file, below the site's content.
    path: String,
    language: &'a str,
}

impl Hugo {
    pub fn at(home: &Path, imported: &str, flags: &Flags) -> Result<Option<Self>> {
        let has = |folder: &str| home.join(folder).is_dir();
        let is_named = find_file(home, &["hugo", "config/_default/hugo", "config/_default/config"], DATA).is_some();
        let is_shaped = ["archetypes", "layouts", "themes"].into_iter().any(has);
        let is_configured = find_file(home, &["config"], DATA).is_some();
        let is_likely =
            is_configured && (is_shaped || has("content")) || is_shaped && has("content") && imported.is_empty();
        if !is_named && !is_likely {
            return Ok(None);
        }
        let settings = configuration(home, flags)?;
        let languages = settings.values("languages");
        let hugo = Self {
            home: home.into(),
            policy: Policy {
                drafts: settings.is("builddrafts", true),
                expired: settings.is("buildexpired", true),
                zone: settings.first("timezone"),
            },
            mounts: mounts(&settings, &languages)?,
            ignored: RegexSet::new(settings.values("ignorefiles")).context("Hugo's ignoreFiles")?,
            main_language: settings.first("defaultcontentlanguage").unwrap_or("en".into()).to_lowercase(),
            languages,
            settings,
        };
        // Many programs have a file named `config`.
        Ok((is_named || hugo.folders().into_iter().any(has)).then_some(hugo))
    }

    fn mount(&self, address: &str) -> Option<&Mount> {
        self.mounts.iter().find(|mount| mount.files.takes(address))
    }

    fn language_of<'a>(&'a self, mount: &'a Mount) -> &'a str {
        mount.language.as_deref().unwrap_or(&self.main_language)
    }

    fn target(&self, source: &Source) -> Option<Target<'_>> {
        let mount = self.mount(&source.address)?;
        let suffix = source.name().rsplit('.').nth(1).filter(|_| source.name().matches('.').count() > 1);
        let named = self.languages.iter().find(|own| suffix.is_some_and(|suffix| own.eq_ignore_ascii_case(suffix)));
        let path = join(&mount.target, below(&source.address, &mount.files.folder)?);
        Some(Target { path, language: named.map_or(self.language_of(mount), String::as_str) })
    }

    /// A folder with an `index.md` is one page, and its other files are that page's resources.
    fn is_resource(&self, source: &Source) -> bool {
        let stems: Vec<String> =
            self.languages.iter().map(|code| format!("index.{code}")).chain(["index".into()]).collect();
        let bundles = folders_of(&source.address).rev().skip(usize::from(source.name().starts_with("index.")));
        let mut bundles = bundles.take_while(|folder| !self.folders().contains(folder));
        bundles.any(|folder| find_file(&self.home.join(folder), &stems, &PAGES[..2]).is_some())
    }

    /// The `_index.md` of a section, in one language.
    fn section_file(&self, section: &str, language: &str) -> Option<PathBuf> {
        self.mounts.iter().find_map(|mount| {
            let folder = self.home.join(&mount.files.folder).join(below(section, &mount.target)?);
            let unmarked = || find_file(&folder, &["_index"], PAGES).filter(|_| self.language_of(mount) == language);
            find_file(&folder, &[format!("_index.{language}")], PAGES).or_else(unmarked)
        })
    }

    /// The date that a page waits for. The table `frontmatter` may name other keys for it.
    fn release(&self, matter: &Settings, source: Option<&Source>, flags: &Flags) -> Option<String> {
        let keys = ["frontmatter.publishdate", "frontmatter.date"].map(|key| self.settings.values(key)).concat();
        let named = keys.iter().find_map(|key| match key.as_str() {
            ":filename" => source?.date().map(|date| date.to_string()),
            key => matter.first(&key.to_lowercase()).filter(|date| publication::is_date(date)),
        });
        let date = matter.first("publishdate").or(named).or_else(|| publication::written_date(matter));
        date.filter(|_| !flags.future && !self.settings.is("buildfuture", true))
    }
}

impl Rules for Hugo {
    fn folders(&self) -> Vec<&str> {
        self.mounts.iter().map(|mount| mount.files.folder.as_str()).collect()
    }

    fn builds(&self, source: &Source) -> bool {
        let Some(page) = self.target(source) else { return false };
        let lists = |key, name: &str| self.settings.values(key).iter().any(|own| own.eq_ignore_ascii_case(name));
        let is_disabled = lists("disablekinds", page.kind())
            || lists("disablelanguages", page.language)
            || self.settings.is(&format!("languages.{}.disabled", page.language), true);
        // The patterns are matched with the absolute path of each file and folder.
        let mut paths = folders_of(&source.address).skip(1).chain([source.address.as_str()]);
        let is_ignored = paths.any(|path| self.ignored.is_match(&self.home.join(path).to_string_lossy()));
        let is_content = matches!(source.format, Format::Markdown | Format::Html) && !source.name().starts_with('#');
        is_content && !is_disabled && !is_ignored && !self.is_resource(source)
    }

    fn publishes(&self, source: &Source, matter: Settings, flags: &Flags) -> Result<bool> {
        let Some(page) = self.target(source) else { return Ok(false) };
        // The nearest comes first, and wins.
        let mut cascades = self.settings.tables(&format!("languages.{}.cascade", page.language));
        cascades.extend(self.settings.tables("cascade"));
        for section in folders_of(&page.path) {
            let Some(file) = self.section_file(section, page.language) else { continue };
            let own = front_matter::of_page(&file, flags)?;
            cascades.splice(..0, own.tables("cascade"));
            let own = Target { path: join(section, "_index.md"), language: page.language }.inherit(own, &cascades)?;
            // Older versions of Hugo build nothing of such a section.
            if !section.is_empty() && !self.policy.is_current(&own, self.release(&own, None, flags)) {
                return Ok(false);
            }
        }
        let matter = page.inherit(matter, &cascades)?;
        Ok(self.policy.publishes(&matter, self.release(&matter, Some(source), flags)))
    }

    fn section_roots(&self) -> Vec<&str> {
        self.folders()
    }

    fn has_language(&self, code: &str) -> bool {
        self.languages.contains(&code.to_lowercase())
    }

    fn folder_language(&self, address: &str) -> Option<&str> {
        self.mount(address)?.language.as_deref()
    }
}

impl Target<'_> {
    fn kind(&self) -> &'static str {
        match self.path.rsplit_once('/') {
            None if self.path.starts_with("_index.") => "home",
            Some((_, name)) if name.starts_with("_index.") => "section",
            _ => "page",
        }
    }

    fn inherit(&self, mut matter: Settings, cascades: &[Settings]) -> Result<Settings> {
        for cascade in cascades {
            let targets = [cascade.tables("target"), cascade.tables("_target")].concat();
            if targets.first().map_or(Ok(true), |target| self.is_named_by(target))? {
                matter.inherit(cascade);
            }
        }
        Ok(matter)
    }

    fn is_named_by(&self, target: &Settings) -> Result<bool> {
        // Older versions of Hugo match the file's path, and newer ones the page's.
        let file = format!("/{}", self.path.to_lowercase());
        let stem = file.rsplit_once('.').map_or(&*file, |(stem, _)| stem);
        let stem = stem.strip_suffix(&format!(".{}", self.language)).unwrap_or(stem);
        let page = stem.trim_end_matches("/_index").trim_end_matches("/index");
        let facts: [(&str, &[&str]); 5] = [
            ("path", &[&file, page, &file[1..], page.trim_start_matches('/')]),
            ("kind", &[self.kind()]),
            ("lang", &[self.language]),
            ("sites.matrix.languages", &[self.language]),
            ("environment", &["production"]),
        ];
        for (key, spellings) in facts {
            let patterns: Vec<String> = target.values(key).iter().map(|pattern| pattern.to_lowercase()).collect();
            let globs = if patterns.concat().contains("**") { Globs::loose(&patterns) } else { Globs::new(&patterns) }?;
            if !patterns.is_empty() && !spellings.iter().any(|spelling| globs.matches(spelling)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// That of a production build. In the folder `config`, a file such as `module.toml` holds the table of its name.
fn configuration(home: &Path, flags: &Flags) -> Result<Settings> {
    let folders = ["config/production", "config/_default"].into_iter().flat_map(|name| fs::read_dir(home.join(name)));
    let files = folders.flatten().flatten().map(|entry| entry.path()).filter(|path| DATA.contains(&&*extension(path)));
    let mut settings = Settings::default();
    for path in files.chain(find_file(home, &["hugo", "config"], DATA)) {
        let table = front_matter::data_file(&path, flags)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_root = ["hugo", "config"].contains(&&*name) || table.get(&*name).is_some();
        settings.inherit(&Settings::new(if is_root { table } else { json!({ name: table }) }));
    }
    Ok(settings)
}

/// Mounts of content take the place of the content folders.
fn mounts(settings: &Settings, languages: &[String]) -> Result<Vec<Mount>> {
    let mut mounts = Vec::new();
    for mount in settings.tables("module.mounts") {
        let [source, target] = ["source", "target"].map(|key| join("", &mount.first(key).unwrap_or_default()));
        let Some(target) = below(&target, "content") else { continue };
        let patterns = [mount.values("includefiles"), mount.values("files")].concat();
        let files = Selection::new(&source, &patterns, &mount.values("excludefiles"))?;
        let language = mount.first("lang").or(mount.first("sites.matrix.languages")).map(|code| code.to_lowercase());
        mounts.push(Mount { files, target: target.into(), language });
    }
    if !mounts.is_empty() {
        return Ok(mounts);
    }
    let own_folder =
        |code: &String| Some((settings.first(&format!("languages.{code}.contentdir"))?, Some(code.clone())));
    let mut folders: Vec<_> = languages.iter().filter_map(own_folder).collect();
    if folders.is_empty() || folders.len() < languages.len() {
        folders.push((settings.first("contentdir").unwrap_or("content".into()), None));
    }
    for (folder, language) in folders {
        mounts.push(Mount { files: Selection::new(&folder, &[], &[])?, target: String::new(), language });
    }
    Ok(mounts)
}
