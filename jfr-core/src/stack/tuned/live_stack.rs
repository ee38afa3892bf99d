//! The part of the thread's stack that is in use, and the only way to read it.
#![allow(unsafe_code)]

use std::cell::Cell;

use super::arch;
use crate::thread;

pub(super) const WORD: usize = size_of::<usize>();

thread_local! {
    // With no destructor, it is there in other destructors, and leaves nothing to release.
    static BOUNDS: Cell<Bounds> = const { Cell::new(Bounds::NOT_ASKED) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Bounds {
    low: usize,
    high: usize,
}

impl Bounds {
    const NOT_ASKED: Self = Self { low: 0, high: 0 };
    const UNKNOWN: Self = Self { low: 1, high: 1 };

    fn ask(sp: usize) -> Self {
        let bounds = thread::stack_bounds(sp);
        bounds.map_or(Self::UNKNOWN, |stack| Self { low: stack.start, high: stack.end })
    }
}

/// The words from a stack pointer up to the end of this thread's stack. Its *slots* count from 0.
#[derive(Clone, Copy)]
pub(super) struct LiveStack {
    sp: usize,
    len: usize,
}

impl LiveStack {
    /// Gives `None` unless `sp` is already known to be on the thread's stack.
    #[inline]
    pub(super) fn known(sp: usize) -> Option<Self> {
        let Bounds { low, high } = BOUNDS.get();
        (low <= sp && sp < high).then(|| Self { sp, len: (high - sp) / WORD })
    }

    /// Asks for the thread's bounds if need be, and gives `None` if the system does not tell.
    ///
    /// Nobody tells where a coroutine's or a signal handler's own stack ends, so that has no slots.
    pub(super) fn find(sp: usize) -> Option<Self> {
        let known = BOUNDS.get();
        if known == Bounds::NOT_ASKED || thread::stack_may_reach(sp, &(known.low..known.high)) {
            BOUNDS.set(Bounds::ask(sp));
        }
        (BOUNDS.get() != Bounds::UNKNOWN).then(|| Self::known(sp).unwrap_or(Self { sp, len: 0 }))
    }

    /// Only the part below `end`, which is above its start.
    #[inline]
    pub(super) fn up_to(self, end: usize) -> Self {
        Self { len: self.len.min(end.wrapping_sub(self.sp) / WORD), ..self }
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn get(self, slot: usize) -> Option<usize> {
        // SAFETY: All between a stack pointer and the end of its stack is mapped.
        (slot < self.len).then(|| unsafe { arch::load(self.sp, slot) })
    }

    #[inline]
    pub(super) fn address_of(self, slot: usize) -> usize {
        self.sp + slot * WORD
    }

    /// The slot at this address, if there is one.
    #[inline]
    pub(super) fn slot_at(self, address: usize) -> Option<usize> {
        let offset = address.wrapping_sub(self.sp);
        (offset.is_multiple_of(WORD) && offset / WORD < self.len).then_some(offset / WORD)
    }
}
