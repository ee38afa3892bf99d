//! Turns tracks, slices and counters into the packets of a Perfetto trace.

use std::io::{self, Write};
use std::mem;

use foldhash::HashMap;
use prost::Message;

use super::SliceTime;
use super::schema::{
    AnnotationValue, Clock, ClockSnapshot, CounterDescriptor, DebugAnnotation, InternedData,
    InternedString, PACKET_KEY, PacketData, ProcessDescriptor, ThreadDescriptor, TracePacket,
    TrackDescriptor, TrackEvent,
};
use crate::model::{Datum, date_and_time};

/// Once the interned strings take this many bytes, the writer and Perfetto both forget them.
const MAX_INTERNED: usize = 16 << 20;

/// The bytes that an interned string takes beside its text.
const STRING_OVERHEAD: usize = 48;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TrackId(u64);

/// The packets that have not been written yet, and what later ones can refer to.
#[derive(Default)]
pub(super) struct Packets {
    pending: Vec<TracePacket>,
    /// The encoded packets. It is kept only for its memory.
    buffer: Vec<u8>,
    track_count: u64,
    event_names: Interner,
    argument_names: Interner,
    argument_values: Interner,
    /// The arguments of the next slice.
    arguments: Vec<DebugAnnotation>,
}

/// Gives each string a number. The trace holds the string once, and after that only its number.
#[derive(Default)]
struct Interner {
    ids: HashMap<Box<str>, u64>,
    bytes: usize,
    /// The strings that no packet holds yet.
    unwritten: Vec<InternedString>,
}

impl Interner {
    fn id(&mut self, text: &str) -> u64 {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let iid = self.ids.len() as u64 + 1;
        self.ids.insert(text.into(), iid);
        self.bytes += text.len() + STRING_OVERHEAD;
        self.unwritten.push(InternedString { iid, str: text.to_owned() });
        iid
    }
}

impl Packets {
    /// Begins the trace. Its clock is said to be the wall clock, so that Perfetto can show dates.
    pub(super) fn begin(&mut self, timestamp: u64) {
        self.forget_strings();
        let clocks =
            [Clock::BOOTTIME, Clock::REALTIME].map(|clock_id| Clock { clock_id, timestamp });
        self.push(Some(PacketData::ClockSnapshot(ClockSnapshot { clocks: clocks.into() })));
    }

    pub(super) fn process(&mut self, pid: u64, name: &str) -> TrackId {
        let process = Some(ProcessDescriptor { pid, process_name: name.to_owned() });
        self.add_track(TrackDescriptor { process, ..TrackDescriptor::default() })
    }

    pub(super) fn thread(&mut self, pid: u64, tid: u64, name: &str) -> TrackId {
        let thread = Some(ThreadDescriptor { pid, tid, thread_name: name.to_owned() });
        self.add_track(TrackDescriptor { thread, ..TrackDescriptor::default() })
    }

    /// Perfetto shows tracks with one parent and one name as one.
    pub(super) fn track(&mut self, parent: TrackId, name: &str) -> TrackId {
        self.add_track(child_track(parent, name))
    }

    /// A track whose children are sorted by their first events. By name, 10 would come before 2.
    pub(super) fn group_by_time(&mut self, parent: TrackId, name: &str) -> TrackId {
        let child_ordering = Some(TrackDescriptor::CHRONOLOGICAL);
        self.add_track(TrackDescriptor { child_ordering, ..child_track(parent, name) })
    }

    pub(super) fn counter(&mut self, parent: TrackId, name: &str, unit: Option<&str>) -> TrackId {
        let counter = Some(CounterDescriptor { unit_name: unit.map(str::to_owned) });
        self.add_track(TrackDescriptor { counter, ..child_track(parent, name) })
    }

    /// Adds a value to a counter's track.
    pub(super) fn sample(&mut self, track: TrackId, time: u64, value: f64) {
        let event = track_event(track, TrackEvent::TYPE_COUNTER);
        self.add_event(time, TrackEvent { double_counter_value: Some(value), ..event });
    }

