//! The commands, one module each.

mod completions;
mod metadata;
mod print;
mod summary;
mod tail;

use anyhow::Result;
use clap::Subcommand;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    Print(print::Print),
    Summary(summary::Summary),
    Metadata(metadata::ListTypes),
    Tail(tail::Tail),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Print(command) => command.run(),
            Self::Summary(command) => command.run(),
            Self::Metadata(command) => command.run(),
            Self::Tail(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}
