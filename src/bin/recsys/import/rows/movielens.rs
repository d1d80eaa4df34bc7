//! MovieLens's older layouts, which have no header and no quoting.

use super::cells::split_plain;
use crate::import::kind::InputKind;

/// The genres that `u.item` gives as flags, after its five other columns.
const FLAGS: [&str; 19] = [
    "",
    "Action",
    "Adventure",
    "Animation",
    "Children's",
    "Comedy",
    "Crime",
    "Documentary",
    "Drama",
    "Fantasy",
    "Film-Noir",
    "Horror",
    "Musical",
    "Mystery",
    "Romance",
    "Sci-Fi",
    "Thriller",
    "War",
    "Western",
];

#[derive(Clone, Copy)]
pub struct Layout {
    pub separator: &'static str,
    pub header: &'static [&'static str],
}

impl Layout {
    /// The layout that a file's first line is in. Tabs are too common to go by, so those also need the name.
    pub fn of(line: &str, file_name: &str, kind: InputKind) -> Option<Self> {
        const RATINGS: &[&str] = &["user", "item", "rating", "at"];
        const TAGS: &[&str] = &["user", "item", "tag", "at"];
        const MOVIES: &[&str] = &["item", "title", "genres"];
        let is_split =
            file_name.starts_with('u') && [".data", ".base", ".test"].iter().any(|end| file_name.ends_with(end));
        ["::", "\t", "|"].into_iter().find_map(|separator| {
            let cells = split_plain(line, separator);
            cells[0].parse::<u64>().ok()?;
            let header = match (separator, cells.len()) {
                ("::", 4) if kind == InputKind::Labels && !file_name.starts_with("ratings") => TAGS,
                ("::", 4) => RATINGS,
                ("\t", 4) if is_split => RATINGS,
                ("::", 3) if cells[2].parse::<f64>().is_err() => MOVIES,
                ("|", 24) => MOVIES,
                _ => return None,
            };
            Some(Self { separator, header })
        })
    }

    pub fn cells(self, line: &str) -> Vec<String> {
        let mut cells = split_plain(line, self.separator);
        if self.separator == "|" && cells.len() == 5 + FLAGS.len() {
            let genres = FLAGS.iter().zip(&cells[5..]).filter(|(genre, flag)| !genre.is_empty() && *flag == "1");
            cells[2] = genres.map(|(&genre, _)| genre).collect::<Vec<_>>().join("|");
            cells.truncate(3);
        }
        cells
    }
}
