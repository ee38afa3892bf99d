//! `rjfr completions`.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

/// Print a script that completes rjfr's commands and flags in a shell
#[derive(Args, Debug)]
#[command(after_help = "Example:\n  source <(rjfr completions bash)")]
pub(crate) struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<()> {
        // The generator panics if a write fails, as it does on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Arguments::command(), "rjfr", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
