//! Runs users' `Display` and `Debug` impls, before their event touches the thread's block.
//!
//! So such an impl may commit events of its own, and if it panics there is no half record.

use std::fmt::{self, Write};
use std::ops::Deref;
use std::panic::{self, AssertUnwindSafe};

use jfr_format::write::STRING_LIMIT;

use super::{allocating, give_back, take};
use crate::buffer::loss;

/// One character more than the encoder takes, so that it marks the cut.
const LIMIT: usize = STRING_LIMIT + 4;

/// A formatted value, in a buffer that the thread uses again.
#[derive(Debug)]
pub struct Text(String);

impl Text {
    /// Formats up to the limit for a string. If that panics, the event counts as lost.
    pub fn format(arguments: fmt::Arguments<'_>) -> Option<Self> {
        let mut text = Self(String::from_utf8(take()?).unwrap_or_default());
        let formatted = panic::catch_unwind(AssertUnwindSafe(|| text.write_fmt(arguments)));
        formatted.inspect_err(|_| loss::count_one()).ok().map(|_| text)
    }
}

impl Write for Text {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        let fits = more.floor_char_boundary(LIMIT - self.0.len());
        allocating(|| self.0.push_str(&more[..fits]));
        if fits == more.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Drop for Text {
    fn drop(&mut self) {
        give_back(std::mem::take(&mut self.0).into_bytes());
    }
}
