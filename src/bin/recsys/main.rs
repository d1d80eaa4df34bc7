//! The `recsys` command: a thin layer over the SQL functions.

mod arguments;
mod ask;
mod database;
mod demo;
mod experiment;
mod export;
mod failure;
mod import;
mod input;
mod interrupt;
mod items;
mod list_flags;
#[path = "../../store/nulls.rs"]
mod nulls;
mod output;
mod parallel;
mod permissions;
mod progress;
mod report;
#[path = "../../store/times.rs"]
mod times;
mod train;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use arguments::Command;

fn main() -> ExitCode {
    let command = Command::parse();
    run(&command).map_or_else(|error| failure::explain(&error, command.database()), |()| ExitCode::SUCCESS)
}

fn run(command: &Command) -> Result<()> {
    interrupt::on_ctrl_c()?;
    match command {
        Command::Demo { database } => demo::run(database.as_deref()),
        Command::Import(arguments) => import::run(arguments),
        Command::Train(arguments) => train::train(arguments),
        Command::Update(arguments) => train::update(arguments),
        Command::Evaluate(arguments) => train::evaluate(arguments),
        Command::Similar { list, items } => ask::similar(list, items),
        Command::Search { list, words } => ask::search(list, &words.join(" ")),
        Command::Recommend { list, user } => ask::recommend(list, user),
        Command::Next { list, items } => ask::next(list, items),
        Command::Together { list, items } => ask::together(list, items),
        Command::Trending { list } => ask::trending(list),
        Command::Audience { list, item } => ask::audience(list, item),
        Command::Explain { list, user, item } => ask::explain(list, user, item),
        Command::Predict { question, user, item } => ask::predict(question, user, item.as_deref()),
        Command::Experiment(arguments) => experiment::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Sql(arguments) => ask::sql(arguments),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Command::command(), "recsys", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}