    /// Adds an argument to the next slice.
    pub(super) fn argument(&mut self, name: &str, datum: Datum<'_>) {
        let mut string = |text: &str| AnnotationValue::StringIid(self.argument_values.id(text));
        let value = match datum {
            Datum::Absent => return,
            Datum::Flag(flag) => AnnotationValue::Bool(flag),
            Datum::Real(real) => AnnotationValue::Double(real.decimal()),
            Datum::Forever => AnnotationValue::Double(f64::INFINITY),
            Datum::Address(address) => AnnotationValue::Pointer(address as u64),
            // Perfetto holds every integer as signed, and would show a larger one as negative.
            Datum::Whole(whole) | Datum::Span(whole) => match i64::try_from(whole) {
                Ok(whole) => AnnotationValue::Int(whole),
                Err(_) => string(&whole.to_string()),
            },
            Datum::Moment(nanos) => string(&(date_and_time(nanos) + " UTC")),
            Datum::Text(text) => string(&text),
        };
        let name_iid = self.argument_names.id(name);
        self.arguments.push(DebugAnnotation { name_iid, value: Some(value) });
    }

    /// Adds a slice, or an instant if it takes no time.
    pub(super) fn slice(&mut self, track: TrackId, span: SliceTime, name: &str) {
        let kind =
            if span.is_instant() { TrackEvent::TYPE_INSTANT } else { TrackEvent::TYPE_SLICE_BEGIN };
        let next_arguments = Vec::with_capacity(self.arguments.len());
        let begin = TrackEvent {
            name_iid: Some(self.event_names.id(name)),
            debug_annotations: mem::replace(&mut self.arguments, next_arguments),
            ..track_event(track, kind)
        };
        self.add_event(span.start, begin);
        if !span.is_instant() {
            self.add_event(span.end, track_event(track, TrackEvent::TYPE_SLICE_END));
        }
        let bytes = self.event_names.bytes + self.argument_names.bytes + self.argument_values.bytes;
        if bytes > MAX_INTERNED {
            self.forget_strings();
        }
    }

    pub(super) fn write_to(&mut self, output: &mut dyn Write) -> io::Result<()> {
        self.buffer.clear();
        for packet in &self.pending {
            self.buffer.push(PACKET_KEY);
            packet.encode_length_delimited(&mut self.buffer)?;
        }
        self.pending.clear();
        output.write_all(&self.buffer)
    }

    fn add_event(&mut self, time: u64, event: TrackEvent) {
        let interned_data = self.take_unwritten_strings();
        let packet = self.push(Some(PacketData::TrackEvent(event)));
        packet.timestamp = Some(time);
        packet.sequence_flags = Some(TracePacket::SEQ_NEEDS_INCREMENTAL_STATE);
        packet.interned_data = interned_data;
    }

    fn add_track(&mut self, mut track: TrackDescriptor) -> TrackId {
        self.track_count += 1;
        track.uuid = self.track_count;
        self.push(Some(PacketData::TrackDescriptor(Box::new(track))));
        TrackId(self.track_count)
    }

    fn take_unwritten_strings(&mut self) -> Option<Box<InternedData>> {
        if self.event_names.unwritten.is_empty()
            && self.argument_names.unwritten.is_empty()
            && self.argument_values.unwritten.is_empty()
        {
            return None;
        }
        Some(Box::new(InternedData {
            event_names: mem::take(&mut self.event_names.unwritten),
            debug_annotation_names: mem::take(&mut self.argument_names.unwritten),
            debug_annotation_string_values: mem::take(&mut self.argument_values.unwritten),
        }))
    }

    fn forget_strings(&mut self) {
        self.event_names = Interner::default();
        self.argument_names = Interner::default();
        self.argument_values = Interner::default();
        self.push(None).sequence_flags = Some(TracePacket::SEQ_INCREMENTAL_STATE_CLEARED);
    }

    /// Adds a packet, and returns it so that the caller can set its other fields.
    fn push(&mut self, data: Option<PacketData>) -> &mut TracePacket {
        let packets = &mut self.pending;
        let index = packets.len();
        packets.push(TracePacket { data, trusted_packet_sequence_id: 1, ..TracePacket::default() });
        &mut packets[index]
    }
}

fn child_track(parent: TrackId, name: &str) -> TrackDescriptor {
    let name = Some(name.to_owned());
    TrackDescriptor { parent_uuid: Some(parent.0), name, ..TrackDescriptor::default() }
}

fn track_event(track: TrackId, kind: u32) -> TrackEvent {
    TrackEvent { r#type: kind, track_uuid: track.0, ..TrackEvent::default() }
}
