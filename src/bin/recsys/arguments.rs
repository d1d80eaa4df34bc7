//! Every command and flag. The doc comments are the help text.

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};
use encoding_rs::Encoding;
use serde_json::{Map, Value};

use crate::import::{Dates, Kind};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 wrong arguments, 3 an input file was refused, \
                          4 no answer, 5 the database is locked, 130 interrupted.";

/// A recommender system that lives inside SQLite
#[derive(Parser)]
#[command(name = "recsys", version, after_help = EXIT_CODES)]
pub enum Command {
    /// Train on a built-in sample, and show some queries with their answers
    Demo {
        /// A new file to keep the sample and its model in
        database: Option<PathBuf>,
    },
    /// Read CSV, TSV, JSON Lines, MovieLens files or a folder of pages
    Import(Import),
    /// Train a model and store it in the database
    Train(Train),
    /// Take in what has changed since training, without retraining
    Update(Update),
    /// List the items related to an item
    Similar {
        #[command(flatten)]
        question: Question,
        /// The item's id
        #[arg(allow_negative_numbers = true)]
        item: String,
    },
    /// List the items that best match some words
    Search {
        #[command(flatten)]
        question: Question,
        /// A keyword or a whole text
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// List items that a user has not seen and should like
    Recommend {
        #[command(flatten)]
        question: Question,
        /// The user's id
        #[arg(allow_negative_numbers = true)]
        user: String,
    },
    /// Predict a user's rating of an item, or list the highest predictions
    Predict {
        #[command(flatten)]
        question: Question,
        /// The user's id
        #[arg(allow_negative_numbers = true)]
        user: String,
        /// The item's id
        #[arg(allow_negative_numbers = true)]
        item: Option<String>,
    },
    /// Measure quality on held-out data, beside plain baselines
    Evaluate(Evaluate),
    /// Write one HTML file with a map of the items and the model's quality
    Report(Report),
    /// Write vectors in word2vec's formats, or related items as JSON
    Export(Export),
    /// Run SQL with every recsys function available
    Sql(Sql),
    /// Print a completion script for a shell
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Target {
    /// The SQLite file
    pub database: PathBuf,
    /// The model's name [default: the database's default model]
    #[arg(short, long, value_name = "NAME")]
    pub model: Option<String>,
}

#[derive(Args, Clone, Copy, Default)]
#[group(multiple = false)]
pub struct Format {
    /// Print a JSON array of objects
    #[arg(long)]
    pub json: bool,
    /// Print CSV with a header
    #[arg(long)]
    pub csv: bool,
}

#[derive(Args)]
pub struct Question {
    #[command(flatten)]
    pub target: Target,
    /// How many rows to list
    #[arg(short, default_value_t = 10)]
    pub k: u32,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Import {
    /// The SQLite file, which is created if need be
    pub database: PathBuf,
    /// What the files hold
    pub kind: Kind,
    /// Files, gzipped or not; folders of Markdown, text and HTML; or - for standard input
    #[arg(required = true)]
    pub paths: Vec<PathBuf>,
    /// Which column holds a field, as in user=reader; repeat text= to join columns; at= leaves a field out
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
    /// Empty the table first, so that it holds just these files
    #[arg(long)]
    pub replace: bool,
    /// Print the counts as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Settings {
    /// All the options as a JSON object, in place of the model's last ones
    #[arg(long, value_name = "JSON", value_parser = object)]
    pub options: Option<Map<String, Value>>,
    /// Change one option and keep the rest, as in dimensions=50
    #[arg(short, long, value_name = "OPTION=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,
}

#[derive(Args)]
pub struct Train {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub settings: Settings,
    /// Print the whole summary as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Update {
    #[command(flatten)]
    pub target: Target,
    /// Look at this item alone, which is quicker; may be repeated
    #[arg(long = "item", value_name = "ID")]
    pub items: Vec<String>,
    /// Look at this user alone; may be repeated
    #[arg(long = "user", value_name = "ID")]
    pub users: Vec<String>,
    /// Print the whole summary as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Evaluate {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub settings: Settings,
    /// Try each value of an option, as in dimensions=20,100; may be repeated
    #[arg(long, value_name = "OPTION=VALUES", value_parser = pair)]
    pub sweep: Vec<(String, String)>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    pub target: Target,
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    pub output: PathBuf,
    /// The most items to draw, up to 10000; a larger catalogue is sampled
    #[arg(long, value_name = "N", default_value_t = 2500, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub points: u32,
    /// Leave out held-out quality, which takes another training
    #[arg(long)]
    pub no_evaluate: bool,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub target: Target,
    /// What to write
    pub what: Exported,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write vectors in word2vec's binary format
    #[arg(long, conflicts_with = "k")]
    pub binary: bool,
    /// How many related items to list for each item
    #[arg(short, default_value_t = 10)]
    pub k: u32,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Exported {
    /// Item vectors
    Items,
    /// Word vectors
    Words,
    /// Each item's related items, as JSON
    Related,
}

#[derive(Args)]
pub struct Sql {
    /// The SQLite file, which is created if need be
    pub database: PathBuf,
    /// One or more statements [default: standard input]
    pub sql: Option<String>,
    /// Refuse to write, as a replica needs
    #[arg(long)]
    pub read_only: bool,
    #[command(flatten)]
    pub format: Format,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write a name, then =, then a value")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn object(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or("try utf-8, utf-16, windows-1252, shift_jis or gbk")
}
