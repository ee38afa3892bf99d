//! The part of the thread's stack that is in use, and the only way to read it.
#![allow(unsafe_code)]

use super::arch;
use crate::thread::{self, ThreadState};

pub(super) const WORD: usize = size_of::<usize>();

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
        let stack = thread::with(ThreadState::known_stack);
        stack.contains(&sp).then(|| Self { sp, len: (stack.end - sp) / WORD })
    }

    /// Asks for the thread's bounds if need be, and gives `None` if the system does not tell.
    ///
    /// The end of a coroutine's or a signal handler's own stack is unknown, so such a stack has no slots.
    pub(super) fn find(sp: usize) -> Option<Self> {
        let has_bounds = thread::with(|state| state.find_stack(sp));
        has_bounds.then(|| Self::known(sp).unwrap_or(Self { sp, len: 0 }))
    }

    /// The part of this stack below the address `end`, which must be above the stack pointer.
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
