//! The `recsys` command: a thin layer over the SQL functions.

mod arguments;
mod ask;
mod database;
mod demo;
mod export;
mod failure;
mod import;
mod items;
mod output;
mod progress;
mod report;
mod train;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use arguments::Command;

fn main() -> ExitCode {
    run(Command::parse()).map_or_else(|error| failure::explain(&error), |()| ExitCode::SUCCESS)
}

fn run(command: Command) -> Result<()> {
    database::stop_on_ctrl_c()?;
    match command {
        Command::Demo { database } => demo::run(database.as_deref()),
        Command::Import(arguments) => import::run(&arguments),
        Command::Train(arguments) => train::train(&arguments),
        Command::Update(arguments) => train::update(&arguments),
        Command::Evaluate(arguments) => train::evaluate(&arguments),
        Command::Similar { question, item } => ask::similar(&question, &item),
        Command::Search { question, words } => ask::search(&question, &words.join(" ")),
        Command::Recommend { question, user } => ask::recommend(&question, &user),
        Command::Predict { question, user, item } => ask::predict(&question, &user, item.as_deref()),
        Command::Report(arguments) => report::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Sql(arguments) => ask::sql(&arguments),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "recsys", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}
