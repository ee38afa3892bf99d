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
}

pub(super) enum Unwinder {}

impl Unwinder {
    pub(super) fn new(_depth: usize) -> io::Result<Option<Self>> {
        Ok(None)
    }

    pub(super) fn recall(&self, _: &Registers, _: &Table) -> Option<super::StackId> {
        match *self {}
    }

    pub(super) fn capture(&self, _: &CallSite, _: &Table) -> Captured {
        match *self {}
    }
}
