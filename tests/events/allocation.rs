//! A commit on a warm thread allocates nothing, whatever the types of its fields.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::{specimens, support};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn no_field_type_allocates_on_a_warm_thread() {
    for specimen in specimens::all() {
        let name = specimen.event_type.name();
        let mut allocations = [0; 20];
        let events = support::record("", || {
            for count in &mut allocations {
                let before = ALLOCATIONS.get();
                (specimen.commit)();
                *count = ALLOCATIONS.get() - before;
            }
        });
        assert_eq!(events.iter().filter(|event| event.name() == name).count(), 20);
        assert_eq!(allocations[1..], [0; 19], "{name}");
    }
}
