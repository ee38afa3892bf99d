//! The flow profiler, never on.

use super::CallSite;
use crate::flow::{Block, Handle, Kind, Labels, Site};

// Marked code has nothing to keep.
const _: () = assert!(size_of::<Block>() == 0 && size_of::<Handle>() == 0);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Ticket {}

#[derive(Clone, Debug)]
pub(crate) enum Place {}

#[derive(Debug)]
pub(crate) enum Open {}

impl Open {
    pub(crate) fn end(self, _: Option<&str>) {}
}

#[derive(Debug)]
pub(crate) struct Visit;

impl Visit {
    pub(crate) fn to_block(_: Option<&Open>, _: &CallSite) -> Self {
        Self
    }

    pub(crate) fn to_place(_: Option<&Place>, _: &CallSite) -> Self {
        Self
    }
}

#[derive(Debug)]
pub(crate) struct KeptLabels;

impl KeptLabels {
    #[inline(always)]
    pub(crate) fn new(_: &dyn Labels) -> Self {
        Self
    }
}

impl Labels for KeptLabels {
    fn __each(&self, _: &mut dyn FnMut(&str)) {}
}

#[inline(always)]
pub(crate) fn is_on() -> bool {
    false
}

pub(crate) fn admit(_: Site, _: &dyn Labels, _: Option<&CallSite>) -> bool {
    false
}

pub(crate) fn begin(_: Kind, _: Site, _: &dyn Labels, _: &CallSite) -> Option<Ticket> {
    None
}

pub(crate) fn end(_: Ticket) {}

pub(crate) fn label(_: Option<Ticket>, _: &dyn Labels) {}

pub(crate) fn open(_: Kind, _: Site, _: &KeptLabels) -> Option<Open> {
    None
}

pub(crate) fn current() -> Option<Place> {
    None
}
