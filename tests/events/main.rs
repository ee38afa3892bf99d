//! Derived events, recorded and read back.

mod commit;
mod field_types;
mod hooks;
mod metadata;
mod structs;

use jfr_format::read::Event;

/// The events of type `E` that `work` commits under these recording options.
fn recorded<E: jfr::Event>(options: &str, work: impl FnOnce()) -> Vec<Event> {
    let mut events = jfr_testing::record(options, work);
    events.retain(|event| event.name() == E::event_type().name());
    events
}

/// One field of each event, as text.
fn texts(events: &[Event], field: &str) -> Vec<String> {
    events.iter().map(|event| event.get(field).unwrap()).collect()
}
