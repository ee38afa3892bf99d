//! Counts the events that were committed and will not be written.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use jfr_format::buffer::split_event;
use jfr_format::leftovers::layout::{IS_BEING_REPORTED, Word};

use crate::memory::Shared;

/// The estimated size of the lost events that are not yet reported.
static BYTES: AtomicU64 = AtomicU64::new(0);
/// The lost events that are not yet in `TOTAL`. An event whose report was lost is not counted again.
static FRESH: AtomicU64 = AtomicU64::new(0);
/// The result of [`events_lost`].
static TOTAL: AtomicU64 = AtomicU64::new(0);

/// Stands for the size of an event that was lost before it could be measured.
const USUAL_SIZE: u64 = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Loss {
    /// The exact number of lost events.
    pub(crate) events: u64,
    /// An estimate of their size.
    pub(crate) bytes: u64,
    /// How many of the events were counted before, in a report that was itself lost.
    pub(crate) repeated: u64,
}

impl std::ops::AddAssign for Loss {
    fn add_assign(&mut self, other: Self) {
        self.events += other.events;
        self.bytes += other.bytes;
        self.repeated += other.repeated;
    }
}

/// The number of lost events that are not yet reported. It is in the shared file, so that a recovery
/// after a crash can report them.
fn events() -> &'static AtomicU64 {
    static BEFORE_ANY_RECORDING: AtomicU64 = AtomicU64::new(0);
    Shared::get().map_or(&BEFORE_ANY_RECORDING, |shared| shared.word(Word::LostEvents))
}

pub(crate) fn count(loss: Loss) {
    BYTES.fetch_add(loss.bytes, Relaxed);
    events().fetch_add(loss.events, Relaxed);
    FRESH.fetch_add(loss.events - loss.repeated, Relaxed);
}

#[cold]
pub(crate) fn count_one() {
    count(Loss { events: 1, bytes: USUAL_SIZE, repeated: 0 });
}

/// Counts every event in `records`.
pub(crate) fn count_records(mut records: &[u8]) {
    let bytes = records.len() as u64;
    let events = std::iter::from_fn(|| records.split_off(..split_event(records)?.0)).count() as u64;
    count(Loss { events, bytes, repeated: 0 });
}

/// Has `write` report what has been lost since the last report, at `offset` in the open chunk. If it
/// fails, it must [`count`] the loss again.
///
/// The count stands until the report is written. After a kill in between, a recovery leaves out the
/// report and takes the count.
pub(crate) fn report<T>(offset: u64, write: impl FnOnce(Loss) -> T) -> Option<T> {
    let unreported = events();
    if unreported.load(Relaxed) == 0 {
        return None;
    }
    if let Some(shared) = Shared::get() {
        shared.word(Word::LossReportAt).store(offset, SeqCst);
    }
    let events = unreported.fetch_or(IS_BEING_REPORTED, SeqCst);
    let written = write(Loss { events, bytes: BYTES.swap(0, Relaxed), repeated: 0 });
    unreported.fetch_sub(events | IS_BEING_REPORTED, SeqCst);
    Some(written)
}

/// Adds to the total what has been lost while a recording ran, whether or not it can be reported.
pub(crate) fn settle() {
    TOTAL.fetch_add(FRESH.swap(0, Relaxed), Relaxed);
}

/// Forgets what has been lost while no recording ran.
pub(crate) fn forget() {
    events().store(0, Relaxed);
    BYTES.store(0, Relaxed);
    FRESH.store(0, Relaxed);
}

/// Resets the total in a child of `fork`, which has lost nothing yet.
pub(crate) fn forget_total() {
    TOTAL.store(0, Relaxed);
}

/// Whether there is any loss to [`report`].
pub(crate) fn is_unreported() -> bool {
    events().load(Relaxed) > 0
}

/// How many events recordings have lost in the life of the process, up to the last flush.
pub fn events_lost() -> u64 {
    TOTAL.load(Relaxed)
}
