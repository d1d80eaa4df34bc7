//! `recsys export`: vectors, or a list for every item or user. The doc comments are the help text.

mod lists;
mod users;
mod vectors;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use crate::arguments::Target;
use crate::failure::Failure;
use crate::list_flags::ListFlags;
use crate::output;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub target: Target,
    /// What to write
    what: Exported,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write vectors in word2vec's binary format
    #[arg(long, conflicts_with = "k")]
    binary: bool,
    /// Write lists as CSV that another database can load, and not as JSON
    #[arg(long)]
    csv: bool,
    /// How many items to put in each list
    #[arg(short, default_value_t = 10)]
    k: u32,
    /// Leave out related items that score less
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
    min_score: Option<f64>,
    /// Relate only items that share this attribute, such as language or section; may be repeated
    #[arg(long, value_name = "ATTRIBUTE")]
    within: Vec<String>,
    #[command(flatten)]
    flags: ListFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Exported {
    /// Item vectors
    Items,
    /// Word vectors
    Words,
    /// Each item's related items
    Related,
    /// Each user's recommended items
    Recommendations,
}

pub fn run(arguments: &Export) -> Result<()> {
    if let Some(misuse) = misuse(arguments) {
        bail!(Failure::Usage(misuse.into()));
    }
    let (db, model) = arguments.target.open_model()?;
    let fill = |out: &mut dyn Write| match arguments.what {
        Exported::Items => vectors::write(&db, &model, "item", arguments.binary, out),
        Exported::Words => vectors::write(&db, &model, "word", arguments.binary, out),
        Exported::Related => lists::related(&db, &model, arguments, out),
        Exported::Recommendations => lists::recommendations(&db, &model, arguments, out),
    };
    if let Some(path) = &arguments.output {
        return output::write_file(path, &arguments.target.database, fill);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    fill(&mut out)?;
    Ok(out.flush()?)
}

fn misuse(arguments: &Export) -> Option<&'static str> {
    let Export { what, output, binary, csv, min_score, within, flags, .. } = arguments;
    let are_lists = matches!(what, Exported::Related | Exported::Recommendations);
    if *binary && are_lists {
        Some("lists are JSON or CSV; --binary is for items and words")
    } else if *binary && output.is_none() && io::stdout().is_terminal() {
        Some("--binary would garble the terminal; name a file with -o")
    } else if (min_score.is_some() || !within.is_empty()) && *what != Exported::Related {
        Some("--min-score and --within are for related items")
    } else if (*csv || !flags.is_empty()) && !are_lists {
        Some("--csv and list options are for related items and recommendations, not vectors")
    } else {
        None
    }
}
