//! Paths as a site's configuration writes them: with slashes, and perhaps with wildcards.

use anyhow::Result;
use globset::{GlobBuilder, GlobSet};

/// Without the `./` and the slashes that may stand around it. The site's own folder is empty.
pub fn tidy(path: &str) -> &str {
    if path == "." { "" } else { path.trim_start_matches("./").trim_matches('/') }
}

pub fn join(folder: &str, path: &str) -> String {
    tidy(&format!("{}/{}", tidy(folder), tidy(path))).into()
}

/// The rest of a path that is `folder`, or lies in it.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The folders that hold a path, from the site's own down.
pub fn folders_of(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    [""].into_iter().chain(path.match_indices('/').map(|(slash, _)| &path[..slash]))
}

pub struct Globs(GlobSet);

impl Globs {
    /// `*` stays within one name, and `**` does not.
    pub fn new(patterns: &[impl AsRef<str>]) -> Result<Self> {
        Self::build(patterns, true)
    }

    /// `*` matches slashes too.
    pub fn loose(patterns: &[impl AsRef<str>]) -> Result<Self> {
        Self::build(patterns, false)
    }

    fn build(patterns: &[impl AsRef<str>], keeps_to_names: bool) -> Result<Self> {
        let mut set = GlobSet::builder();
        for pattern in patterns {
            let mut glob = GlobBuilder::new(tidy(pattern.as_ref()));
            set.add(glob.literal_separator(keeps_to_names).allow_unclosed_class(true).build()?);
        }
        Ok(Self(set.build()?))
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.is_match(path)
    }

    /// Whether a pattern matches the path, or a folder that holds it.
    pub fn cover(&self, path: &str) -> bool {
        folders_of(path).skip(1).chain([path]).any(|path| self.matches(path))
    }
}

/// A folder from which a generator takes pages, and which of its files it takes.
pub struct Selection {
    pub folder: String,
    included: Globs,
    excluded: Globs,
}

impl Selection {
    /// Takes every file, unless `patterns` name some. A pattern that starts with `!` excludes, as `exclude` does.
    pub fn new(folder: &str, patterns: &[String], exclude: &[String]) -> Result<Self> {
        // JavaScript's globs spell `{md,mdx}` as `(md|mdx)` too.
        let braced = |pattern: &str| match pattern.contains('|') {
            true => pattern.replace("@(", "(").replace('(', "{").replace(')', "}").replace('|', ","),
            false => pattern.trim().into(),
        };
        let negated = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!'));
        let excluded: Vec<String> = negated.chain(exclude.iter().map(String::as_str)).map(braced).collect();
        let included: Vec<String> =
            patterns.iter().filter(|own| !own.starts_with('!')).map(|own| braced(own)).collect();
        Ok(Self { folder: tidy(folder).into(), included: Globs::new(&included)?, excluded: Globs::new(&excluded)? })
    }

    pub fn takes(&self, address: &str) -> bool {
        let is_included = |path| self.included.0.is_empty() || self.included.cover(path);
        below(address, &self.folder).is_some_and(|path| is_included(path) && !self.excluded.cover(path))
    }
}
