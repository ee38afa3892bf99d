//! Collects the events of one test in memory, beside any recording.
//!
//! While a capture exists, every type is marked, so that its commits take a slow path. That path
//! asks whether the committing thread is in a capture.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use jfr_format::header::Header;
use jfr_format::varint::Packed;
use jfr_format::write::{Fields, NeedsRoom, Pools, metadata_record, put_event};

use crate::base::clock::{self, Moment};
use crate::base::{Lock, lock, os};
use crate::commit::head::Head;
use crate::commit::registry::{self, RegisteredType};
use crate::commit::scope::Context;
use crate::thread::{self, ThreadIdentity};

static CAPTURES: Lock<BTreeMap<CaptureId, Collected>> = Lock::new(BTreeMap::new());

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CaptureId(NonZeroU32);

impl CaptureId {
    /// The capture that this thread is in.
    #[inline]
    pub(crate) fn current() -> Option<Self> {
        thread::with(|state| state.capture.get()).map(Self)
    }

    #[inline]
    pub(crate) fn set_current(capture: Option<Self>) {
        thread::with(|state| state.capture.set(capture.map(|id| id.0)));
    }

    #[cold]
    pub(crate) fn is_over(self) -> bool {
        !lock::inside_recorder() && !CAPTURES.lock().contains_key(&self)
    }
}

#[derive(Default)]
struct Collected {
    events: Vec<u8>,
    pools: Pools,
}

/// Takes the events of the code that runs in its [`context`](Self::context).
#[derive(Debug)]
pub(crate) struct Collector {
    id: CaptureId,
    start: Moment,
}

impl Collector {
    /// Begins a capture that no thread is in yet.
    pub(crate) fn start() -> Self {
        static LAST: AtomicU32 = AtomicU32::new(0);
        clock::start_clock();
        let id = CaptureId(NonZeroU32::MIN.saturating_add(LAST.fetch_add(1, Relaxed)));
        CAPTURES.lock().insert(id, Collected::default());
        registry::count_captures(1);
        Self { id, start: Moment::now() }
    }

    /// The calling thread's scope, inside this capture.
    pub(crate) fn context(&self) -> Context {
        Context::current().in_capture(self.id)
    }

    /// Ends the capture. Returns a recording of one chunk, with the events in the order of their commits.
    pub(crate) fn finish(self) -> Vec<u8> {
        let Collected { events, pools } = CAPTURES.lock().remove(&self.id).unwrap_or_default();
        let metadata = metadata_record(registry::event_types().into_iter(), os::utc_offset());
        let end = Moment::now();
        let checkpoint = pools.checkpoint(end.ticks.0, 0);
        let metadata_at = (Header::LEN + events.len()) as u64;
        let checkpoint_at = metadata_at + metadata.len() as u64;
        let header = Header {
            size: checkpoint_at + checkpoint.len() as u64,
            checkpoint: checkpoint_at,
            metadata: metadata_at,
            duration_nanos: (end.epoch_nanos - self.start.epoch_nanos).max(0),
            ..self.start.empty_chunk()
        };
        [&header.to_bytes()[..], &events, &metadata, &checkpoint].concat()
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        CAPTURES.lock().remove(&self.id);
        registry::count_captures(-1);
    }
}

/// Whether any thread may be in a capture.
pub fn is_any_capture() -> bool {
    registry::is_capturing()
}

/// Whether a commit on this thread would be captured.
pub fn is_captured() -> bool {
    CaptureId::current().is_some() && !lock::inside_recorder()
}

/// Adds an event to the capture that this thread is in, if there is one.
pub(crate) fn write(entry: &RegisteredType, head: Head<'_>, fields: Fields<'_>) {
    let Some(id) = CaptureId::current().filter(|_| is_captured()) else { return };
    let mut captures = CAPTURES.lock();
    let Some(Collected { events, pools }) = captures.get_mut(&id) else { return };
    let thread = head.thread.copied().unwrap_or_else(ThreadIdentity::current);
    pools.add_thread(thread.key, thread.os_id, thread.name());
    // A capture keeps no stacks.
    let head = Head { stack: None, ..head };
    let head = head.packed(Packed::new(entry.id.0.into()), Packed::new(thread.key.0));
    let mut record = Vec::new();
    loop {
        match put_event(&mut record, head, fields) {
            Ok(len) => {
                record.truncate(len);
                break;
            }
            Err(NeedsRoom(needed)) => record.resize(needed, 0),
        }
    }
    let finished = entry.rewrite.as_ref().and_then(|rewrite| rewrite.finish(&record, pools));
    events.extend_from_slice(finished.as_deref().unwrap_or(&record));
}
