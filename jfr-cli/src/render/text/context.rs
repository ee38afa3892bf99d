//! Follows which events with contextual fields are under way on each thread.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::SystemTime;

use jfr_format::read::{Event, Thread};

use super::TextWriter;

/// A thread's ids in its runtime and in the operating system. Either may be missing.
type ThreadId = (Option<u64>, Option<u64>);

/// Puts outer contexts first: the start, the end, and a number that tells equal spans apart.
type ContextOrder = (SystemTime, Reverse<SystemTime>, u64);

/// The `Context:` lines of events that have not ended yet.
#[derive(Debug, Default)]
pub(super) struct Contexts {
    added: u64,
    waiting: BTreeMap<ContextOrder, (ThreadId, Vec<u8>)>,
    begun: BTreeMap<ThreadId, BTreeMap<ContextOrder, Vec<u8>>>,
    /// One for each that has begun, with the earliest end on top.
    ends: BinaryHeap<(Reverse<SystemTime>, ThreadId, ContextOrder)>,
}

impl Contexts {
    pub(super) fn add(&mut self, event: &Event, lines: Vec<u8>) {
        if let Some(thread) = thread_of(event) {
            let span = (event.start_time(), Reverse(event.end_time()), self.added);
            self.added += 1;
            self.waiting.insert(span, (thread, lines));
        }
    }

    /// The lines for this event, which ends no sooner than the last one did.
    pub(super) fn around(&mut self, event: &Event) -> impl Iterator<Item = &[u8]> {
        let mut around = None;
        if !(self.waiting.is_empty() && self.begun.is_empty()) {
            self.advance_to(event.end_time());
            if !TextWriter::gives_context(event.event_type()) {
                around = thread_of(event).and_then(|thread| self.begun.get(&thread));
            }
        }
        around.into_iter().flat_map(|spans| spans.values().map(Vec::as_slice))
    }

    fn advance_to(&mut self, now: SystemTime) {
        while let Some(next) = self.waiting.first_entry().filter(|next| next.key().0 <= now) {
            let (span @ (_, end, _), (thread, lines)) = next.remove_entry();
            self.begun.entry(thread).or_default().insert(span, lines);
            self.ends.push((end, thread, span));
        }
        while let Some(&(_, thread, span)) = self.ends.peek().filter(|(end, ..)| end.0 < now) {
            self.ends.pop();
            let spans = self.begun.entry(thread).or_default();
            spans.remove(&span);
            if spans.is_empty() {
                self.begun.remove(&thread);
            }
        }
    }
}

fn thread_of(event: &Event) -> Option<ThreadId> {
    let id = |thread: Thread<'_>| (thread.id(), thread.os_id().filter(|_| thread.id().is_none()));
    event.thread().map(id)
}
