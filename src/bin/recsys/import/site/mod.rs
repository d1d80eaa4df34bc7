//! Folders of Markdown, text and HTML, where each file is one document.

mod files;
mod front_matter;
mod generator;
mod globs;
mod ids;
mod page;
mod publication;
mod record;
mod templates;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;

use super::kind::InputKind;
use super::lines::extension;
use super::options::Flags;
use super::sink::{Sink, Tally};
use crate::output::counted;
use crate::{interrupt, progress};
use files::{Format, Source};
use front_matter::Settings;
use generator::{Generator, Project};
use ids::Choices;
use page::Post;

pub struct Site {
    name: String,
    project: Project,
    /// The published pages, each with its id.
    pages: Vec<(Source, String)>,
    skipped: Tally,
    left_out: Tally,
    /// The ids that an earlier import may have given to what is not published now.
    withdrawn: Vec<String>,
}

impl Site {
    /// The pages of the folder `root`, or the one page that it names; `None` if it is a file of rows.
    pub fn find(db: &Connection, flags: &Flags, root: &Path) -> Result<Option<Self>> {
        // Spreadsheets save tables as .txt, so that is a page only inside a folder.
        if !root.is_dir() && (extension(root) == "txt" || Format::of(root).is_none()) {
            return Ok(None);
        }
        let name = root.display().to_string();
        ensure!(
            flags.kind.describes_items(),
            "{name}: pages hold documents and labels, and attributes; for {}, name the files of rows",
            flags.kind.name()
        );
        let mut base = root.canonicalize().context(name.clone())?;
        if !root.is_dir() {
            base.pop();
        }
        let project = Project::around(&base, flags)?;
        let (found, others) = files::find(root, &base, &project, flags)?;
        ensure!(
            !found.is_empty() || !others.is_empty(),
            "{name}: there is no Markdown, text or HTML file here; name a CSV file itself, not its folder"
        );

        let (mut skipped, mut left_out, mut former) = (Tally::default(), Tally::default(), Vec::new());
        for source in others {
            left_out.add(|| source.path.display().to_string());
            // A bare name, such as `404`, may well be the id of an item from elsewhere.
            let id = Choices::new(&source, &Settings::default(), &project, flags.ids).usual;
            former.extend(id.contains('/').then_some(id));
        }
        let (mut sources, mut choices) = (Vec::new(), Vec::new());
        for source in found {
            interrupt::check()?;
            let post = Post::read(&source, &project, flags).with_context(|| source.path.display().to_string())?;
            let own = Choices::new(&source, &post.matter, &project, flags.ids);
            // A page changes between these two as a rival for its slug comes and goes.
            former.extend([own.usual.clone(), own.nested.clone()]);
            if project.rules.publishes(&source, post.matter, flags)? {
                choices.push(own);
                sources.push(source);
            } else {
                skipped.add(|| source.path.display().to_string());
            }
        }
        let ids = ids::assign(&choices);
        if flags.kind == InputKind::Documents && root.is_dir() {
            let earlier = record::exchange(db, &base.to_string_lossy(), &ids)?;
            // A plain folder that has none of its earlier pages is one through which new pages arrive, and not the site.
            let present: HashSet<&String> = former.iter().chain(&ids).collect();
            if project.generator != Generator::Unknown || earlier.iter().any(|id| present.contains(id)) {
                former.extend(earlier);
            }
        }
        let current: HashSet<&String> = ids.iter().collect();
        let withdrawn = former.into_iter().filter(|id| !current.contains(id)).collect();
        Ok(Some(Self { name, project, pages: sources.into_iter().zip(ids).collect(), skipped, left_out, withdrawn }))
    }

    pub fn read(mut self, sink: &mut Sink) -> Result<()> {
        let bar = progress::bar(format!("Reading {}", self.name), self.pages.len() as u64);
        for (source, id) in bar.wrap_iter(self.pages.iter()) {
            let name = source.path.display().to_string();
            sink.file(&name, |sink| {
                let post = Post::read(source, &self.project, sink.flags)?;
                let page = post.page();
                match sink.flags.kind {
                    _ if page.title.is_none() && page.text.is_empty() => {
                        self.skipped.add(|| name.clone());
                        self.withdrawn.push(id.clone());
                    }
                    InputKind::Documents => {
                        let title =
                            page.title.unwrap_or_else(|| id.rsplit('/').next().unwrap_or(id).replace(['-', '_'], " "));
                        sink.row(1, &[id, &title, &page.text])?;
                    }
                    InputKind::Labels => {
                        sink.clear(1, &[id.as_str(), ""])?;
                        let terms = post.terms().into_iter().map(|(_, term)| term);
                        page.labels.into_iter().chain(terms).try_for_each(|label| sink.row(1, &[id, &label]))?;
                    }
                    _ => {
                        for (name, value) in post.attributes(page) {
                            let row = [id.as_str(), name, &value];
                            if value.is_empty() { sink.clear(1, &row) } else { sink.row(1, &row) }?;
                        }
                    }
                }
                Ok(())
            })?;
        }
        sink.file(&self.name, |sink| {
            sink.skip(self.skipped, "page", "as empty, a draft, or not on the site today");
            if let Some(first) = self.left_out.first {
                let files = counted(self.left_out.count, "file");
                sink.note(format!("left out {files} that the site does not build as pages; the first: {first}"));
            }
            // The documents say which pages there are, and take their attributes and labels with them.
            if sink.flags.kind == InputKind::Documents {
                self.withdrawn.iter().try_for_each(|id| sink.remove_item(id))?;
            }
            Ok(())
        })
    }
}
