//! The order in which a chunk's events are shown: by their end, and else as in the file.

use std::ptr;

use jfr_format::read::raw::Class;
use jfr_format::read::{Event, Struct};

/// Collects events of one chunk, and gives them back in order.
#[derive(Default)]
pub(crate) struct ByEnd {
    /// With the tick at which each ended.
    events: Vec<(i64, Event)>,
    /// The latest event's class, which the next one often shares.
    latest: Option<(*const Class, TimeFields)>,
}

/// The positions of `startTime` and `duration`.
#[derive(Clone, Copy)]
struct TimeFields([Option<usize>; 2]);

impl ByEnd {
    pub(crate) fn push(&mut self, event: Event) {
        let fields = event.as_struct();
        let class = fields.class();
        let times = match self.latest {
            Some((latest, times)) if ptr::eq(latest, class) => times,
            _ => TimeFields([class.position("startTime"), class.position("duration")]),
        };
        self.latest = Some((class, times));
        self.events.push((times.end(fields), event));
    }

    /// Leaves it empty, with its memory for the next chunk.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Event> {
        self.latest = None;
        self.events.sort_by_key(|&(end, _)| end);
        self.events.drain(..).map(|(_, event)| event)
    }
}

impl TimeFields {
    fn end(self, fields: Struct<'_>) -> i64 {
        let ticks = |index: Option<usize>| fields.slots().nth(index?)?.integer();
        let [start, duration] = self.0.map(|index| ticks(index).unwrap_or(0) as i64);
        start.wrapping_add(duration)
    }
}
