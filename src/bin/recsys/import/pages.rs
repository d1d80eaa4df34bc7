//! Folders of Markdown, text and HTML, where each file is one document.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::kind::Kind;
use super::lines::Lines;
use super::markup::{self, Page};
use super::{Reading, Sink, front_matter};
use crate::output::counted;
use crate::progress;

pub type Markup = fn(&str) -> Page;

/// The reader for a file with this lower-case extension.
pub fn markup_of(extension: &str) -> Option<Markup> {
    match extension {
        "md" | "markdown" | "mdx" => Some(markup::markdown),
        "html" | "htm" | "xhtml" => Some(markup::html),
        "txt" | "text" => Some(markup::plain_text),
        _ => None,
    }
}

/// Reads the folder `root`, or the one page that it names.
pub fn read(reading: &Reading, root: &Path, sink: &mut Sink) -> Result<()> {
    let name = root.display();
    ensure!(
        matches!(reading.kind, Kind::Documents | Kind::Labels),
        "{name}: pages hold documents and labels; for {}, name the files of rows",
        reading.kind.name()
    );
    let pages = find(root)?;
    ensure!(
        !pages.is_empty(),
        "{name}: there is no Markdown, text or HTML file here; name a CSV file itself, not its folder"
    );
    let mut passed = Vec::new();
    for (path, markup) in progress::bar(format!("Reading {name}"), pages.len() as u64).wrap_iter(pages.into_iter()) {
        sink.file(&path.display().to_string(), |sink| {
            let source = Lines::new(File::open(&path)?, &path, reading.encoding).into_text()?;
            let page = front_matter::read(&source, markup)?;
            let id = page.id.unwrap_or_else(|| id_of(&path, root));
            if page.draft || page.title.is_none() && page.text.is_empty() {
                passed.push(path.clone());
                Ok(())
            } else if reading.kind == Kind::Documents {
                let title = page.title.unwrap_or_else(|| id.rsplit('/').next().unwrap_or(&id).replace(['-', '_'], " "));
                sink.row(1, vec![id, title, page.text])
            } else {
                page.labels.into_iter().try_for_each(|label| sink.row(1, vec![id.clone(), label]))
            }
        })?;
    }
    if let Some(first) = passed.first() {
        let count = passed.len() as u64;
        sink.writer.counts.skipped += count;
        sink.notes.push(format!(
            "skipped {} as empty or a draft; the first: {}",
            counted(count, "page"),
            first.display()
        ));
    }
    Ok(())
}

fn find(root: &Path) -> Result<Vec<(PathBuf, Markup)>> {
    let wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules")
    };
    let mut pages = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(wanted) {
        let path = entry?.into_path();
        if let Some(markup) = markup_of(&super::extension(&path)).filter(|_| path.is_file()) {
            pages.push((path, markup));
        }
    }
    Ok(pages)
}

/// The path below `root`, without its extension. As on the web, `bread/index.md` is `bread`.
fn id_of(path: &Path, root: &Path) -> String {
    let base = if path == root { root.parent().unwrap_or(root) } else { root };
    let mut relative = path.strip_prefix(base).unwrap_or(path).to_path_buf();
    if relative.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        relative.set_extension("");
    }
    relative.set_extension("");
    let id = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
    id.strip_suffix("/index").unwrap_or(&id).into()
}
