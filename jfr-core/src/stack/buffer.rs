//! Lends a walk its buffer, on the thread's own stack, and interns what it finds.

use super::Captured;
use super::table::{Table, Walked};
use crate::base::config::{DEFAULT_DEPTH, MAX_DEPTH};

/// Interns the stack of at most `depth` frames that `walk` finds.
///
/// Only a stack that is really deep is walked again with a larger buffer, so that a high limit
/// costs a thread with a small stack nothing.
pub(super) fn intern(
    table: &Table,
    depth: usize,
    mut walk: impl FnMut(&mut [usize]) -> Walked<'_>,
) -> Captured {
    attempt::<DEFAULT_DEPTH>(table, depth, &mut walk)
        .or_else(|| attempt::<{ MAX_DEPTH / 4 }>(table, depth, &mut walk))
        .or_else(|| attempt::<MAX_DEPTH>(table, depth, &mut walk))
        .unwrap_or(Captured::Nothing)
}

/// Gives `None` if `N` frames are too few.
#[inline(never)]
fn attempt<const N: usize>(
    table: &Table,
    depth: usize,
    walk: &mut impl FnMut(&mut [usize]) -> Walked<'_>,
) -> Option<Captured> {
    let mut buffer = [0; N];
    match walk(&mut buffer[..depth.min(N)]) {
        Walked { truncated: true, .. } if N < depth => None,
        Walked { addresses: [], .. } => Some(Captured::Nothing),
        walked => Some(table.intern(walked).map_or(Captured::TableFull, Captured::Stack)),
    }
}
