//! Walks the stack with the platform's own unwinder: slow, but available everywhere.
#![allow(unsafe_code)]

use super::paths::{Anchor, Call, CallPath, LONGEST};
use super::table::{Table, Walked};
use super::{CallSite, Captured, buffer};

pub(super) fn capture(site: &CallSite, table: &Table, depth: usize) -> Captured {
    buffer::intern(table, depth, |buffer| walk(site, buffer))
}

/// Fills `buffer` with the return addresses from the site's frame outwards.
fn walk<'a>(site: &CallSite, buffer: &'a mut [usize]) -> Walked<'a> {
    // The site is a local of its frame, which is thus the last whose stack pointer is not above it.
    let site = std::ptr::from_ref(site).addr();
    let (mut len, mut truncated) = (0, false);
    let mut last_below_site = None;

    trace(|frame| {
        let address = frame.ip().addr();
        if len == 0 {
            if frame.sp().addr() <= site {
                // Where the platform gives no stack pointers, the site's frame cannot be found.
                last_below_site = (!frame.sp().is_null()).then_some(address);
                return true;
            }
            let Some(first) = last_below_site else { return false };
            buffer[0] = first;
            len = 1;
        }
        if address == 0 {
            return false;
        }
        match buffer.get_mut(len) {
            Some(slot) => (*slot, len) = (address, len + 1),
            None => truncated = true,
        }
        !truncated
    });
    Walked { addresses: &buffer[..len], truncated }
}

/// Only on Linux does the unwinder tell the function of a frame, so elsewhere every path is empty.
pub(super) fn path(site: &CallSite, anchor: Anchor) -> CallPath {
    if !cfg!(target_os = "linux") {
        return CallPath::EMPTY;
    }
    let site = std::ptr::from_ref(site).addr();
    let (mut calls, mut len) = ([Call::default(); LONGEST + 1], 0);
    trace(|frame| {
        if frame.sp().addr() > anchor.0 || len == calls.len() {
            return false;
        }
        len = if frame.sp().addr() <= site { 0 } else { len };
        calls[len] =
            Call { function: frame.symbol_address().addr(), return_address: frame.ip().addr() };
        len += 1;
        true
    });
    // The last is the anchor's.
    if len > 1 { CallPath::of(&calls[..len - 1]) } else { CallPath::EMPTY }
}

fn trace(visit: impl FnMut(&backtrace::Frame) -> bool) {
    if cfg!(any(unix, all(windows, target_pointer_width = "64"))) {
        // SAFETY: Here `backtrace` calls `_Unwind_Backtrace` or `RtlVirtualUnwind`, which are
        // thread-safe. Its lock is for `dbghelp` and for naming, and would make threads queue.
        unsafe { backtrace::trace_unsynchronized(visit) }
    } else {
        backtrace::trace(visit);
    }
}
