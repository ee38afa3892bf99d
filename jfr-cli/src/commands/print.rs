//! `rjfr print`.

use anyhow::Result;
use clap::Args;

use crate::input::Input;
use crate::render::{Format, Printer};
use crate::type_filter::TypeFilter;

/// Print a recording's events as text, JSON or XML
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Print {
    /// Print one JSON document
    #[arg(long, group = "format")]
    json: bool,

    /// Print one JSON object on each line
    #[arg(long, group = "format")]
    jsonl: bool,

    /// Print one XML document
    #[arg(long, group = "format")]
    xml: bool,

    #[command(flatten)]
    filter: TypeFilter,

    /// The number of frames to show of each stack trace
    #[arg(long, value_name = "DEPTH", default_value_t = 5)]
    stack_depth: usize,

    #[command(flatten)]
    input: Input,
}

const EXAMPLES: &str = "\
Examples:
  rjfr print --events RestCall --stack-depth 20 app.jfr
  rjfr print --categories 'GC,Java*' --begin -15m app.jfr
  rjfr print --json --events CPULoad app.jfr | jq '.recording.events[].values.machineTotal'
  rjfr print --jsonl --where 'duration > 5ms' app.jfr";

impl Print {
    pub(super) fn run(self) -> Result<()> {
        let damage = Printer::run(self.format(), self.stack_depth, |printer| {
            self.input.read(|chunk, damage| {
                let events = chunk.events_where(|event_type| self.filter.wants(event_type));
                let events = events.filter_map(|event| event.map_err(|it| damage.note(it)).ok());
                printer.batch(&chunk, events)
            })
        })?;
        damage.into_result()
    }

    fn format(&self) -> Format {
        match self {
            Self { jsonl: true, .. } => Format::JsonLines,
            Self { xml: true, .. } => Format::Xml,
            _ => Format::Json,
        }
    }
}
