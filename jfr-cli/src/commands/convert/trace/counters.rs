//! The numbers of periodic events, as counters.

use foldhash::HashMap;
use jfr_format::read::{Event, Unit};

use super::packets::{Packets, TrackId};
use crate::model::{self, Datum, Fields};
use crate::terminal;

const MAX_COUNTERS: usize = 2_000;

/// The characters of a text that go into a counter's name.
const MAX_LABEL: usize = 200;

#[derive(Default)]
pub(super) struct Counters {
    process: TrackId,
    group: Option<TrackId>,
    types: HashMap<String, TrackId>,
    series: HashMap<(TrackId, String), TrackId>,
    has_too_many: bool,
}

impl Counters {
    pub(super) fn new(process: TrackId) -> Self {
        Self { process, ..Self::default() }
    }

    pub(super) fn add(&mut self, event: &Event, time: u64, packets: &mut Packets) {
        // What comes only at one end of a chunk is configuration, such as a JVM's flags.
        let period = event.event_type().default_setting("period");
        if matches!(period, None | Some("beginChunk" | "endChunk")) {
            return;
        }
        // One period may bring an event for each thread, pool or site, and each is a series.
        let mut labels = Vec::<String>::new();
        let mut numbers = Vec::new();
        for cell in event.as_struct().cells().filter(|cell| super::is_argument(cell.column())) {
            match (cell.column().name(), cell.datum()) {
                ("scopeId", _) => {}
                (_, Datum::Whole(whole) | Datum::Span(whole)) => {
                    numbers.push((cell.column(), whole as f64))
                }
                (_, Datum::Real(real)) if real.exact().is_finite() => {
                    numbers.push((cell.column(), real.decimal()))
                }
                (_, Datum::Text(text)) => labels.push(text.chars().take(MAX_LABEL).collect()),
                _ => {}
            }
        }
        let thread = event.thread().and_then(|thread| thread.name());
        let is_recorders = |name: &str| name.starts_with("jfr-") || name.starts_with("JFR ");
        labels.extend(thread.filter(|name| !is_recorders(name)).map(String::from));

        for (column, value) in numbers {
            let group = *self.group.get_or_insert_with(|| packets.track(self.process, "Counters"));
            let parent = *(self.types.entry(event.name().to_owned()))
                .or_insert_with(|| packets.track(group, event.name()));
            let key = match labels.join(", ").as_str() {
                "" => (parent, column.name().to_string()),
                labels => (parent, format!("{} ({labels})", column.name())),
            };
            if self.series.len() == MAX_COUNTERS && !self.series.contains_key(&key) {
                self.has_too_many = true;
                continue;
            }
            let unit = column.unit().and_then(|unit| match unit {
                Unit::Timespan(_) => Some("ns"),
                _ => model::unit_name(unit),
            });
            let track = (self.series.entry(key))
                .or_insert_with_key(|(_, name)| packets.counter(parent, name, unit));
            packets.sample(*track, time, value);
        }
    }

    pub(super) fn warn(&self) {
        if self.has_too_many {
            terminal::warn(&format!(
                "only {MAX_COUNTERS} counters are drawn, and the numbers of others are arguments \
                 only: choose fewer with --events"
            ));
        }
    }
}
