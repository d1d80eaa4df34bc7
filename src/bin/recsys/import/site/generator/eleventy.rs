//! Eleventy: its folders, what it ignores, and the data that a page takes from files beside and above it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::script::Script;
use super::{Rules, SCRIPTS, find_file};
use crate::import::lines::extension;
use crate::import::options::Flags;
use crate::import::site::files::Source;
use crate::import::site::front_matter::{self, Settings};
use crate::import::site::globs::{Globs, below, folders_of, join};
use crate::import::site::publication::Policy;

const LAYOUTS: &[&str] = &["njk", "liquid", "html", "md", "webc"];
/// A chain of layouts that is longer than this names itself.
const MOST_LAYOUTS: usize = 8;

pub struct Eleventy {
    home: PathBuf,
    input: String,
    output: String,
    layouts: String,
    ignored: Globs,
    formats: Vec<String>,
    data_formats: Vec<&'static str>,
    global_data: Settings,
}

impl Eleventy {
    pub fn at(home: &Path, imported: &str) -> Result<Option<Self>> {
        let text = |name: &str| fs::read_to_string(home.join(name)).unwrap_or_default();
        let package: Value = serde_json::from_str(&text("package.json")).unwrap_or_default();
        let commands = package["scripts"].as_object().into_iter().flatten().filter_map(|(_, command)| command.as_str());
        let commands: Vec<&str> = commands.filter(|command| command.contains("eleventy")).collect();
        let flag = |name: &str| {
            let mut words = commands.iter().flat_map(|command| command.split([' ', '=', '"', '\'']));
            words.position(|word| word == format!("--{name}"))?;
            words.find(|word| !word.is_empty()).map(String::from)
        };
        let named = flag("config").map(|name| home.join(name)).filter(|path| path.is_file());
        let file = named.or_else(|| find_file(home, &[".eleventy", "eleventy.config"], SCRIPTS));
        let is_installed =
            ["dependencies", "devDependencies"].iter().any(|key| package[key]["@11ty/eleventy"].is_string());
        // A package that lies further up may have nothing to do with these pages.
        let is_used = !commands.is_empty() || is_installed && !imported.contains('/');
        if file.is_none() && !is_used && !home.join(".eleventyignore").exists() {
            return Ok(None);
        }
        let script = file.map(|file| Script::read(&file)).transpose()?.unwrap_or_default();
        let dir = script.table_after(&[&["dir", ":"], &["dir", "="]]);
        let folder = |name, setter| flag(name).or(dir.first(name)).or(script.strings_after(&[setter, "("]).pop());

        let input = folder("input", "setInputDirectory");
        let is_computed = input.is_none() && (dir.has("input") || script.count(&["setInputDirectory"]) > 0);
        ensure!(!is_computed || !imported.is_empty(), "Eleventy's input folder is computed; name that folder itself");
        let input = join("", input.as_deref().unwrap_or(if is_computed { imported } else { "" }));
        let output = join("", folder("output", "setOutputDirectory").as_deref().unwrap_or("_site"));
        let includes = join(&input, folder("includes", "setIncludesDirectory").as_deref().unwrap_or("_includes"));
        let layouts = folder("layouts", "setLayoutsDirectory").map_or(includes.clone(), |name| join(&input, &name));
        let data = join(&input, folder("data", "setDataDirectory").as_deref().unwrap_or("_data"));

        let mut ignored = script.strings_after(&["ignores", ".", "add", "("]);
        ignored.extend([&output, &includes, &layouts, &data].into_iter().filter(|own| **own != input).cloned());
        let uses_git = script.count(&["setUseGitIgnore", "(", "false"]) == 0;
        let lists = [("", ".eleventyignore"), (&input, ".eleventyignore")].into_iter();
        for (folder, name) in lists.chain(uses_git.then_some(("", ".gitignore"))) {
            // Unlike git, Eleventy starts every pattern at the list's folder, and takes no exception with `!`.
            let list = text(&join(folder, name));
            let lines = list.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '!']));
            ignored.extend(lines.map(|line| join(folder, line)));
        }

        let mut formats =
            [&["templateFormats", ":"], &["setTemplateFormats", "("]].map(|lead| script.strings_after(lead)).concat();
        if formats.is_empty() {
            formats.push("md,html".into());
        }
        formats.extend(script.strings_after(&["addTemplateFormats", "("]));
        let formats = formats.iter().flat_map(|list| list.split(',')).map(|format| format.trim().into()).collect();
        let added = script.strings_after(&["addDataExtension", "("]).concat();
        let data_formats =
            ["json", "yaml", "yml", "toml"].into_iter().filter(|&end| end == "json" || added.contains(end));
        let permalink = script.values_after(&["addGlobalData", "(", "permalink", ","]).pop();
        Ok(Some(Self {
            home: home.into(),
            ignored: Globs::new(&ignored)?,
            data_formats: data_formats.collect(),
            global_data: Settings::new(json!({"permalink": permalink})),
            input,
            output,
            layouts,
            formats,
        }))
    }

    /// The data in `NAME.11tydata.js`, `NAME.json` and the like, where `stem` is the path up to `NAME`.
    fn data(&self, stem: &str, flags: &Flags) -> Result<Settings> {
        let suffixed = format!("{stem}.11tydata");
        let script = find_file(&self.home, &[&suffixed], SCRIPTS).map(|file| Script::read(&file)).transpose()?;
        let exports: [&[&str]; 4] = [&["export", "default"], &["exports", "="], &["return"], &["=", ">", "("]];
        let mut data = script.unwrap_or_default().table_after(&exports);
        for file in [&suffixed, stem].into_iter().filter_map(|stem| find_file(&self.home, &[stem], &self.data_formats))
        {
            data.inherit(&Settings::new(front_matter::data_file(&file, flags)?));
        }
        Ok(data)
    }

    fn layout(&self, name: &str) -> Option<PathBuf> {
        let folder = self.home.join(&self.layouts);
        find_file(&folder, &[name.rsplit_once('.').map_or(name, |(stem, _)| stem)], LAYOUTS)
    }
}

impl Rules for Eleventy {
    fn folders(&self) -> Vec<&str> {
        vec![&self.input]
    }

    fn output(&self) -> Option<&str> {
        Some(&self.output)
    }

    fn builds(&self, source: &Source) -> bool {
        below(&source.address, &self.input).is_some()
            && self.formats.contains(&extension(&source.path))
            && !self.ignored.cover(&source.address)
    }

    /// The data cascade: the page's own file of data, its folders' from the nearest up, its layouts', and the site's.
    fn publishes(&self, source: &Source, mut matter: Settings, flags: &Flags) -> Result<bool> {
        let stem = source.address.rsplit_once('.').map_or(&*source.address, |(stem, _)| stem);
        matter.inherit(&self.data(stem, flags)?);
        for folder in folders_of(stem).rev().filter(|folder| !folder.is_empty() && below(folder, &self.input).is_some())
        {
            let name = folder.rsplit('/').next().unwrap_or(folder);
            matter.inherit(&self.data(&join(folder, name), flags)?);
        }
        let mut name = matter.first("layout");
        for _ in 0..MOST_LAYOUTS {
            let Some(file) = name.and_then(|name| self.layout(&name)) else { break };
            let layout = front_matter::of_page(&file, flags)?;
            name = layout.first("layout");
            matter.inherit(&layout);
        }
        matter.inherit(&self.global_data);
        Ok(Policy::default().publishes(&matter, None))
    }

    fn section_roots(&self) -> Vec<&str> {
        if self.input.is_empty() { vec!["src", "content"] } else { vec![&self.input] }
    }
}
