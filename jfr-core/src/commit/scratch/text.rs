//! Runs users' `Display` and `Debug` impls, before their event touches the thread's block.
//!
//! Such an impl may therefore commit events of its own, and a panic in it leaves no partial record.

use std::fmt::{self, Write};
use std::ops::{Deref, Range};
use std::panic::{self, AssertUnwindSafe};

use jfr_format::write::STRING_LIMIT;

use crate::commit::buffer::loss;
use crate::thread::scratch::ScratchBuffer;

/// One character more than the encoder takes, so that it marks the cut.
const LIMIT: usize = STRING_LIMIT + 4;

/// An impl that ignores this many errors of its formatter is taken to be endless.
const ENDLESS: u32 = 100_000;

/// An impl that writes from this many bytes down the stack is taken to recurse without end. A greater
/// distance means that it runs on another stack.
const TOO_DEEP: Range<usize> = 512 << 10..1024 << 10;

/// A formatted value, in a buffer that the thread uses again.
#[derive(Debug)]
pub struct Text(ScratchBuffer);

impl Text {
    /// Formats up to the limit for a string. If that panics, or finds no memory, the event counts
    /// as lost.
    pub fn format(arguments: fmt::Arguments<'_>) -> Option<Self> {
        let text = Self::try_format(arguments);
        if text.is_none() {
            loss::count_one();
        }
        text
    }

    /// Like [`format`](Self::format), for an event that can do without the text.
    pub fn try_format(arguments: fmt::Arguments<'_>) -> Option<Self> {
        let mut buffer = ScratchBuffer::new()?;
        let stack = stack_position();
        let mut limited =
            LimitedWriter { text: &mut buffer, is_out_of_memory: false, refusals: 0, stack };
        let formatted = panic::catch_unwind(AssertUnwindSafe(|| limited.write_fmt(arguments)));
        let has_ended = formatted.is_ok() || limited.refusals >= ENDLESS;
        (has_ended && !limited.is_out_of_memory).then(|| Self(buffer))
    }
}

/// A formatter's output that refuses text beyond [`LIMIT`].
struct LimitedWriter<'a> {
    text: &'a mut ScratchBuffer,
    is_out_of_memory: bool,
    refusals: u32,
    /// The position of the stack when formatting began.
    stack: usize,
}

#[inline(always)]
fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(&local).addr()
}

impl Write for LimitedWriter<'_> {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        if self.refusals == 0 {
            let is_too_deep = TOO_DEEP.contains(&self.stack.wrapping_sub(stack_position()));
            let more = if is_too_deep { "…" } else { more };
            let fits = more.floor_char_boundary(LIMIT - self.text.bytes().len());
            self.is_out_of_memory = self.text.push(&more.as_bytes()[..fits]).is_none();
            if fits == more.len() && !is_too_deep && !self.is_out_of_memory {
                return Ok(());
            }
        }
        self.refusals = self.refusals.saturating_add(1);
        if self.refusals >= ENDLESS && cfg!(panic = "unwind") {
            // Unwinding is the only way to stop the impl. `resume_unwind` runs no panic hook.
            panic::resume_unwind(Box::new(()));
        }
        Err(fmt::Error)
    }
}

impl Deref for Text {
    type Target = str;

    #[expect(unsafe_code)]
    fn deref(&self) -> &str {
        // SAFETY: only `LimitedWriter` writes to the buffer, and it pushes whole characters.
        unsafe { str::from_utf8_unchecked(self.0.bytes()) }
    }
}
