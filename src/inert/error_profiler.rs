//! The error profiler, never on.

use std::fmt;
use std::panic::Location;

use super::CallSite;

pub(crate) enum ChosenError {}

type WriteMessage<'a> = &'a dyn Fn(&mut fmt::Formatter<'_>) -> fmt::Result;

impl ChosenError {
    pub(crate) fn with(self, _: Option<WriteMessage<'_>>) -> Described {
        match self {}
    }
}

#[derive(Debug)]
pub struct Described(());

impl Described {
    pub(crate) fn commit(self, _: &CallSite) {}
}

#[inline(always)]
pub(crate) fn is_on() -> bool {
    false
}

pub(crate) fn count_alone(_: &Location<'_>, _: &str, _: u64) -> bool {
    true
}

pub(crate) fn ask(_: &Location<'_>, _: &str, _: u64, _: &dyn fmt::Display) -> Option<ChosenError> {
    None
}
