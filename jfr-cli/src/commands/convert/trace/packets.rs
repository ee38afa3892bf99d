//! Spells tracks, slices and counters as the packets of a Perfetto trace.

use std::io::{self, Write};

use foldhash::HashMap;

use super::Span;
use super::protobuf::Message;
use super::schema::{PACKET, annotation, clock, event, interned, packet, track};
use crate::commands::convert::datum::{self, Datum};

/// Past this, writer and reader forget the texts so far.
const MAX_INTERNED: usize = 16 << 20;
const TEXT_OVERHEAD: usize = 48;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TrackId(u64);

/// The packets that have not been written yet, and what later ones can refer to.
#[derive(Default)]
pub(super) struct Packets {
    pending: Message,
    tracks: u64,
    texts: Texts,
    /// The arguments of the next slice, each as a field of its event.
    arguments: Message,
}

/// Texts are written once, and then go by a number.
#[derive(Default)]
struct Texts {
    ids: HashMap<u64, HashMap<Box<str>, u64>>,
    bytes: usize,
    new: Message,
}

impl Texts {
    fn id(&mut self, table: u64, text: &str) -> u64 {
        let ids = self.ids.entry(table).or_default();
        ids.get(text).copied().unwrap_or_else(|| {
            let id = ids.len() as u64 + 1;
            ids.insert(text.into(), id);
            self.bytes += text.len() + TEXT_OVERHEAD;
            self.new.nested(table, |entry| {
                entry.number(interned::IID, id).bytes(interned::TEXT, text);
            });
            id
        })
    }
}

impl Packets {
    /// Begins the trace. Its clock is said to be the wall clock, so that Perfetto can show dates.
    pub(super) fn begin(&mut self, time: u64) {
        self.forget_texts();
        push(&mut self.pending, |out| {
            out.nested(packet::CLOCK_SNAPSHOT, |snapshot| {
                for id in [clock::BOOTTIME, clock::REALTIME] {
                    snapshot.nested(clock::CLOCKS, |each| {
                        each.number(clock::CLOCK_ID, id).number(clock::TIMESTAMP, time);
                    });
                }
            });
        });
    }

    pub(super) fn process(&mut self, pid: u64, name: &str) -> TrackId {
        self.describe(|out| {
            out.nested(track::PROCESS, |process| {
                process.number(track::PID, pid).bytes(track::PROCESS_NAME, name);
            });
        })
    }

    pub(super) fn thread(&mut self, pid: u64, tid: u64, name: &str) -> TrackId {
        self.describe(|out| {
            out.nested(track::THREAD, |thread| {
                thread.number(track::PID, pid).number(track::TID, tid);
                thread.bytes(track::THREAD_NAME, name);
            });
        })
    }

    /// Perfetto shows tracks with one parent and one name as one.
    pub(super) fn track(&mut self, parent: TrackId, name: &str) -> TrackId {
        self.describe(|out| _ = out.number(track::PARENT_UUID, parent.0).bytes(track::NAME, name))
    }

    /// A track whose children go by their first events. By name, 10 would come before 2.
    pub(super) fn group_by_time(&mut self, parent: TrackId, name: &str) -> TrackId {
        self.describe(|out| {
            out.number(track::PARENT_UUID, parent.0).bytes(track::NAME, name);
            out.number(track::CHILD_ORDERING, track::CHRONOLOGICAL);
        })
    }

    pub(super) fn counter(&mut self, parent: TrackId, name: &str, unit: Option<&str>) -> TrackId {
        self.describe(|out| {
            out.number(track::PARENT_UUID, parent.0).bytes(track::NAME, name);
            out.nested(track::COUNTER, |counter| {
                if let Some(unit) = unit {
                    counter.bytes(track::UNIT_NAME, unit);
                }
            });
        })
    }

    pub(super) fn sample(&mut self, track: TrackId, time: u64, value: f64) {
        self.event(track, time, event::TYPE_COUNTER, |out| {
            out.double(event::DOUBLE_COUNTER_VALUE, value);
        });
    }

