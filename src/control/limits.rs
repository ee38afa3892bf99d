//! What keeps a mistake from outside, such as a start in a loop, from exhausting the program.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use jfr_annotations::RecordingOptions;
use jfr_core::Recording;

use super::{Failure, FailureKind};

/// With this many open, whoever started them, no more can be started from outside.
const MAX_RECORDINGS: usize = 64;

/// Not a lock, since a start may wait for a disk, and must not hold up the others.
static STARTING: AtomicUsize = AtomicUsize::new(0);

/// Room for one more recording, to be held until it has started.
pub(super) struct Place(());

impl Place {
    pub(super) fn take() -> Result<Self, Failure> {
        let (others, place) = (STARTING.fetch_add(1, SeqCst), Self(()));
        if others + Recording::all().len() < MAX_RECORDINGS {
            return Ok(place);
        }
        let message = format!(
            "the limit of {MAX_RECORDINGS} recordings is reached: stop one, or over HTTP delete one"
        );
        Err(Failure::new(FailureKind::Refused, message))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        STARTING.fetch_sub(1, SeqCst);
    }
}

/// In a JVM, a recording in memory is bounded whatever its `maxsize`, so scripts may well say 0.
pub(super) fn refuse_boundless_memory(
    options: &RecordingOptions,
    is_on_disk: bool,
) -> Result<(), Failure> {
    if is_on_disk || options.max_size != Some(0) {
        return Ok(());
    }
    let message = "`maxsize=0` with `disk=false` is refused from outside the process, since it can use up the program's memory";
    Err(Failure::new(FailureKind::Refused, message))
}
