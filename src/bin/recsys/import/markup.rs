//! The title, the prose and the tags of a page of HTML, Markdown or plain text.

#[path = "../../../text/html.rs"]
mod html;

use std::convert::Infallible;

use html5gum::Token;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::kind::PUBLISHED;

#[derive(Default)]
pub struct Page {
    pub title: Option<String>,
    pub text: String,
    pub labels: Vec<String>,
    /// Attributes that the markup itself gives, each with its name.
    pub facts: Vec<(&'static str, String)>,
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn filled(text: &str) -> Option<String> {
    Some(squeezed(text)).filter(|text| !text.is_empty())
}

fn comma_separated(text: &str) -> impl Iterator<Item = String> {
    text.split(',').filter_map(filled)
}

/// A short first line with more below it is the title.
pub fn plain_text(source: &str) -> Page {
    const LONGEST_TITLE: usize = 100;
    match source.trim().split_once('\n') {
        Some((first, rest)) if first.trim().chars().count() <= LONGEST_TITLE => {
            Page { title: filled(first), text: squeezed(rest), ..Page::default() }
        }
        _ => Page { text: squeezed(source), ..Page::default() },
    }
}

/// Takes the text of `<main>` and `<article>` if there is any, and never that of menus, footers or scripts,
/// which would make every page of a site look related.
pub fn html(source: &str) -> Page {
    const UNREAD: [&str; 7] = ["noscript", "template", "svg", "nav", "footer", "aside", "button"];
    let (mut title, mut heading, mut body, mut content) = (String::new(), String::new(), String::new(), String::new());
    let (mut labels, mut facts) = (Vec::new(), Vec::new());
    // Only elements that must be closed are tracked, so loose markup cannot unbalance this.
    let mut open: Vec<String> = Vec::new();
    let mut headings = 0;
    let Ok(()) = html::read::<Infallible>(source, |token, name, text| {
        let inside = |names: &[&str]| open.iter().any(|name| names.contains(&name.as_str()));
        if !inside(&UNREAD) {
            let target = match () {
                () if inside(&["title"]) => &mut title,
                () if inside(&["h1"]) && headings == 1 => &mut heading,
                () if inside(&["main", "article"]) => &mut content,
                () => &mut body,
            };
            target.push_str(text);
        }
        match token {
            Token::StartTag(tag) if name == "meta" || name == "html" => {
                let attribute =
                    |key: &str| tag.attributes.get(key.as_bytes()).map(|value| String::from_utf8_lossy(value));
                let about = attribute("name").or_else(|| attribute("property")).unwrap_or_default().to_lowercase();
                let content = attribute("content").unwrap_or_default();
                match about.as_str() {
                    "keywords" | "article:tag" => labels.extend(comma_separated(&content)),
                    "author" => facts.extend(filled(&content).map(|author| ("author", author))),
                    "article:published_time" | "date" => facts.extend(filled(&content).map(|date| (PUBLISHED, date))),
                    _ if name == "html" => facts.extend(attribute("lang").map(|code| ("language", code.into()))),
                    _ => {}
                }
            }
            Token::StartTag(tag) if !tag.self_closing => {
                headings += usize::from(name == "h1" && !inside(&UNREAD));
                if UNREAD.contains(&name) || ["title", "h1", "main", "article"].contains(&name) {
                    open.push(name.into());
                }
            }
            Token::EndTag(_) => open.truncate(open.iter().rposition(|open| *open == name).unwrap_or(open.len())),
            _ => {}
        }
        Ok(())
    });
    let text = filled(&content).unwrap_or_else(|| squeezed(&body));
    match filled(&title) {
        Some(title) if !title.contains(&squeezed(&heading)) => {
            Page { title: Some(title), text: squeezed(&format!("{heading} {text}")), labels, facts }
        }
        // `<title>` is often the heading plus the site's name.
        title => Page { title: filled(&heading).or(title), text, labels, facts },
    }
}

/// All the words of a piece of HTML, such as a product's description.
pub fn text_of(fragment: &str) -> String {
    // The empty heading keeps the fragment's own first one in the text.
    html(&format!("<h1></h1><main>{fragment}")).text
}

/// Code blocks and the addresses of links are not prose, and are left out.
pub fn markdown(source: &str) -> Page {
    let (mut heading, mut prose) = (String::new(), String::new());
    let (mut in_title, mut in_code) = (false, false);
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
    for event in
        Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_FOOTNOTES)
    {
        match event {
            Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }) => in_title = heading.is_empty(),
            Event::End(TagEnd::Heading(_)) if in_title => in_title = false,
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) if in_title => heading.push_str(&text),
            Event::Text(text) | Event::Code(text) if !in_code => prose.push_str(&escaped(&text)),
            Event::Html(markup) | Event::InlineHtml(markup) => prose.push_str(&markup),
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. })
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link) => {}
            _ => prose.push(' '),
        }
    }
    // Markdown may hold HTML, so the prose is gathered as HTML and read as that.
    let page = html(&format!("<main>{prose}"));
    Page { title: filled(&heading).or(page.title), ..page }
}
