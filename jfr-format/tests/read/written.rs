//! What our writer's parts write reads back, and damage to it does no harm.

use std::time::{Duration, SystemTime};

use jfr_annotations::{EventSpec, FieldSpec};
use jfr_format::read::{
    ErrorKind, Event, EventType, Reader, StackTrace, Thread, TimeUnit, Unit, Value,
};
use jfr_format::varint::Packed;
use jfr_format::write::{
    Encoder, EventHead, Frame, FrameKind, Methods, Pools, ThreadKey, TypeId, metadata_record,
    put_event,
};
use jfr_testing::by_hand::{Chunk, START};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::{events, read, seeded};

fn call_type() -> EventType {
    let field = |name: &str, type_name: &str, unit| FieldSpec {
        name: name.into(),
        type_name: type_name.into(),
        unit,
        ..FieldSpec::default()
    };
    let fields = [
        field("startTime", "long", Some(Unit::Timestamp(TimeUnit::Ticks))),
        field("duration", "long", Some(Unit::Timespan(TimeUnit::Ticks))),
        field("eventThread", "java.lang.Thread", None),
        field("stackTrace", "jdk.types.StackTrace", None),
        field("scopeId", "long", None),
        FieldSpec { label: Some("Path".into()), ..field("path", "java.lang.String", None) },
        FieldSpec { unsigned: true, ..field("size", "long", Some(Unit::Bytes)) },
        field("status", "int", None),
        field("ratio", "double", Some(Unit::Percentage)),
        field("cached", "boolean", None),
        field("timeout", "long", Some(Unit::Timespan(TimeUnit::Milliseconds))),
        field("due", "long", Some(Unit::Timestamp(TimeUnit::Milliseconds))),
    ];
    EventType::from(EventSpec {
        name: "demo.Call".into(),
        description: Some("A call".into()),
        categories: vec!["Demo".into(), "Calls".into()],
        fields: fields.map(Into::into).into(),
        default_settings: vec![("threshold".into(), "1 ms".into())],
        location: EventSpec::parse_location("src/call.rs:3:1"),
        ..EventSpec::default()
    })
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Call {
    pub(crate) path: Option<String>,
    pub(crate) size: u64,
    pub(crate) status: i32,
    pub(crate) ratio: f64,
    pub(crate) cached: bool,
    pub(crate) timeout: i64,
    pub(crate) due: i64,
}

impl Call {
    fn any() -> impl Strategy<Value = Self> {
        let path = prop::option::of(prop_oneof![".{0,20}", ".{60,300}"]);
        let size = (any::<u64>(), 0..64).prop_map(|(bits, shift)| bits >> shift);
        (path, size, -1e9..1e9, any::<(i32, bool, i64, i64)>()).prop_map(
            |(path, size, ratio, (status, cached, timeout, due))| Self {
                path,
                size,
                status,
                ratio,
                cached,
                timeout,
                due,
            },
        )
    }

    fn of(event: &Event) -> Self {
        Self {
            path: event.get("path").unwrap(),
            size: event.get("size").unwrap(),
            status: event.get("status").unwrap(),
            ratio: event.get("ratio").unwrap(),
            cached: event.get("cached").unwrap(),
            timeout: event.get("timeout").unwrap(),
            due: event.get("due").unwrap(),
        }
    }

    fn to_record(&self) -> Vec<u8> {
        let [type_id, thread, stack, scope] =
            [TypeId::of_event(0).0.into(), 7, 9, 0].map(Packed::new);
        let head = EventHead { type_id, start: 3000, duration: 500, thread, stack, scope };
        let mut room = vec![0; 2000];
        let fields = |out: &mut Encoder<'_>| {
            match &self.path {
                Some(path) => out.string(path),
                None => out.null(),
            }
            out.long(self.size.cast_signed());
            out.int(self.status);
            out.double(self.ratio);
            out.boolean(self.cached);
            out.long(self.timeout);
            out.long(self.due);
        };
        let len = put_event(&mut room, head, &fields).unwrap();
        room[..len].to_vec()
    }
}

