//! The command that switches the flow profiler, and takes snapshots.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use jfr_annotations::quantity::{parse_flag, parse_timespan};
use jfr_annotations::{Flows, Invalid};

use super::command::{Pairs, allow_only, value_of};
use super::{Caller, Failure, FailureKind, Outcome};
use crate::flow::profiler::{self, monitor};
use crate::flow::{Capture, Snapshot};

/// A capture holds a worker to its end, even if its caller has gone.
const LONGEST_CAPTURE: Duration = Duration::from_secs(60);
/// Fewer than either way in has workers, so that other commands still get one.
const MOST_CAPTURES: usize = 2;

static CAPTURES: AtomicUsize = AtomicUsize::new(0);

/// What to switch, and then how long to capture. With none of these it asks for the latest snapshot.
#[derive(Debug)]
pub(crate) struct FlowsCommand {
    monitor: Option<Flows>,
    stacks: Option<bool>,
    duration: Option<Duration>,
    caller: Caller,
}

impl FlowsCommand {
    pub(super) fn new(pairs: &Pairs<'_>, caller: Caller) -> Result<Self, Invalid> {
        allow_only(&["monitor", "stacks", "duration"], pairs)?;
        Ok(Self {
            monitor: parsed("monitor", pairs, str::parse)?,
            stacks: parsed("stacks", pairs, parse_flag)?,
            duration: parsed("duration", pairs, parse_duration)?,
            caller,
        })
    }

    pub(super) fn run(self) -> Result<Outcome, Failure> {
        // First, so that a refusal switches nothing.
        let place = self.duration.map(|_| Place::take()).transpose()?;
        self.stacks.into_iter().for_each(profiler::use_stacks);
        let last = self.monitor.and_then(monitor::switch);
        Ok(match place.zip(self.duration) {
            Some((place, duration)) => Outcome::Snapshot(place.capture(duration)),
            None if self.monitor.is_some() || self.stacks.is_some() => Outcome::Switched {
                monitoring: monitor::mode(),
                stacks: profiler::uses_stacks(),
                last,
            },
            None => Outcome::Snapshot(monitor::latest().ok_or_else(|| is_off(self.caller))?),
        })
    }
}

fn parsed<T>(
    key: &str,
    pairs: &Pairs<'_>,
    parse: fn(&str) -> Result<T, Invalid>,
) -> Result<Option<T>, Invalid> {
    value_of(key, pairs).map(parse).transpose().map_err(|error| error.within(key))
}

fn parse_duration(text: &str) -> Result<Duration, Invalid> {
    let advice = "a capture takes more than 0 and at most 60 s; for longer, use `monitor`";
    Some(parse_timespan(text)?)
        .filter(|span| !span.is_zero() && *span <= LONGEST_CAPTURE)
        .ok_or_else(|| Invalid::value(text, "duration", advice))
}

fn is_off(caller: Caller) -> Failure {
    let advice = match caller {
        Caller::Socket => "Use monitor=10s or monitor=on to switch it on",
        Caller::Http => "POST monitor=10s or monitor=on to /flows to switch it on",
    };
    let message = format!("Flow monitoring is off. {advice}, or duration=5s for one snapshot");
    Failure::new(FailureKind::NoData, message)
}

/// Room for one capture.
struct Place(());

impl Place {
    fn take() -> Result<Self, Failure> {
        let (others, place) = (CAPTURES.fetch_add(1, SeqCst), Self(()));
        if others < MOST_CAPTURES {
            return Ok(place);
        }
        let message = format!("{MOST_CAPTURES} captures of flows are running: try again later");
        Err(Failure::new(FailureKind::Refused, message))
    }

    fn capture(self, duration: Duration) -> Snapshot {
        let capture = Capture::start();
        thread::sleep(duration);
        capture.finish()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        CAPTURES.fetch_sub(1, SeqCst);
    }
}
