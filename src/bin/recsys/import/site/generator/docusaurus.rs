//! Docusaurus: the folder of each content plugin, with its versions and translations.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::script::Script;
use super::{Rules, SCRIPTS, find_file, is_underscored};
use crate::import::site::files::{Format, Source};
use crate::import::site::front_matter::Settings;
use crate::import::site::globs::Selection;

/// Each content plugin, with its usual folder.
const PLUGINS: [(&str, &str); 3] = [("docs", "docs"), ("blog", "blog"), ("pages", "src/pages")];

pub struct Docusaurus(Vec<Selection>);

impl Docusaurus {
    pub fn at(home: &Path) -> Result<Option<Self>> {
        let Some(file) = find_file(home, &["docusaurus.config"], SCRIPTS) else { return Ok(None) };
        let script = Script::read(&file)?;
        let mut selections = Vec::new();
        for (plugin, usual) in PLUGINS {
            for options in instances(&script, plugin) {
                let id = options.first("id").filter(|id| id != "default");
                let suffix = id.as_ref().map(|id| format!("-{id}")).unwrap_or_default();
                let translated = format!("docusaurus-plugin-content-{plugin}{suffix}");
                let own = options.first("path").unwrap_or(usual.into());
                // Each is a folder, and that of its translation.
                let folders = match plugin {
                    "docs" => versions(home, &options, own, &translated),
                    _ => vec![(own, translated)],
                };
                let locales = script.strings_after(&["locales", ":"]);
                for (folder, translated) in folders {
                    let translations = locales.iter().map(|locale| format!("i18n/{locale}/{translated}"));
                    for folder in translations.chain([folder]) {
                        selections.push(Selection::new(
                            &folder,
                            &options.values("include"),
                            &options.values("exclude"),
                        )?);
                    }
                }
            }
        }
        Ok(Some(Self(selections)))
    }
}

/// The options of each use of a plugin: by the preset, unless that turns it off, and in the list of plugins.
fn instances(script: &Script, plugin: &str) -> Vec<Settings> {
    let names = ["@docusaurus/plugin-content-", "content-"].map(|start| format!("{start}{plugin}"));
    let listed = names.iter().flat_map(|name| script.values_after(&["[", name, ","]));
    let is_off = script.count(&[plugin, ":", "false"]) > 0;
    let preset = (!is_off).then(|| script.table_after(&[&[plugin, ":"]]));
    listed.filter(Value::is_object).map(Settings::new).chain(preset).collect()
}

/// The folder of each version of the docs that is built, and that of its translation.
fn versions(home: &Path, options: &Settings, current: String, translated: &str) -> Vec<(String, String)> {
    let prefix = options.first("id").filter(|id| id != "default").map(|id| id + "_").unwrap_or_default();
    let listed = fs::read(home.join(format!("{prefix}versions.json"))).ok();
    let listed = listed.filter(|_| !options.is("disableversioning", true));
    let released: Vec<String> = listed.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    let only = options.values("onlyincludeversions");
    let is_built = |version: &str| only.is_empty() || only.iter().any(|own| own == version);
    let mut folders = Vec::new();
    if is_built("current") && !options.is("includecurrentversion", false) {
        folders.push((current, format!("{translated}/current")));
    }
    for version in released.iter().filter(|version| is_built(version)) {
        folders.push((format!("{prefix}versioned_docs/version-{version}"), format!("{translated}/version-{version}")));
    }
    folders
}

impl Rules for Docusaurus {
    fn folders(&self) -> Vec<&str> {
        self.0.iter().map(|files| files.folder.as_str()).collect()
    }

    fn builds(&self, source: &Source) -> bool {
        matches!(source.format, Format::Markdown | Format::Mdx)
            && !is_underscored(source)
            && self.0.iter().any(|files| files.takes(&source.address))
    }
}
