//! Runs users' `Display` and `Debug` impls, before their event touches the thread's block.
//!
//! So such an impl may commit events of its own, and if it panics there is no half record.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write};
use std::ops::Deref;
use std::panic::{self, AssertUnwindSafe};

use jfr_format::write::STRING_LIMIT;

use crate::buffer::loss;

/// One character more than the encoder takes, so that it marks the cut.
const LIMIT: usize = STRING_LIMIT + 4;

/// How many buffers a thread keeps for later.
const SPARES: usize = 32;

thread_local! {
    static SPARE: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    /// Whether this thread is getting, growing or giving up a buffer, and so may be in the allocator.
    static MAY_ALLOCATE: Cell<bool> = const { Cell::new(false) };
}

/// A formatted value, in a buffer that the thread uses again.
#[derive(Debug)]
pub struct Text(String);

impl Text {
    /// Formats up to the limit for a string. If that panics, the event counts as lost.
    pub fn format(arguments: fmt::Arguments<'_>) -> Option<Self> {
        if MAY_ALLOCATE.get() {
            // The allocator commits, and this event's buffer would call it again without end.
            loss::count_one();
            return None;
        }
        let mut text = Self(allocating(|| {
            let spare = SPARE.try_with(|spares| spares.borrow_mut().pop());
            spare.ok().flatten().unwrap_or_else(|| String::with_capacity(256))
        }));
        let formatted = panic::catch_unwind(AssertUnwindSafe(|| text.write_fmt(arguments)));
        formatted.inspect_err(|_| loss::count_one()).ok().map(|_| text)
    }
}

/// No text is formatted during `action`, which therefore has the spares to itself.
fn allocating<T>(action: impl FnOnce() -> T) -> T {
    MAY_ALLOCATE.set(true);
    let result = action();
    MAY_ALLOCATE.set(false);
    result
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
        let mut buffer = std::mem::take(&mut self.0);
        buffer.clear();
        // While the thread exits there are no spares, and the buffer is freed with the closure.
        _ = allocating(|| {
            SPARE.try_with(|spares| {
                let mut spares = spares.borrow_mut();
                if spares.len() < SPARES {
                    spares.push(buffer);
                }
            })
        });
    }
}
