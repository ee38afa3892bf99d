//! Limits that keep an operator's mistake, such as a start in a loop, from exhausting the program.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use jfr_annotations::RecordingOptions;
use jfr_core::Recording;

use super::{Failure, FailureKind};

/// Commands from outside cannot start a recording while this many are open, whoever started them.
const MAX_RECORDINGS: usize = 64;

/// How many starts are in progress. It is a counter and not a lock, since a start may wait for a
/// disk and must not hold up the others.
static STARTING: AtomicUsize = AtomicUsize::new(0);

/// The right to start one recording. It counts in [`STARTING`] until it is dropped.
pub(super) struct StartPermit(());

impl StartPermit {
    pub(super) fn acquire() -> Result<Self, Failure> {
        let others = STARTING.fetch_add(1, SeqCst);
        // Dropping the permit undoes the increment, also when it is refused.
        let permit = Self(());
        if others + Recording::all().len() < MAX_RECORDINGS {
            return Ok(permit);
        }
        let message = format!(
            "the limit of {MAX_RECORDINGS} recordings is reached: stop one, or over HTTP delete one"
        );
        Err(Failure::new(FailureKind::Refused, message))
    }
}

impl Drop for StartPermit {
    fn drop(&mut self) {
        STARTING.fetch_sub(1, SeqCst);
    }
}

/// Refuses a recording in memory without a size limit. A script for the JDK may well ask for one,
/// since a JVM bounds such a recording whatever its `maxsize`.
pub(super) fn refuse_unbounded_memory(
    options: &RecordingOptions,
    is_on_disk: bool,
) -> Result<(), Failure> {
    if is_on_disk || options.max_size != Some(0) {
        return Ok(());
    }
    let message = "`maxsize=0` with `disk=false` is refused from outside the process, since it can use up the program's memory";
    Err(Failure::new(FailureKind::Refused, message))
}