    /// Adds an argument to the next slice.
    pub(super) fn argument(&mut self, name: &str, datum: Datum<'_>) {
        let Self { texts, arguments, .. } = self;
        if matches!(datum, Datum::Absent) {
            return;
        }
        arguments.nested(event::DEBUG_ANNOTATIONS, |out| {
            out.number(annotation::NAME_IID, texts.id(interned::DEBUG_ANNOTATION_NAMES, name));
            let mut text = |text: &str| {
                let id = texts.id(interned::DEBUG_ANNOTATION_STRING_VALUES, text);
                (annotation::STRING_VALUE_IID, id)
            };
            let (field, value) = match datum {
                Datum::Absent => return,
                Datum::Real(real) => {
                    out.double(annotation::DOUBLE_VALUE, real);
                    return;
                }
                Datum::Flag(flag) => (annotation::BOOL_VALUE, flag.into()),
                Datum::Address(address) => (annotation::POINTER_VALUE, address),
                // Perfetto holds every integer as signed, and would show a larger one as negative.
                Datum::Whole(whole) | Datum::Span(whole) => match i64::try_from(whole) {
                    Ok(whole) => (annotation::INT_VALUE, whole.cast_unsigned()),
                    Err(_) => text(&whole.to_string()),
                },
                Datum::Moment(nanos) => text(&(datum::date_and_time(nanos) + " UTC")),
                Datum::Text(value) => text(&value),
            };
            out.number(field, value);
        });
    }

    /// A slice, or an instant if it takes no time.
    pub(super) fn slice(&mut self, track: TrackId, span: Span, name: &str) {
        let name = self.texts.id(interned::EVENT_NAMES, name);
        let mut arguments = std::mem::take(&mut self.arguments);
        let kind = if span.is_instant() { event::TYPE_INSTANT } else { event::TYPE_SLICE_BEGIN };
        self.event(track, span.start, kind, |out| {
            out.number(event::NAME_IID, name).append(&arguments);
        });
        arguments.clear();
        self.arguments = arguments;
        if !span.is_instant() {
            self.event(track, span.end, event::TYPE_SLICE_END, |_| {});
        }
        if self.texts.bytes > MAX_INTERNED {
            self.forget_texts();
        }
    }

    pub(super) fn write_to(&mut self, output: &mut dyn Write) -> io::Result<()> {
        output.write_all(self.pending.as_ref())?;
        self.pending.clear();
        Ok(())
    }

    fn event(&mut self, track: TrackId, time: u64, kind: u64, fill: impl FnOnce(&mut Message)) {
        push(&mut self.pending, |out| {
            out.number(packet::TIMESTAMP, time);
            out.number(packet::SEQUENCE_FLAGS, packet::SEQ_NEEDS_INCREMENTAL_STATE);
            if !self.texts.new.as_ref().is_empty() {
                out.bytes(packet::INTERNED_DATA, &self.texts.new);
                self.texts.new.clear();
            }
            out.nested(packet::TRACK_EVENT, |out| {
                fill(out.number(event::TYPE, kind).number(event::TRACK_UUID, track.0));
            });
        });
    }

    fn describe(&mut self, fill: impl FnOnce(&mut Message)) -> TrackId {
        self.tracks += 1;
        push(&mut self.pending, |out| {
            out.nested(packet::TRACK_DESCRIPTOR, |out| fill(out.number(track::UUID, self.tracks)));
        });
        TrackId(self.tracks)
    }

    fn forget_texts(&mut self) {
        self.texts = Texts::default();
        push(&mut self.pending, |out| {
            out.number(packet::SEQUENCE_FLAGS, packet::SEQ_INCREMENTAL_STATE_CLEARED);
        });
    }
}

fn push(trace: &mut Message, fill: impl FnOnce(&mut Message)) {
    trace.nested(PACKET, |out| fill(out.number(packet::TRUSTED_PACKET_SEQUENCE_ID, 1)));
}
