//! One page as its generator sees it: whether it is published, and its title, text and attributes.

use anyhow::Result;

use super::files::{self, Format, Source};
use super::front_matter::{self, Settings};
use super::generator::{Generator, Project};
use super::publication::{self, is_date};
use super::templates;
use crate::import::kind::PUBLISHED;
use crate::import::markup::{self, Page, filled};
use crate::import::options::Flags;

/// The keys that hold terms, each with its attribute. Zola keeps them in a table of their own.
const TERMS: [(&str, &str); 6] = [
    ("tags", "tag"),
    ("tag", "tag"),
    ("taxonomies.tags", "tag"),
    ("categories", "category"),
    ("category", "category"),
    ("taxonomies.categories", "category"),
];

pub struct Post<'a> {
    source: &'a Source,
    project: &'a Project,
    pub matter: Settings,
    has_matter: bool,
    body: String,
}

impl<'a> Post<'a> {
    pub fn read(source: &'a Source, project: &'a Project, flags: &Flags) -> Result<Self> {
        let (matter, body) = front_matter::split(&files::text(&source.path, flags)?)?;
        Ok(Self { source, project, has_matter: matter.is_some(), matter: matter.unwrap_or_default(), body })
    }

    /// The front matter has the last word on the title, and adds labels.
    pub fn page(&self) -> Page {
        let generator = self.project.generator;
        let mut page = match self.source.format {
            Format::Text => markup::plain_text(&self.body),
            // Built pages have no front matter, and any braces in them are text.
            Format::Html if self.has_matter || generator == Generator::Eleventy => {
                markup::html(&templates::strip_html(&self.body))
            }
            Format::Html => markup::html(&self.body),
            format => {
                let is_mdx = format == Format::Mdx || generator == Generator::Docusaurus;
                markup::markdown(&templates::strip_markdown(&self.body, is_mdx))
            }
        };
        if let Some(title) = self.matter.first("title")
            && let Some(heading) = page.title.replace(title.clone()).filter(|heading| *heading != title)
        {
            page.text = format!("{heading} {}", page.text);
        }
        page
    }

    /// The front matter's tags and categories, each with which of the two it is.
    pub fn terms(&self) -> Vec<(&'static str, String)> {
        let mut terms = Vec::new();
        for (key, name) in TERMS {
            let may_be_spaced = key != name && !self.matter.get(key).is_array() && self.is_jekylls();
            for value in self.matter.values(key) {
                let separator = if may_be_spaced && !value.contains(',') { ' ' } else { ',' };
                terms.extend(value.split(separator).filter_map(filled).map(|term| (name, term)));
            }
        }
        terms
    }

    /// Only Jekyll parts `tags: bread baking` at its spaces. Without a configuration, its habits give it away.
    fn is_jekylls(&self) -> bool {
        let is_in_posts = self.project.home.join(&self.source.address).iter().any(|folder| folder == "_posts");
        let has_habits = is_in_posts || self.source.date().is_some() || self.matter.get("layout") == "post";
        self.project.generator == Generator::Jekyll || self.project.generator == Generator::Unknown && has_habits
    }

    /// An empty value takes away what an earlier import gave to that attribute.
    pub fn attributes(&self, page: Page) -> Vec<(&'static str, String)> {
        let (language, section) = self.source.place(self.project);
        let language = self.matter.first("lang").or(self.matter.first("language")).or(language.map(String::from));
        let authors =
            ["author", "authors", "params.author", "params.authors"].iter().flat_map(|key| self.matter.values(key));
        let mut attributes = Vec::from_iter(publication::date(&self.matter, self.source).map(|date| (PUBLISHED, date)));
        attributes.extend(authors.map(|author| ("author", author)));
        attributes.extend(language.map(|language| ("language", language)));
        let is_new = |(name, value): &(&str, String)| {
            attributes.iter().all(|(given, _)| given != name) && (*name != PUBLISHED || is_date(value))
        };
        attributes.extend(page.facts.into_iter().filter(is_new).collect::<Vec<_>>());
        // The page is on the site, and a date that lies ahead would keep it out of every list.
        let ahead = attributes.iter_mut().filter(|(name, date)| *name == PUBLISHED && publication::may_lie_ahead(date));
        ahead.for_each(|(_, date)| date.clear());
        attributes.extend(["author", "tag", "category"].map(|name| (name, String::new())));
        attributes.extend(page.labels.into_iter().map(|label| ("tag", label)).chain(self.terms()));
        attributes.extend(section.map(|section| ("section", section.into())));
        attributes
    }
}
