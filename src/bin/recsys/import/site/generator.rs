//! Which generator builds a folder, and what that says about the files that become pages.

use std::fs;
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::front_matter::{self, Settings};
use crate::import::options::glob;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Generator {
    Jekyll,
    Hugo,
    Eleventy,
    Astro,
    Docusaurus,
    #[default]
    Unknown,
}

/// Folders that hold no source pages, for any generator that knows them.
const NEVER_PAGES: [&str; 7] = ["_drafts", "_layouts", "_includes", "_site", "_data", "_sass", "_plugins"];
/// Files at the top of a site that are about the site, in lower case and without their extension.
const HOUSEKEEPING: [&str; 8] =
    ["404", "robots", "humans", "readme", "license", "changelog", "contributing", "code_of_conduct"];
/// How far above the imported folder the site's own may be, as it is from `src/content/blog`.
const HOME_SEARCH: usize = 4;

/// A site's own folder, and what its configuration says.
#[derive(Default)]
pub struct Project {
    pub generator: Generator,
    pub home: PathBuf,
    settings: Settings,
    ignored: Vec<Pattern>,
}

impl Project {
    /// The site that the absolute path `folder` is, or lies in.
    pub fn around(folder: &Path) -> Self {
        let found = folder.ancestors().take(HOME_SEARCH + 1).find_map(|home| Self::at(home, home == folder));
        found.unwrap_or_else(|| Self { home: folder.into(), ..Self::default() })
    }

    fn at(home: &Path, is_imported: bool) -> Option<Self> {
        const SCRIPTS: &[&str] = &["js", "mjs", "cjs", "ts", "mts"];
        const DATA: &[&str] = &["toml", "yaml", "yml", "json"];
        let file = |stems: &[&str], extensions: &[&str]| {
            let mut names = stems.iter().flat_map(|stem| extensions.iter().map(move |end| format!("{stem}.{end}")));
            names.find_map(|name| Some(home.join(name)).filter(|path| path.is_file()))
        };
        let has = |folder: &str| home.join(folder).is_dir();
        let hugo = file(&["hugo", "config/_default/hugo", "config/_default/config"], DATA)
            .or_else(|| file(&["config"], DATA).filter(|_| has("content")));
        let is_hugo_shaped = is_imported && has("content") && ["archetypes", "layouts", "themes"].into_iter().any(has);
        let jekyll = file(&["_config"], DATA);
        let (generator, configuration) = match () {
            () if file(&[".eleventy", "eleventy.config"], SCRIPTS).is_some() => (Generator::Eleventy, None),
            () if file(&["astro.config"], SCRIPTS).is_some() => (Generator::Astro, None),
            () if file(&["docusaurus.config"], SCRIPTS).is_some() => (Generator::Docusaurus, None),
            () if hugo.is_some() || is_hugo_shaped => (Generator::Hugo, hugo),
            () if jekyll.is_some() => (Generator::Jekyll, jekyll),
            () => return None,
        };
        // A configuration that cannot be read is the generator's to complain about.
        let settings = configuration.and_then(|path| front_matter::configuration(&path)).unwrap_or_default();
        let listed = match generator {
            Generator::Eleventy => [".eleventyignore", ".gitignore"]
                .map(|name| fs::read_to_string(home.join(name)).unwrap_or_default())
                .join("\n"),
            Generator::Jekyll => [settings.values("exclude"), settings.values("destination")].concat().join("\n"),
            _ => String::new(),
        };
        let ignored = listed.lines().filter_map(|line| glob(line.trim()).ok()).collect();
        Some(Self { generator, home: home.into(), settings, ignored })
    }

    /// The folders below `home` whose own folders are the site's sections.
    pub fn content_folders(&self) -> Vec<&str> {
        match self.generator {
            Generator::Hugo => {
                vec![self.settings.get("contentdir").as_str().unwrap_or("content").trim_end_matches('/')]
            }
            Generator::Astro => vec!["src/content", "src/pages", "src"],
            Generator::Eleventy => vec!["src", "content"],
            _ => Vec::new(),
        }
    }

    /// Whether a post that is dated in the future is on the site already.
    pub fn publishes_future(&self) -> bool {
        match self.generator {
            Generator::Jekyll => self.settings.is("future", true),
            Generator::Hugo => self.settings.is("buildfuture", true),
            Generator::Eleventy | Generator::Astro | Generator::Docusaurus => true,
            Generator::Unknown => false,
        }
    }

    /// Whether the site is written in this language, as `post.fr.md` and `content/fr` may say.
    pub fn has_language(&self, code: &str) -> bool {
        self.settings.values("languages").iter().any(|own| own.eq_ignore_ascii_case(code))
            || self.generator == Generator::Hugo
                && self.home.join("config/_default/languages.toml").exists()
                && code.len() == 2
    }

    /// Whether the generator makes no page of a file or folder, given its path below `home`.
    pub fn leaves_out(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        if is_folder && NEVER_PAGES.contains(&name) || self.ignored.iter().any(|pattern| pattern.matches(path)) {
            return true;
        }
        let is_top = name == path;
        let stem = name.split('.').next().unwrap_or(name).to_lowercase();
        if is_top && !is_folder && self.generator != Generator::Unknown && HOUSEKEEPING.contains(&stem.as_str()) {
            return true;
        }
        match self.generator {
            Generator::Jekyll => {
                let lists = |key, name: &str| self.settings.values(key).iter().any(|own| own.trim_matches('/') == name);
                let is_wanted = name == "_posts"
                    || lists("include", name)
                    || name.strip_prefix('_').is_some_and(|name| lists("collections", name));
                name.starts_with(['_', '#', '~']) && !is_wanted || path == "vendor"
            }
            Generator::Hugo => {
                let content = self.content_folders()[0];
                is_top && !content.split('/').take(1).chain(["content"]).any(|top| top == name)
                    || !is_folder && self.is_resource(path)
            }
            Generator::Astro => {
                is_top && name != "src" || name.starts_with('_') || ["src/layouts", "src/components"].contains(&path)
            }
            Generator::Docusaurus => {
                name.starts_with('_') || is_top && (!is_folder || ["build", "static"].contains(&name))
            }
            Generator::Eleventy | Generator::Unknown => false,
        }
    }

    /// In Hugo, a folder with an `index.md` is one page, and its other files are that page's resources.
    fn is_resource(&self, path: &str) -> bool {
        let path = Path::new(path);
        let is_index = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("index."));
        let bundles = path.ancestors().skip(1 + usize::from(is_index));
        bundles
            .take_while(|folder| folder.components().count() > 1)
            .any(|folder| self.home.join(folder).join("index.md").is_file())
    }
}
