//! Stands in for the tuned unwinder on platforms that have none.

use std::io;

use super::table::Table;
use super::{CallSite, Captured};

/// Takes up a byte only so that a call site has an address in its frame.
#[derive(Debug)]
pub(super) struct Registers {
    _byte: u8,
}

impl Registers {
    #[inline(always)]
    pub(super) fn here() -> Self {
        Self { _byte: 0 }
    }

    /// An address in the frame, which must do for its end.
    #[inline(always)]
    pub(super) fn frame_end(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

pub(super) enum Unwinder {}

impl Unwinder {
    pub(super) fn shared() -> io::Result<Option<&'static Self>> {
        Ok(None)
    }

    pub(super) fn recall(&self, _: &Registers, _: &Table) -> Option<super::StackId> {
        match *self {}
    }

    pub(super) fn capture(&self, _: &CallSite, _: &Table, _depth: usize) -> Captured {
        match *self {}
    }

    pub(super) fn call_path(&self, _: &CallSite, _: super::Anchor) -> super::CallPath {
        match *self {}
    }
}
