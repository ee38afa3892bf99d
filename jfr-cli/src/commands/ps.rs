//! `rjfr ps`.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;

use crate::attach::Process;
use crate::terminal::Escaped;

/// List the running programs that you can control, each with its pid and name
#[derive(Args, Debug)]
#[command(
    after_help = "A program is listed once it has called jfr::init(), unless JFR_CONTROL is off."
)]
pub(crate) struct Ps;

impl Ps {
    pub(super) fn run(self) -> Result<()> {
        for process in Process::reachable()? {
            writeln!(io::stdout(), "{} {}", process.pid, Escaped(&process.program()))?;
        }
        Ok(())
    }
}
