//! The error profiler, never on.

use std::fmt;
use std::panic::Location;

use super::CallSite;

pub(crate) enum Sample {}

type Message<'a> = &'a dyn Fn(&mut fmt::Formatter<'_>) -> fmt::Result;

impl Sample {
    pub(crate) fn with(self, _: Option<Message<'_>>) -> Described {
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

pub(crate) fn count(_: &Location<'_>, _: &str) -> Option<Sample> {
    None
}
