//! Changes the bytes of a small run's leftovers, recovers it, and reads the result.
//!
//! An input is a list of changes, so it needs no corpus. On Linux, run this in `jfr-format`:
//!
//! ```text
//! TMPDIR=/dev/shm cargo fuzz run -s none recover -- -max_len=400 -rss_limit_mb=1024 -timeout=20
//! ```

#![no_main]

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use jfr_annotations::{EventSpec, EventType, FieldDeclaration, FieldKind};
use jfr_format::cut::Cutter;
use jfr_format::header::Header;
use jfr_format::leftovers::layout::stacks::{Extent, MOST};
use jfr_format::leftovers::layout::{Region, RegionTable, SEGMENT, head};
use jfr_format::leftovers::{Identity, Note, Progress, RUN_FILE, Run, SIGNATURE};
use jfr_format::read::Reader;
use jfr_format::write::{Frame, Methods, Payload, Pools, ThreadKey, TypeId, metadata_record};

const FILES: [&str; 4] = [RUN_FILE, "1.jfr", "2.jfr", "a.buffers"];
const START: i64 = 1_700_000_000_000_000_000;
const SECOND: i64 = 1_000_000_000;

/// The parts of the files that are not holes: the index of the file, an offset, and the bytes.
static PARTS: LazyLock<Vec<(usize, usize, Vec<u8>)>> = LazyLock::new(|| {
    use FieldKind::{Long, String, Thread};
    let types = [
        declare("rust.EventsLost", 1, &[Long]),
        declare("app.Plain", 5, &[String]),
        declare("app.Late", 5, &[Thread, Long]),
    ];
    let (program, base, buffers) = Default::default();
    let identity = Identity { run: 1, pid: 1, started: START, program, base, buffers };
    let identity = Note::Identity(identity).to_bytes();
    let note = |types: &[EventType]| {
        let mut bytes = Vec::new();
        let metadata = metadata_record(types.iter(), 0);
        Cutter::new(&metadata).finish(header(0)).write_to(&mut bytes).unwrap();
        Note::Types(&bytes).to_bytes()
    };
    let (finished, open) = (chunk(&types[..2], 0), chunk(&types[..2], 1));
    let late = event(2, 2).varint(9).string("other").long(7).to_record();
    let events = [event(1, 1).string("a").to_record(), late].concat();
    let progress = Progress { drained: head::SIZE, writing_at: open.len() as u64 }.pack();
    let mut block = words(&[(head::SIZE + events.len()) as u64, progress, 1, 0, 2, 77, 0x6101]);
    block.resize(head::SIZE, 0);
    let extent = Extent { start: 0, len: 2, truncated: false }.pack(0);
    let times = [SECOND, START, START + SECOND].map(i64::cast_unsigned);
    let top = [&SIGNATURE[..], &words(&[0, 1]), &words(&times), &words(&[3, 0])];
    let regions = RegionTable::lay_out(&[
        (Region::BlockStarts, Region::BLOCK_STARTS_SIZE),
        (Region::Stacks, Region::STACKS_SIZE),
        (Region::Arena, SEGMENT),
        (Region::Notes, Region::NOTES_SIZE),
    ]);
    let start = |region| regions.get(region).start as usize;
    vec![
        (0, 0, [&SIGNATURE[..], &identity].concat()),
        (1, 0, finished),
        (2, 0, open),
        (3, 0, top.concat()),
        (3, RegionTable::PLACE.start, words(regions.words())),
        (3, start(Region::BlockStarts), words(&[1])),
        (3, start(Region::Stacks), words(&[extent, extent])),
        (3, start(Region::Stacks) + MOST * 8, words(&[0x1000, 0x2000])),
        (3, start(Region::Arena), [block, events].concat()),
        (3, start(Region::Notes), [identity, note(&types[..2]), note(&types[2..])].concat()),
    ]
});

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn declare(name: &str, common: usize, kinds: &[FieldKind]) -> EventType {
    let own = kinds.iter().map(|&kind| FieldDeclaration::labelled("value", "Value", kind));
    let fields = FieldDeclaration::COMMON[..common].iter().copied().chain(own);
    let fields = fields.map(|field| field.describe()).collect();
    EventSpec { name: name.to_owned(), fields, ..EventSpec::default() }.into()
}

fn event(index: usize, stack: u64) -> Payload {
    let mut event = Payload::begin(TypeId::of_event(index), 1 << 50);
    event.long(5).varint(1).varint(stack).long(0);
    event
}

fn header(number: i64) -> Header {
    Header {
        version: Header::VERSION,
        size: 0,
        checkpoint: 0,
        metadata: Header::LEN as u64,
        start_nanos: START + number * SECOND,
        duration_nanos: SECOND,
        start_ticks: number * SECOND,
        ticks_per_second: SECOND,
        state: number as u8,
        flags: Header::VARINTS,
    }
}

/// The first is finished, and has a stack. The second has a tail.
fn chunk(types: &[EventType], number: i64) -> Vec<u8> {
    let (mut pools, mut methods) = (Pools::default(), Methods::default());
    pools.add_thread(ThreadKey(1), 5, "main");
    if number == 0 {
        pools.add_stack(1, false, &[methods.intern(Frame::of_address("app", 9))], &methods);
    }
    let (metadata, event) = (metadata_record(types.iter(), 0), event(1, 1).string("b").to_record());
    let (at, checkpoint) = (Header::LEN + metadata.len() + event.len(), pools.checkpoint(0, 0));
    let size = (at + checkpoint.len()) as u64;
    let header = Header { size, checkpoint: at as u64, ..header(number) }.to_bytes();
    let tail = [pools.early_checkpoint(0, -(checkpoint.len() as i64)), event.clone()].concat();
    [&header[..], &metadata, &event, &checkpoint, &tail.repeat(number as usize)].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let files = FILES.map(|name| File::create(folder.path().join(name)).unwrap());
    for (file, offset, bytes) in &*PARTS {
        files[*file].write_all_at(bytes, *offset as u64).unwrap();
    }
    for &[part, high, low, action, value] in input.as_chunks().0 {
        let (file, offset, bytes) = &PARTS[usize::from(part) % PARTS.len()];
        // Most of a chunk is metadata, so there is a way to count from the end.
        let within = usize::from(u16::from_be_bytes([high, low])) % bytes.len();
        let at = (offset + if action & 1 == 0 { within } else { bytes.len() - within }) as u64;
        let outcome = match action {
            250.. => files[*file].set_len(at),
            248.. => files[*file].set_len(1 << (value % 40)),
            224.. => files[*file].write_all_at(&[value; 9], at),
            _ => files[*file].write_all_at(&[value], at),
        };
        outcome.unwrap();
    }
    let mut out = Vec::new();
    let run = Run::open(folder.path(), None).unwrap();
    let report = run.recover(&mut out, &mut |_, _| Vec::new()).unwrap();
    assert_eq!(report.size, out.len() as u64);
    if input.is_empty() {
        assert_eq!((report.events, &report.faults[..]), (6, &[][..]));
    }
    if report.size > 0 {
        let events = Reader::from_bytes(&out).map(Result::unwrap);
        assert_eq!(events.count() as u64, report.events);
    }
});
