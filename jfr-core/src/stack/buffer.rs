//! Gives an unwinder a buffer on the thread's own stack, and stores the frames that it finds.

use super::Captured;
use super::table::{StackTable, WalkedStack};
use crate::base::config::{DEFAULT_DEPTH, MAX_DEPTH};

/// Has `walk` find at most `depth` frames, and looks them up in the table or adds them.
///
/// Only a stack that is really deep is walked again with a larger buffer, so that a high limit
/// costs a thread with a small stack nothing.
pub(super) fn intern(
    table: &StackTable,
    depth: usize,
    mut walk: impl FnMut(&mut [usize]) -> WalkedStack<'_>,
) -> Captured {
    attempt::<DEFAULT_DEPTH>(table, depth, &mut walk)
        .or_else(|| attempt::<{ MAX_DEPTH / 4 }>(table, depth, &mut walk))
        .or_else(|| attempt::<MAX_DEPTH>(table, depth, &mut walk))
        .unwrap_or(Captured::Nothing)
}

/// Walks with a buffer of `N` frames. Gives `None` if the stack needs a larger one.
#[inline(never)]
fn attempt<const N: usize>(
    table: &StackTable,
    depth: usize,
    walk: &mut impl FnMut(&mut [usize]) -> WalkedStack<'_>,
) -> Option<Captured> {
    let mut buffer = [0; N];
    match walk(&mut buffer[..depth.min(N)]) {
        WalkedStack { truncated: true, .. } if N < depth => None,
        WalkedStack { addresses: [], .. } => Some(Captured::Nothing),
        walked => Some(table.intern(walked).map_or(Captured::TableFull, Captured::Stack)),
    }
}
