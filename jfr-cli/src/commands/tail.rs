//! `rjfr tail`.

use std::fmt::Display;
use std::path::PathBuf;

use anstyle::AnsiColor;
use anyhow::{Result, ensure};
use clap::Args;
use jfr_format::read::Follower;

use crate::event_filter::EventFilter;
use crate::render::{Format, Printer};
use crate::terminal::Escaped;

/// Print the events of a running program as it flushes them, until it shuts down
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Tail {
    /// Print one JSON object on each line
    #[arg(long, conflicts_with = "exact")]
    jsonl: bool,

    /// Print text with numbers and times at full precision
    #[arg(long)]
    exact: bool,

    /// Begin with the oldest event in the repository, not with the next flush
    #[arg(long)]
    from_start: bool,

    #[command(flatten)]
    filter: EventFilter,

    /// The number of frames to show of each stack trace
    #[arg(long, value_name = "DEPTH", default_value_t = 5)]
    stack_depth: usize,

    /// The repository of a Rust program or a JVM, or a folder of such, of which the newest is taken
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

const EXAMPLES: &str = "\
Examples:
  rjfr tail /var/tmp/shop
  rjfr tail --events RestCall --where 'duration > 100ms' /var/tmp/shop
  rjfr tail --from-start --begin -5m --jsonl /var/tmp/shop | jq .values.path";

impl Tail {
    pub(super) fn run(mut self) -> Result<()> {
        self.filter.prepare_live();
        let mut follower = Follower::open(&self.folder)?;
        if self.from_start {
            follower = follower.from_start();
        }
        let format =
            if self.jsonl { Format::JsonLines } else { Format::Text { exact: self.exact } };
        let (mut is_complete, mut has_doubted) = (true, false);
        let mut lost = |error| {
            is_complete = false;
            warn(&error);
        };
        Printer::run(format, self.stack_depth, |printer| {
            while let Some(part) = follower.next_part() {
                match part {
                    Ok((chunk, new)) => printer.batch(&chunk, new, &self.filter, &mut lost)?,
                    Err(error) => lost(error),
                }
                // A type that is declared later may yet have the field, but the end is far off.
                if !has_doubted && let Err(error) = self.filter.check() {
                    has_doubted = true;
                    warn(&format_args!("so far, {error:#}"));
                }
            }
            Ok(())
        })?;
        ensure!(is_complete, "some events could not be read");
        self.filter.check()
    }
}

fn warn(message: &dyn Display) {
    let style = AnsiColor::Yellow.on_default().bold();
    anstream::eprintln!("{style}warning:{style:#} {}", Escaped(&message.to_string()));
}
