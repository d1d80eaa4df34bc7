//! The `recsys` command: a thin layer over the SQL functions.

use clap::Parser;

#[derive(Parser)]
#[command(name = "recsys", version, about)]
struct Arguments {}

fn main() {
    Arguments::parse();
}
