//! What an earlier version has written can still be opened and recovered.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jfr_format::read::{Event, Reader, Thread};
use jfr_testing::workplace::Workplace;

pub(crate) const REPOSITORY: &str = "2026_12_25_16_24_44_3";
pub(crate) const BUFFERS: &str = "jfr-3-d110fa8d84600fd7.buffers";

/// The second in which the program ran.
const SECOND: u64 = 1_798_215_884;

/// A thread's name, its id, and that of the operating system.
type Who<'a> = (&'a str, u64, u64);

const MAIN: Who<'static> = ("main", 1, 3);

/// The program's events as they ended: type, number, start in milliseconds, thread, and the
/// position of the stack in `stacks.tsv`. The dump has the first three, and the buffers the last four.
const EVENTS: [(&str, u64, u32, Who<'static>, usize); 9] = [
    ("shop.Order", 0, 804, MAIN, 0),
    ("shop.Order", 1, 805, MAIN, 0),
    ("shop.Handover", 0, 811, ("packer", 4, 6), 1),
    ("shop.Order", 2, 835, MAIN, 0),
    ("shop.Order", 3, 835, MAIN, 0),
    ("shop.Order", 4, 835, MAIN, 0),
    ("shop.Order", 5, 835, MAIN, 0),
    ("shop.Handover", 2, 840, ("packer", 6, 8), 1),
    ("shop.Order", 6, 835, MAIN, 2),
];

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0").join(name)
}

/// A workplace with the repository, and the buffers beside it.
pub(crate) fn leftovers() -> Workplace {
    let place = Workplace::new();
    for entry in fs::read_dir(fixture(REPOSITORY)).unwrap().map(Result::unwrap) {
        let name = format!("{REPOSITORY}/{}", entry.file_name().display());
        place.write(&name, fs::read(entry.path()).unwrap());
    }
    let buffers = File::create(place.path(BUFFERS)).unwrap();
    for piece in fs::read(fixture(&format!("{BUFFERS}.pieces"))).unwrap().chunks(8 + 512) {
        let (offset, bytes) = piece.split_first_chunk().unwrap();
        buffers.write_all_at(bytes, u64::from_le_bytes(*offset)).unwrap();
    }
    place
}

/// The program's events, and how many there are of each other type.
fn read(path: PathBuf) -> (Vec<Event>, BTreeMap<String, u32>) {
    let (mut own, mut others) = (Vec::new(), BTreeMap::new());
    for event in Reader::open(path).unwrap().map(Result::unwrap) {
        if event.name().starts_with("shop.") {
            own.push(event);
        } else {
            *others.entry(event.name().to_owned()).or_default() += 1;
        }
    }
    own.sort_by_key(Event::end_time);
    (own, others)
}

/// What this many chunks begin with.
fn context(chunks: u32) -> BTreeMap<String, u32> {
    let each = [("jdk.ActiveRecording", 1), ("jdk.ActiveSetting", 98), ("rust.Module", 5)];
    each.map(|(name, count)| (name.to_owned(), count * chunks)).into()
}

fn assert_thread(thread: Thread<'_>, (name, id, os_id): Who<'_>) {
    assert_eq!(
        (&*thread.name().unwrap(), thread.id(), thread.os_id()),
        (name, Some(id), Some(os_id))
    );
}

fn assert_order(order: &Event, number: u64) {
    let is_even = number.is_multiple_of(2);
    assert_eq!(order.duration(), Duration::from_millis(5));
    assert_eq!(order.get::<String>("item").unwrap(), "tea ☕");
    assert_eq!(
        order.get::<Option<String>>("note").unwrap().as_deref(),
        (!is_even).then_some("odd")
    );
    assert_eq!(order.get::<bool>("is_gift").unwrap(), is_even);
    let signed = ["count", "zone", "balance"].map(|name| order.get::<i64>(name).unwrap());
    assert_eq!(signed, [-3, -70_000, i64::MIN + 1]);
    assert_eq!(order.get::<f32>("weight").unwrap(), 0.25);
    assert_eq!(order.get::<f64>("price").unwrap(), 1.5 * number as f64);
    assert_eq!(order.get::<u64>("size").unwrap(), u64::MAX - number);
    assert_eq!(order.get::<Duration>("wait").unwrap(), Duration::new(1, 1));
    let due = UNIX_EPOCH + Duration::from_millis(1_700_000_000_123);
    assert_eq!(order.get::<SystemTime>("due").unwrap(), due);
}

/// Checks all but the stacks of the program's events from the `first` on.
fn assert_events(events: &[Event], first: usize) {
    for (event, &(name, number, millis, thread, _)) in events.iter().zip(&EVENTS[first..]) {
        assert_eq!((event.name(), event.get::<u64>("number").unwrap()), (name, number));
        let start = event.start_time().duration_since(UNIX_EPOCH).unwrap();
        assert_eq!((start.as_secs(), start.subsec_millis()), (SECOND, millis));
        assert_thread(event.thread().unwrap(), thread);
        match name {
            "shop.Order" => assert_order(event, number),
            _ => assert_thread(event.get("to").unwrap(), MAIN),
        }
    }
}

fn assert_stack(event: &Event, position: usize) {
    let all = fs::read_to_string(fixture("stacks.tsv")).unwrap();
    let frames = event.stack_trace().unwrap().frames().map(|frame| {
        let line = frame.line().map_or(-1, i64::from);
        format!("{}\t{}\t{}\t{line}", frame.class(), frame.method(), frame.kind())
    });
    let expected = all.split("\n\n").nth(position).unwrap().lines();
    assert_eq!(Vec::from_iter(frames), Vec::from_iter(expected));
}

#[test]
fn a_recording_of_0_1_0_is_read_whole() {
    let (events, others) = read(fixture("recording.jfr"));
    assert_eq!((events.len(), others), (3, context(1)));
    assert_events(&events, 0);
    events.iter().zip(EVENTS).for_each(|(event, (.., stack))| assert_stack(event, stack));
}

#[test]
fn leftovers_of_0_1_0_are_recovered_whole() {
    let place = leftovers();
    let outcome = place.rjfr(&format!("recover {REPOSITORY} --output out.jfr"));
    assert!(outcome.stdout.contains("217 events, 4 of them from the buffers"), "{outcome:?}");
    outcome.fails(0, "/fixture/shop: No such file");
    let (events, others) = read(place.path("out.jfr"));
    assert_eq!((events.len(), others), (9, context(2)));
    assert_events(&events, 0);
    events.iter().zip(EVENTS).for_each(|(event, (.., stack))| assert_stack(event, stack));
}

#[test]
fn buffers_of_0_1_0_declare_their_own_types() {
    let place = leftovers();
    place.rjfr(&format!("recover {BUFFERS} --output out.jfr")).fails(0, "only the last events");
    let (events, _) = read(place.path("out.jfr"));
    assert_eq!(events.len(), 4);
    assert_events(&events, 5);
    assert_stack(&events[3], 2);
}
