//! The flags of `recsys import`. The doc comments are the help text.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use encoding_rs::Encoding;

use super::kind::InputKind;
use super::values::NOBODY;
use crate::nulls::NULLS;

#[derive(Args)]
pub struct Import {
    /// The SQLite file, which is created if need be
    pub database: PathBuf,
    #[command(flatten)]
    pub flags: Flags,
    /// Files, gzipped or not; folders of Markdown, text and HTML; or - for standard input
    #[arg(required = true)]
    pub paths: Vec<PathBuf>,
    /// Print the counts as JSON
    #[arg(long)]
    pub json: bool,
}

/// What the user has said about the files.
#[derive(Args, Default)]
pub struct Flags {
    /// What the files hold
    pub kind: InputKind,
    /// Which column holds a field, as in user=reader, or in JSON user=author.id; repeat text= to join columns; at=
    /// leaves a field out, and status= keeps drafts and cancelled orders
    #[arg(short, long = "column", value_name = "FIELD=COLUMN", value_parser = pair)]
    pub columns: Vec<(String, String)>,
    /// Column names for a file that has none, as in user,item,rating
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub header: Vec<String>,
    /// The files' encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// How to read times that could mean two things
    #[arg(long)]
    pub dates: Option<Dates>,
    /// What quotes and backslashes mean [default: what the file shows]
    #[arg(long)]
    pub dialect: Option<Dialect>,
    /// The workbook's sheet [default: the first]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// The kind of the events that have none, such as purchase
    #[arg(long = "kind", value_name = "KIND")]
    pub event_kind: Option<String>,
    /// What the log writes for no user, such as 0, in place of null, NA, guest and the like; may be repeated
    #[arg(long, value_name = "MARK", allow_negative_numbers = true)]
    pub nobody: Vec<String>,
    /// Empty the table first, so that it holds just these files
    #[arg(long)]
    pub replace: bool,
    /// Take every row of a log as new, even if the table has an equal one
    #[arg(long, conflicts_with = "replace")]
    pub append: bool,
    /// Leave out the pages or folders that match, as in 'archive/**' or '*.txt'; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Keep the pages that are dated in the future
    #[arg(long)]
    pub future: bool,
    /// Where a page's id comes from
    #[arg(long, value_enum, default_value_t)]
    pub ids: PageIds,
}

impl Flags {
    /// The columns that the user has named for a field. An empty name says that there is none.
    pub fn chosen(&self, field: &str) -> Vec<&str> {
        self.columns.iter().filter(|(name, _)| name == field).map(|(_, column)| column.as_str()).collect()
    }

    /// Every mark for no user or session.
    pub fn nobody(&self) -> Vec<&str> {
        let usual = NOBODY.split(' ').filter(|_| self.nobody.is_empty());
        self.nobody.iter().map(String::as_str).filter(|mark| !mark.is_empty()).chain(usual).chain(NULLS).collect()
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Dates {
    /// 03/04/2024 is in April
    DayFirst,
    /// 03/04/2024 is in March
    MonthFirst,
    /// 45000 is a spreadsheet's count of days
    Spreadsheet,
    /// 45000 and 20240131 are just numbers
    Numbers,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Dialect {
    /// Double quotes may enclose a value, and a backslash is text
    Csv,
    /// Both are text
    Plain,
    /// Backslash escapes, as COPY writes them
    #[value(alias = "postgresql")]
    Postgres,
    /// Backslash escapes, as INTO OUTFILE and --batch write them, and double quotes may enclose a value
    Mysql,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum PageIds {
    /// The front matter's id or slug, behind its folder only where pages would collide; else the file's path
    #[default]
    Slug,
    /// The file's path, with the id or slug as its last part
    Nested,
    /// The file's path, whatever the front matter says
    File,
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write a name, then =, then a value")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or("try utf-8, utf-16, windows-1252, shift_jis or gbk")
}
