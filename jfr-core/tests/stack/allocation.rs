//! Capturing leaves the heap alone, so an allocator may do it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use jfr_core::stack::{self, CallSite, Captured};

use crate::probe::{descend, init, random_steps};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: Every call goes on to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: The caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: The caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn no_capture_allocates_not_even_the_first() {
    init();
    for seed in 0..200 {
        descend(&random_steps(seed % 100, 200, 8), &mut || {
            let before = ALLOCATIONS.get();
            assert!(matches!(stack::capture(&CallSite::here()), Captured::Stack(_)));
            assert_eq!(ALLOCATIONS.get(), before);
        });
    }
}
