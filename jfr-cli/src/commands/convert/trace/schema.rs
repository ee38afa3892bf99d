//! The part of `perfetto_trace.proto` that a trace needs, with the names that it has there.
//!
//! That file is proto2, in which a zero differs from a missing field. So each field is `required`
//! or `optional` here, and `prost` writes its zeros.

use prost::{Message, Oneof};

/// A trace is a list of packets, each after this key and its length: field 1 of the message `Trace`.
pub(super) const PACKET_KEY: u8 = 0x0a;

#[derive(Message)]
pub(super) struct TracePacket {
    #[prost(oneof = "PacketData", tags = "6, 11, 60")]
    pub(super) data: Option<PacketData>,
    #[prost(uint64, optional, tag = "8")]
    pub(super) timestamp: Option<u64>,
    #[prost(uint32, required, tag = "10")]
    pub(super) trusted_packet_sequence_id: u32,
    #[prost(message, optional, boxed, tag = "12")]
    pub(super) interned_data: Option<Box<InternedData>>,
    #[prost(uint32, optional, tag = "13")]
    pub(super) sequence_flags: Option<u32>,
}

impl TracePacket {
    pub(super) const SEQ_INCREMENTAL_STATE_CLEARED: u32 = 1;
    pub(super) const SEQ_NEEDS_INCREMENTAL_STATE: u32 = 2;
}

#[derive(Oneof)]
pub(super) enum PacketData {
    #[prost(message, tag = "6")]
    ClockSnapshot(ClockSnapshot),
    #[prost(message, tag = "11")]
    TrackEvent(TrackEvent),
    #[prost(message, tag = "60")]
    TrackDescriptor(Box<TrackDescriptor>),
}

#[derive(Message)]
pub(super) struct ClockSnapshot {
    #[prost(message, repeated, tag = "1")]
    pub(super) clocks: Vec<Clock>,
}

#[derive(Message)]
pub(super) struct Clock {
    #[prost(uint32, required, tag = "1")]
    pub(super) clock_id: u32,
    #[prost(uint64, required, tag = "2")]
    pub(super) timestamp: u64,
}

impl Clock {
    pub(super) const REALTIME: u32 = 1;
    pub(super) const BOOTTIME: u32 = 6;
}

#[derive(Message)]
pub(super) struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    pub(super) debug_annotations: Vec<DebugAnnotation>,
    #[prost(uint32, required, tag = "9")]
    pub(super) r#type: u32,
    #[prost(uint64, optional, tag = "10")]
    pub(super) name_iid: Option<u64>,
    #[prost(uint64, required, tag = "11")]
    pub(super) track_uuid: u64,
    #[prost(double, optional, tag = "44")]
    pub(super) double_counter_value: Option<f64>,
}

impl TrackEvent {
    pub(super) const TYPE_SLICE_BEGIN: u32 = 1;
    pub(super) const TYPE_SLICE_END: u32 = 2;
    pub(super) const TYPE_INSTANT: u32 = 3;
    pub(super) const TYPE_COUNTER: u32 = 4;
}

#[derive(Message)]
pub(super) struct DebugAnnotation {
    #[prost(uint64, required, tag = "1")]
    pub(super) name_iid: u64,
    #[prost(oneof = "AnnotationValue", tags = "2, 4, 5, 7, 17")]
    pub(super) value: Option<AnnotationValue>,
}

#[derive(Oneof)]
pub(super) enum AnnotationValue {
    #[prost(bool, tag = "2")]
    Bool(bool),
    #[prost(int64, tag = "4")]
    Int(i64),
    #[prost(double, tag = "5")]
    Double(f64),
    #[prost(uint64, tag = "7")]
    Pointer(u64),
    #[prost(uint64, tag = "17")]
    StringIid(u64),
}

#[derive(Message)]
pub(super) struct InternedData {
    #[prost(message, repeated, tag = "2")]
    pub(super) event_names: Vec<InternedString>,
    #[prost(message, repeated, tag = "3")]
    pub(super) debug_annotation_names: Vec<InternedString>,
    #[prost(message, repeated, tag = "29")]
    pub(super) debug_annotation_string_values: Vec<InternedString>,
}

/// Also serves as `EventName` and `DebugAnnotationName`, which have the same fields.
#[derive(Message)]
pub(super) struct InternedString {
    #[prost(uint64, required, tag = "1")]
    pub(super) iid: u64,
    #[prost(string, required, tag = "2")]
    pub(super) str: String,
}

#[derive(Message)]
pub(super) struct TrackDescriptor {
    #[prost(uint64, required, tag = "1")]
    pub(super) uuid: u64,
    #[prost(string, optional, tag = "2")]
    pub(super) name: Option<String>,
    #[prost(message, optional, tag = "3")]
    pub(super) process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    pub(super) thread: Option<ThreadDescriptor>,
    #[prost(uint64, optional, tag = "5")]
    pub(super) parent_uuid: Option<u64>,
    #[prost(message, optional, tag = "8")]
    pub(super) counter: Option<CounterDescriptor>,
    #[prost(uint32, optional, tag = "11")]
    pub(super) child_ordering: Option<u32>,
}

impl TrackDescriptor {
    pub(super) const CHRONOLOGICAL: u32 = 2;
}

#[derive(Message)]
pub(super) struct ProcessDescriptor {
    #[prost(uint64, required, tag = "1")]
    pub(super) pid: u64,
    #[prost(string, required, tag = "6")]
    pub(super) process_name: String,
}

#[derive(Message)]
pub(super) struct ThreadDescriptor {
    #[prost(uint64, required, tag = "1")]
    pub(super) pid: u64,
    #[prost(uint64, required, tag = "2")]
    pub(super) tid: u64,
    #[prost(string, required, tag = "5")]
    pub(super) thread_name: String,
}

#[derive(Message)]
pub(super) struct CounterDescriptor {
    #[prost(string, optional, tag = "6")]
    pub(super) unit_name: Option<String>,
}
