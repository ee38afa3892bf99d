//! Reads all that an input holds, in every way that the reader offers.
//!
//! Put a few small recordings in `corpus/read`, and run this in `jfr-format`:
//!
//! ```text
//! cargo fuzz run -s none read -- -max_len=65536 -rss_limit_mb=1024 -timeout=20
//! ```

#![no_main]

use std::fmt::{Debug, Write};
use std::hint::black_box;
use std::time::{Duration, SystemTime};

use jfr_format::read::{Chunk, Event, Reader, Struct, Value};

const MAX_CHUNK_SIZE: u64 = 1 << 20;
const MAX_DEPTH: u32 = 6;

/// How many more values and frames to look at. Constants can refer to each other many times over,
/// and whoever follows them has to set a limit.
struct Budget(u32);

impl Budget {
    fn spend(&mut self) -> bool {
        self.0 = self.0.saturating_sub(1);
        self.0 > 0
    }
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "it is only filled")]
struct Typed<'a> {
    start_time: Option<SystemTime>,
    duration: Option<Duration>,
    event_thread: Option<Box<Typed<'a>>>,
    java_name: Option<&'a str>,
    os_thread_id: Option<u32>,
    state: Option<State>,
}

#[derive(serde::Deserialize)]
enum State {
    #[serde(other)]
    Any,
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reader = || Reader::from_bytes(bytes).max_chunk_size(MAX_CHUNK_SIZE);
    let mut budget = Budget(20_000);
    let mut count = 0;
    for chunk in reader().chunks().flatten() {
        describe(&chunk);
        for event in chunk.events().flatten() {
            count += 1;
            // Each of these may go on up to the limit of `deserialize`.
            if count % 16 == 1 && count < 100 {
                black_box(event.deserialize::<serde_json::Value>().map_err(show).is_ok());
            }
            if budget.spend() {
                inspect(&event, &mut budget);
            }
        }
    }
    let items: Vec<_> = reader().map(|item| item.map(drop).map_err(show).is_ok()).collect();
    assert_eq!(items.iter().take_while(|&&is_event| is_event).count(), count);
    assert!(items.len() <= count + 1, "only the last item may be an error");
    assert_eq!(reader().in_time_order().count(), items.len());
});

fn show(value: impl Debug) {
    let mut text = String::new();
    write!(text, "{value:?}").unwrap();
    black_box(text);
}

fn describe(chunk: &Chunk) {
    show((chunk, chunk.start_time(), chunk.duration(), chunk.version(), chunk.is_finished()));
    for event_type in chunk.event_types().take(50) {
        show(event_type);
        black_box((event_type.to_string(), chunk.event_type(event_type.name())));
    }
}

fn inspect(event: &Event, budget: &mut Budget) {
    show((event, event.start_time(), event.duration(), event.end_time(), event.thread()));
    black_box(event.event_type());
    if let Some(trace) = event.stack_trace() {
        black_box(trace.is_truncated());
        trace.frames().take_while(|_| budget.spend()).for_each(show);
    }
    for (name, _) in event.fields().take_while(|_| budget.spend()) {
        show((event.get::<u64>(name), event.get::<Option<i128>>(name), event.get::<f32>(name)));
        show((event.get::<char>(name), event.get::<Duration>(name)));
        show(event.get::<SystemTime>(name));
    }
    show(event.get::<Option<String>>("eventThread.group.name"));
    descend(event.as_struct(), 0, budget);
    black_box(event.deserialize::<Typed<'_>>().map_err(show).is_ok());
}

fn descend(fields: Struct<'_>, depth: u32, budget: &mut Budget) {
    _ = fields.fields().all(|(_, value)| visit(value, depth + 1, budget));
}

/// Says whether to go on.
fn visit(value: Value<'_>, depth: u32, budget: &mut Budget) -> bool {
    match value {
        Value::Struct(fields) if depth < MAX_DEPTH => descend(fields, depth, budget),
        Value::Array(array) if depth < MAX_DEPTH => {
            _ = array.iter().all(|value| visit(value, depth + 1, budget));
        }
        other => show(other),
    }
    budget.spend()
}