/// A chunk of these calls, and the offset at which each ends.
pub(crate) fn chunk_of(calls: &[Call]) -> (Chunk, Vec<usize>) {
    let mut chunk = Chunk::new(&metadata_record([call_type()].iter(), 0));
    let ends = calls.iter().map(|call| chunk.add(&call.to_record()).len()).collect();

    let (mut pools, mut methods) = (Pools::default(), Methods::default());
    let frames = [
        Frame::of_function("shop::cart::add", "shop", Some(12), FrameKind::Inlined),
        Frame::of_address("libc.so.6", 0x7f00),
    ];
    pools.add_stack(9, true, &frames.map(|frame| methods.intern(frame)), &methods);
    pools.add_thread(ThreadKey(7), 4711, "worker");
    chunk.checkpoint(|delta| pools.checkpoint(0, delta));
    (chunk, ends)
}

pub(crate) fn event_of(call: Call) -> Event {
    events(&chunk_of(&[call]).0.bytes()).remove(0)
}

#[test]
fn a_type_reads_back_as_its_descriptor() {
    assert_eq!(*event_of(Call::default()).event_type(), call_type());
}

#[test]
fn a_thread_has_its_name_and_ids() {
    let event = event_of(Call::default());
    let thread = event.thread().unwrap();
    assert_eq!(thread.name().unwrap(), "worker");
    assert_eq!((thread.id(), thread.os_id()), (Some(7), Some(4711)));
    assert_eq!(event.get::<String>("eventThread.osName").unwrap(), "worker");
    assert_eq!(event.get::<Option<String>>("eventThread.group.name").unwrap(), None);
    assert_eq!(event.get::<StackTrace>("eventThread").unwrap_err().kind(), ErrorKind::WrongType);
    assert_eq!(event.get::<Thread>("stackTrace").unwrap_err().kind(), ErrorKind::WrongType);
}

#[test]
fn a_stack_trace_has_its_frames_from_the_innermost() {
    let event = event_of(Call::default());
    let trace = event.stack_trace().unwrap();
    let frames = trace.frames().map(|frame| {
        format!("{} {} {:?} {}", frame.class(), frame.method(), frame.line(), frame.kind())
    });
    let expected = ["shop::cart add Some(12) Inlined", "libc.so.6 0x7f00 None Native"];
    assert_eq!(frames.collect::<Vec<_>>(), expected);
    assert!(trace.is_truncated());
}

#[test]
fn each_chunk_has_its_own_clock() {
    let (first, _) = chunk_of(&[Call::default()]);
    let mut second = first.clone();
    (second.header.start_ticks, second.header.ticks_per_second) = (4000, 1_000_000);
    let events = events(&[first.bytes(), second.bytes()].concat());

    let start = SystemTime::UNIX_EPOCH + Duration::from_secs(START);
    assert_eq!(events[0].start_time(), start + Duration::from_nanos(2000));
    assert_eq!(events[0].end_time(), start + Duration::from_nanos(2500));
    assert_eq!(events[1].start_time(), start - Duration::from_millis(1));
    assert_eq!(events[1].duration(), Duration::from_micros(500));
}

#[test]
fn times_are_read_in_their_units() {
    let event = event_of(Call { timeout: 1500, due: -2000, ..Call::default() });
    assert_eq!(event.get::<Duration>("timeout").unwrap(), Duration::from_millis(1500));
    let due = SystemTime::UNIX_EPOCH - Duration::from_secs(2);
    assert_eq!(event.get::<SystemTime>("due").unwrap(), due);

    let timeout =
        |timeout| event_of(Call { timeout, ..Call::default() }).get::<Option<Duration>>("timeout");
    assert_eq!(timeout(i64::MAX).unwrap(), Some(Duration::MAX));
    assert_eq!(timeout(i64::MIN).unwrap(), None);
    assert_eq!(timeout(-1).unwrap_err().kind(), ErrorKind::WrongType);
}

