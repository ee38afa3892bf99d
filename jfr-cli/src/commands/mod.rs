//! The commands, one module each.

mod completions;
mod metadata;
mod summary;

use anyhow::Result;
use clap::Subcommand;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    Summary(summary::Summary),
    Metadata(metadata::ListTypes),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Summary(command) => command.run(),
            Self::Metadata(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}
