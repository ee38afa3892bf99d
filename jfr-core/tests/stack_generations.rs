//! What the recorder sees as the table of stacks fills. It needs a process of its own.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jfr_core::stack::{self, CallSite, Captured, MAX_DEPTH, Options};

static WAKES: AtomicUsize = AtomicUsize::new(0);

/// Captures a different stack for each depth.
#[inline(never)]
fn capture_below(frames: usize) -> Captured {
    let captured = match frames {
        0 => stack::capture(&CallSite::here()),
        _ => black_box(capture_below as fn(usize) -> Captured)(frames - 1),
    };
    black_box(captured)
}

#[test]
fn a_full_table_takes_stacks_again_once_recycled() {
    assert_eq!(capture_below(0), Captured::Nothing);
    stack::init(Options { depth: MAX_DEPTH, portable: false }).unwrap();
    stack::set_waker(|| _ = WAKES.fetch_add(1, Relaxed));
    let Captured::Stack(first) = capture_below(0) else { panic!("no stack") };
    assert!(stack::take_overflow().is_none());

    // Each of these lines captures 1.1 million frames, which is more than a generation holds.
    assert!((0..1500).all(|frames| capture_below(frames) != Captured::TableFull));
    assert_eq!(WAKES.load(Relaxed), 1);
    assert!((0..1500).any(|frames| capture_below(frames) == Captured::TableFull));

    let retired = stack::take_overflow().unwrap();
    assert!(stack::take_overflow().is_none());
    assert_eq!(capture_below(1900), Captured::TableFull);
    drop(retired);
    assert!(stack::lookup(first).is_some());

    assert!(matches!(capture_below(1900), Captured::Stack(id) if id.get() == 200_001));
    assert_eq!((WAKES.load(Relaxed), stack::lookup(first)), (2, None));
}
