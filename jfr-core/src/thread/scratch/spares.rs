//! The pieces that a thread keeps for its next values, so that threads rarely contend for the pool.

use super::pool::Piece;
use crate::thread;

const MOST_PIECES: usize = 16;

/// The capacity of the largest piece that is kept. It has room for the longest string.
const LARGEST_PIECE: usize = 128 << 10;

/// A stack of free pieces.
pub(in crate::thread) struct Spares {
    pieces: [Option<Piece>; MOST_PIECES],
    len: usize,
}

impl Spares {
    pub(in crate::thread) const fn new() -> Self {
        Self { pieces: [const { None }; MOST_PIECES], len: 0 }
    }

    /// Returns every piece to the pool.
    pub(in crate::thread) fn release_all(&mut self) {
        while let Some(piece) = self.pop() {
            piece.give_back();
        }
    }

    #[inline]
    fn pop(&mut self) -> Option<Piece> {
        self.len = self.len.checked_sub(1)?;
        self.pieces[self.len].take()
    }

    /// Moves the piece out of `piece`, if there is room for it.
    #[inline]
    fn keep(&mut self, piece: &mut Option<Piece>) {
        if let Some(free) = self.pieces.get_mut(self.len) {
            *free = piece.take();
            self.len += 1;
        }
    }
}

/// A piece of any size, unless no memory can be mapped.
#[inline]
pub(super) fn take() -> Option<Piece> {
    let spare = thread::with(|state| state.spares.try_with(Spares::pop)).flatten();
    spare.or_else(|| Piece::take(0))
}

/// Keeps the piece as a spare of this thread, or else returns it to the pool.
#[inline]
pub(super) fn give_back(piece: Piece) {
    let is_small = piece.capacity() <= LARGEST_PIECE;
    let mut piece = Some(piece);
    thread::with(|state| {
        if is_small && state.watch_exit() {
            state.spares.try_with(|spares| spares.keep(&mut piece));
        }
    });
    if let Some(piece) = piece {
        piece.give_back();
    }
}
