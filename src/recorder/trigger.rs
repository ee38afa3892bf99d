//! Dumps that the program asks for when it finds itself in trouble.

use crate::Event;

/// The program has met a critical condition, and asked for a dump.
#[derive(Event)]
#[name("rust.Trigger")]
#[label("Trigger")]
#[category("Flight Recorder")]
// A storm of triggers must not push out the events that led up to it.
#[throttle("100/s")]
struct Trigger<'a> {
    #[label("Reason")]
    reason: &'a str,
}

/// Has recordings written in the background, as at a panic, and records `reason` in them as a
/// `rust.Trigger` event. It returns at once: if the event finds no room it is counted as lost, even
/// under `overflow=block`.
///
/// Those are the running recordings that have
/// [`dump_on_panic`](crate::RecordingBuilder::dump_on_panic), or all if none has. Dumps are paced,
/// hold only what is new, and stay within twice the recording's `max_size`, so this may be called in
/// a storm.
///
/// ```
/// # let queue = [0; 3];
/// if queue.len() > 10_000 {
///     jfr::trigger("the queue is backing up");
/// }
/// ```
pub fn trigger(reason: impl AsRef<str>) {
    let event = Trigger { reason: reason.as_ref() };
    jfr_core::trigger(|| event.commit());
}
