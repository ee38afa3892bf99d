//! The command that switches the flow profiler, and takes snapshots.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use jfr_annotations::quantity::{parse_flag, parse_timespan};
use jfr_annotations::{Flows, Invalid};

use super::command::{OptionPairs, allow_only, value_of};
use super::{Caller, Failure, FailureKind, Outcome};
use crate::flow::profiler::{self, monitor};
use crate::flow::{Capture, Snapshot};

/// A capture holds a worker to its end, even if its caller has gone.
const LONGEST_CAPTURE: Duration = Duration::from_secs(60);
/// Less than the number of workers of either transport, so that other commands still get one.
const MAX_CAPTURES: usize = 2;

static CAPTURES: AtomicUsize = AtomicUsize::new(0);

/// The options of `JFR.flows`. Without any, it asks for the latest snapshot.
#[derive(Debug)]
pub(crate) struct FlowsCommand {
    monitor: Option<Flows>,
    stacks: Option<bool>,
    duration: Option<Duration>,
    caller: Caller,
}

impl FlowsCommand {
    pub(super) fn new(pairs: &OptionPairs<'_>, caller: Caller) -> Result<Self, Invalid> {
        allow_only(&["monitor", "stacks", "duration"], pairs)?;
        Ok(Self {
            monitor: parsed("monitor", pairs, str::parse)?,
            stacks: parsed("stacks", pairs, parse_flag)?,
            duration: parsed("duration", pairs, parse_duration)?,
            caller,
        })
    }

    pub(super) fn run(self) -> Result<Outcome, Failure> {
        // The permit is taken first, so that a refused command changes nothing.
        let permit = match self.duration {
            Some(_) => Some(CapturePermit::acquire()?),
            None => None,
        };
        if let Some(stacks) = self.stacks {
            profiler::use_stacks(stacks);
        }
        let last = match self.monitor {
            Some(mode) => monitor::switch(mode),
            None => None,
        };
        if let Some((permit, duration)) = permit.zip(self.duration) {
            return Ok(Outcome::Snapshot(permit.capture(duration)));
        }
        if self.monitor.is_some() || self.stacks.is_some() {
            return Ok(Outcome::Switched {
                monitoring: monitor::mode(),
                stacks: profiler::uses_stacks(),
                last,
            });
        }
        monitor::latest().map(Outcome::Snapshot).ok_or_else(|| monitoring_is_off(self.caller))
    }
}

fn parsed<T>(
    key: &str,
    pairs: &OptionPairs<'_>,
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

fn monitoring_is_off(caller: Caller) -> Failure {
    let advice = match caller {
        Caller::Socket => "Use monitor=10s or monitor=on to switch it on",
        Caller::Http => "POST monitor=10s or monitor=on to /flows to switch it on",
    };
    let message = format!("Flow monitoring is off. {advice}, or duration=5s for one snapshot");
    Failure::new(FailureKind::NoData, message)
}

/// The right to run one capture. It counts in [`CAPTURES`] until it is dropped.
struct CapturePermit(());

impl CapturePermit {
    fn acquire() -> Result<Self, Failure> {
        let others = CAPTURES.fetch_add(1, SeqCst);
        // Dropping the permit undoes the increment, also when it is refused.
        let permit = Self(());
        if others < MAX_CAPTURES {
            return Ok(permit);
        }
        let message = format!("{MAX_CAPTURES} captures of flows are running: try again later");
        Err(Failure::new(FailureKind::Refused, message))
    }

    fn capture(self, duration: Duration) -> Snapshot {
        let capture = Capture::start();
        thread::sleep(duration);
        capture.finish()
    }
}

impl Drop for CapturePermit {
    fn drop(&mut self) {
        CAPTURES.fetch_sub(1, SeqCst);
    }
}
