//! Every command, and its flags unless it is `import`, `export` or `experiment`. The doc comments are the help text.

use std::path::{Path, PathBuf};

use clap::{Args, Parser};
use rusqlite::Connection;
use serde_json::{Map, Value};

use crate::database::{self, Access, Model};
use crate::experiment::{Experiment, ExperimentDesign};
use crate::export::Export;
use crate::import::{Import, pair};
use crate::list_flags::ListFlags;
use crate::output::Format;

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
    /// Read CSV, TSV, JSON, a workbook, a shop's export or a folder of pages
    Import(Import),
    /// Train a model and store it in the database
    Train(Train),
    /// Take in what has changed since training, without retraining
    Update(Update),
    /// List the items related to an item, or to several
    Similar {
        #[command(flatten)]
        list: List,
        /// The items' ids
        #[arg(required = true, allow_negative_numbers = true)]
        items: Vec<String>,
    },
    /// List the items that best match some words
    Search {
        #[command(flatten)]
        list: List,
        /// A keyword or a whole text
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// List items that a user has not seen and should like
    Recommend {
        #[command(flatten)]
        list: List,
        /// The user's id
        #[arg(allow_negative_numbers = true)]
        user: String,
    },
    /// List what to open after some items
    Next {
        #[command(flatten)]
        list: List,
        /// The ids of the items that were opened, oldest first
        #[arg(required = true, allow_negative_numbers = true)]
        items: Vec<String>,
    },
    /// List what else belongs in a basket
    Together {
        #[command(flatten)]
        list: List,
        /// The ids of the items in the basket
        #[arg(required = true, allow_negative_numbers = true)]
        items: Vec<String>,
    },
    /// List what people turn to now
    Trending {
        #[command(flatten)]
        list: List,
    },
    /// List the users who are most likely to take up an item
    Audience {
        #[command(flatten)]
        list: List,
        /// The item's id
        #[arg(allow_negative_numbers = true)]
        item: String,
    },
    /// Show the parts of an item's score in a user's list
    Explain {
        #[command(flatten)]
        list: List,
        /// The user's id
        #[arg(allow_negative_numbers = true)]
        user: String,
        /// The item's id
        #[arg(allow_negative_numbers = true)]
        item: String,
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
    /// Say whether an arm of an experiment did better than the control
    Experiment(Experiment),
    /// Write one HTML file that says how good the model is, and shows every item's lists
    Report(Report),
    /// Write vectors in word2vec's formats, or a list for every item or user
    Export(Export),
    /// Run SQL with every recsys function available
    Sql(Sql),
    /// Print a completion script for a shell
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn database(&self) -> Option<&Path> {
        match self {
            Self::Demo { database } => database.as_deref(),
            Self::Import(Import { database, .. }) | Self::Sql(Sql { database, .. }) => Some(database),
            Self::Train(Train { target, .. })
            | Self::Update(Update { target, .. })
            | Self::Evaluate(Evaluate { target, .. })
            | Self::Experiment(Experiment { target, .. })
            | Self::Report(Report { target, .. })
            | Self::Export(Export { target, .. }) => Some(&target.database),
            Self::Similar { list, .. }
            | Self::Search { list, .. }
            | Self::Recommend { list, .. }
            | Self::Next { list, .. }
            | Self::Together { list, .. }
            | Self::Trending { list }
            | Self::Audience { list, .. }
            | Self::Explain { list, .. } => Some(&list.question.target.database),
            Self::Predict { question, .. } => Some(&question.target.database),
            Self::Completions { .. } => None,
        }
    }
}

#[derive(Args)]
pub struct Target {
    /// The SQLite file
    pub database: PathBuf,
    /// The model's name [default: the database's default model]
    #[arg(short, long, value_name = "NAME")]
    pub model: Option<String>,
}

impl Target {
    /// Opens the model for reading, in one transaction, so that a retraining elsewhere cannot change it midway.
    pub fn open_model(&self) -> anyhow::Result<(Connection, Model)> {
        let db = database::open(&self.database, Access::Read)?;
        db.execute_batch("BEGIN")?;
        let model = Model::require(&db, self.model.as_deref())?;
        Ok((db, model))
    }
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

/// A question with list options.
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    pub question: Question,
    #[command(flatten)]
    pub flags: ListFlags,
}

#[derive(Args)]
pub struct TrainingArguments {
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
    pub settings: TrainingArguments,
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
    /// Read only the rows that were added since the last training or update
    #[arg(long)]
    pub appended: bool,
    /// Print the whole summary as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Evaluate {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub settings: TrainingArguments,
    /// Try each value of an option, as in dimensions=20,100; may be repeated
    #[arg(long, value_name = "OPTION=VALUES", value_parser = pair)]
    pub sweep: Vec<(String, String)>,
    /// Give each figure's 95% interval too, and that of each system's difference from recsys
    #[arg(long)]
    pub intervals: bool,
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
    /// The most items that can be found and opened, up to 50000; fewer make the report sooner
    #[arg(long, value_name = "N", default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..=50_000))]
    pub items: u32,
    /// The most items to draw on the map at once, up to 10000; a larger catalogue is sampled
    #[arg(long, value_name = "N", default_value_t = 2500, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub points: u32,
    /// Show this attribute too, beside those that are plainly public; may be repeated
    #[arg(long = "attribute", value_name = "NAME")]
    pub attributes: Vec<String>,
    /// How to hold out events [default: time, where the model has times]
    #[arg(long, value_parser = ["time", "per_user"], conflicts_with = "no_evaluate")]
    pub split: Option<String>,
    /// Leave out held-out quality, which takes another training
    #[arg(long)]
    pub no_evaluate: bool,
    /// Show this experiment; may be repeated [default: the latest five]
    #[arg(long = "experiment", value_name = "NAME")]
    pub experiments: Vec<String>,
    #[command(flatten)]
    pub design: ExperimentDesign,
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

fn object(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}
