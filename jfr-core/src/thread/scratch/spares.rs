//! The pieces that a thread keeps for its next values, so that threads rarely meet in the pool.

use std::cell::RefCell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use super::pool::Piece;
use crate::thread::{self, Possession};

const MOST: usize = 16;

/// The capacity of the largest piece that is kept. It has room for the longest string.
const LARGEST: usize = 128 << 10;

thread_local! {
    static SPARES: RefCell<Spares> =
        const { RefCell::new(Spares { pieces: [const { None }; MOST], len: 0 }) };
}

struct Spares {
    pieces: [Option<Piece>; MOST],
    len: usize,
}

/// A piece of any size, unless no memory can be mapped.
#[inline]
pub(super) fn take() -> Option<Piece> {
    pop().or_else(|| Piece::take(0))
}

#[inline]
pub(super) fn give_back(piece: Piece) {
    let may_keep = piece.capacity() <= LARGEST
        && thread::release_at_exit(Possession::ScratchBuffers, release_all);
    let mut piece = Some(piece);
    if may_keep {
        with_spares(|spares| {
            *spares.pieces.get_mut(spares.len)? = piece.take();
            spares.len += 1;
            Some(())
        });
    }
    if let Some(piece) = piece {
        piece.give_back();
    }
}

#[inline]
fn pop() -> Option<Piece> {
    with_spares(|spares| {
        spares.len = spares.len.checked_sub(1)?;
        spares.pieces[spares.len].take()
    })
}

fn release_all() {
    while let Some(piece) = pop() {
        piece.give_back();
    }
}

/// Gives `None` in a signal handler that has interrupted another use of the spares.
#[inline]
fn with_spares<T>(action: impl FnOnce(&mut Spares) -> Option<T>) -> Option<T> {
    SPARES.with(|spares| {
        let mut spares = spares.try_borrow_mut().ok()?;
        // A signal handler must see the borrow for as long as the spares are in use.
        compiler_fence(SeqCst);
        let result = action(&mut spares);
        compiler_fence(SeqCst);
        result
    })
}