#[test]
fn not_available_is_none_in_an_option_and_a_number_outside() {
    let event = event_of(Call { status: i32::MIN, ratio: f64::NAN, ..Call::default() });
    assert_eq!(event.get::<Option<i32>>("status").unwrap(), None);
    assert_eq!(event.get::<Option<f64>>("ratio").unwrap(), None);
    assert_eq!(event.get::<i32>("status").unwrap(), i32::MIN);
}

/// Decodes all that can be reached from a value in so many steps.
fn visit(value: Value<'_>, steps: u32) {
    match value {
        Value::Struct(inner) if steps > 0 => inner.fields().for_each(|f| visit(f.1, steps - 1)),
        Value::Array(inner) if steps > 0 => inner.iter().for_each(|each| visit(each, steps - 1)),
        _ => {}
    }
}

fn calls() -> impl Strategy<Value = Vec<Call>> {
    prop::collection::vec(Call::any(), 1..6)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn what_is_written_reads_back(chunks in prop::collection::vec(calls(), 1..3)) {
        let bytes: Vec<_> = chunks.iter().flat_map(|calls| chunk_of(calls).0.bytes()).collect();
        prop_assert_eq!(events(&bytes).iter().map(Call::of).collect::<Vec<_>>(), chunks.concat());
    }

    #[test]
    fn a_cut_gives_the_events_before_it_and_then_its_place(calls in calls(), cut: Index) {
        let (chunk, ends) = chunk_of(&calls);
        // Counted from the end, so that most cuts fall behind the metadata.
        let cut = chunk.len() - 1 - cut.index((chunk.len() - ends[0] + 400).min(chunk.len() - 1));
        let (events, error) = read(&[&chunk.bytes(), &chunk.bytes()[..cut]].concat());

        let whole = ends.iter().filter(|&&end| end <= cut).count();
        let expected = [&calls, &calls[..whole]].concat();
        prop_assert_eq!(events.iter().map(Call::of).collect::<Vec<_>>(), expected);
        let error = error.unwrap();
        prop_assert_eq!((error.kind(), error.chunk()), (ErrorKind::Truncated, Some(2)));
        prop_assert_eq!(error.offset(), Some((chunk.len() + cut) as u64));
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn damage_stays_in_its_chunk_and_its_error_has_a_place(
        calls in calls(),
        changes in prop::collection::vec((0..3, any::<Index>(), any::<u8>()), 1..5),
    ) {
        let (chunk, ends) = chunk_of(&calls);
        let (sound, mut damaged) = (chunk.bytes(), chunk.bytes());
        for (part, place, byte) in changes {
            // The header from the field after its size, the metadata, or the rest.
            let part = [16..68, 68..ends[0], ends[0] - 30..sound.len()][part as usize].clone();
            *place.get_mut(&mut damaged[part]) = byte;
        }
        let bytes = [&sound[..], &damaged, &sound].concat();
        let (events, error) = read(&bytes);

        let around = events[..calls.len()].iter().chain(&events[events.len() - calls.len()..]);
        prop_assert_eq!(around.map(Call::of).collect::<Vec<_>>(), [&calls[..], &calls].concat());
        for event in &events {
            prop_assert_eq!(event.fields().count(), event.event_type().fields().len());
            prop_assert!(event.end_time() >= event.start_time());
            visit(Value::Struct(event.as_struct()), 6);
            _ = format!("{event:?} {:?} {:?}", event.thread(), event.stack_trace());
        }
        if let Some(error) = error {
            prop_assert_eq!(error.chunk(), Some(2));
            prop_assert!((sound.len()..=2 * sound.len()).contains(&(error.offset().unwrap() as _)));
        }
    }

    #[test]
    fn a_damaged_header_spares_the_chunk_before(at in 0..16_usize, byte: u8) {
        let sound = chunk_of(&[Call::default()]).0.bytes();
        let mut bytes = sound.repeat(2);
        bytes[sound.len() + at] = byte;
        let (events, error) = read(&bytes);
        prop_assert_eq!(Call::of(&events[0]), Call::default());
        prop_assert!(error.is_some() || events.len() == 2);
        let mut chunks = Reader::from_bytes(&bytes).chunks().skip_while(Result::is_ok);
        prop_assert_eq!(chunks.next().is_some(), error.is_some());
    }
}
