//! Pieces of mapped memory whose sizes are powers of two, taken and given back without a lock.
//!
//! Each size has a list of free pieces. Nothing is ever unmapped, so a thread may read the link of a
//! piece that another thread has just taken. Each list's head counts its changes, so the reader's
//! compare-and-swap then fails, even if the same piece is first again (the ABA problem).

#![allow(unsafe_code)]

use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{mem, slice};

use memmap2::MmapMut;

/// The size of the smallest piece. Every piece is aligned to it.
const SMALLEST: usize = 128;
const SIZES: usize = 24;

/// Smaller pieces are cut from a mapping of this size. It is also the largest size of a page.
const SLAB: usize = 64 << 10;

/// The bits of a list's head that hold the first piece's address, divided by [`SMALLEST`]. The
/// others count the changes.
const ADDRESS_MASK: u64 = (1 << 41) - 1;

static FREE: [AtomicU64; SIZES] = [const { AtomicU64::new(0) }; SIZES];

/// What a piece begins with. Its bytes follow.
#[repr(C)]
struct PieceHeader {
    /// The next free piece, as in a list's head.
    next: AtomicU64,
    /// The piece's size, including this header. It never changes.
    size: usize,
}

/// The sole right to a piece. It has no destructor, and is leaked unless it is given back.
#[derive(Debug)]
pub(super) struct Piece(NonNull<PieceHeader>);

// SAFETY: it owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Piece {}
// SAFETY: a shared reference gives only a shared reference to the bytes.
unsafe impl Sync for Piece {}

impl Piece {
    /// A piece of at least `capacity` bytes, unless no memory can be mapped.
    pub(super) fn take(capacity: usize) -> Option<Self> {
        let size = capacity.checked_add(size_of::<PieceHeader>())?;
        let size = size.checked_next_power_of_two()?.max(SMALLEST);
        Self::pop(free_list(size)?).or_else(|| Self::map(size))
    }

    pub(super) fn give_back(self) {
        let size = self.header().size;
        #[cfg(target_os = "linux")]
        if size > SLAB {
            // SAFETY: these are whole pages of the piece, which may as well be zeros.
            unsafe {
                libc::madvise(
                    self.0.byte_add(SLAB).as_ptr().cast(),
                    size - SLAB,
                    libc::MADV_DONTNEED,
                )
            };
        }
        let Some(list) = free_list(size) else { return };
        let address = (self.0.as_ptr().expose_provenance() / SMALLEST) as u64;
        let push = |head| {
            self.header().next.store(head & ADDRESS_MASK, Relaxed);
            Some(changed(head, address))
        };
        _ = list.fetch_update(Release, Relaxed, push);
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.header().size - size_of::<PieceHeader>()
    }

    /// The piece's bytes, which still hold what its last user wrote.
    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes after the header are mapped, initialised, and this piece's alone.
        unsafe { slice::from_raw_parts(self.0.add(1).as_ptr().cast(), self.capacity()) }
    }

    #[inline]
    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`.
        unsafe { slice::from_raw_parts_mut(self.0.add(1).as_ptr().cast(), self.capacity()) }
    }

    #[inline]
    fn header(&self) -> &PieceHeader {
        // SAFETY: `map` wrote the header, which stays mapped and is changed only atomically.
        unsafe { self.0.as_ref() }
    }

    fn pop(list: &AtomicU64) -> Option<Self> {
        let first = |head: u64| {
            let address = (head & ADDRESS_MASK) as usize * SMALLEST;
            NonNull::new(ptr::with_exposed_provenance_mut::<PieceHeader>(address))
        };
        let unlink = |head| {
            // SAFETY: as in `header`, which holds even if another thread has taken the piece.
            let header = unsafe { first(head)?.as_ref() };
            Some(changed(head, header.next.load(Relaxed)))
        };
        first(list.fetch_update(Acquire, Acquire, unlink).ok()?).map(Self)
    }

    /// Maps new pieces of this size, keeps one, and puts the others into their list.
    #[cold]
    fn map(size: usize) -> Option<Self> {
        let _errno = crate::base::os::KeptErrno::new();
        let mut mapping = MmapMut::map_anon(size.max(SLAB)).ok()?;
        let start = NonNull::new(mapping.as_mut_ptr())?;
        let len = mapping.len();
        if ((start.addr().get() + len) / SMALLEST) as u64 > ADDRESS_MASK {
            return None;
        }
        mem::forget(mapping);
        let mut pieces = (0..len).step_by(size).map(|offset| {
            // SAFETY: the piece is within the new mapping, and is aligned.
            unsafe {
                let header = start.add(offset).cast();
                header.write(PieceHeader { next: AtomicU64::new(0), size });
                Self(header)
            }
        });
        let kept = pieces.next();
        for piece in pieces {
            piece.give_back();
        }
        kept
    }
}

fn free_list(size: usize) -> Option<&'static AtomicU64> {
    FREE.get((size / SMALLEST).ilog2() as usize)
}

/// The head that follows `head`, with `address` as its first piece.
fn changed(head: u64, address: u64) -> u64 {
    (head | ADDRESS_MASK).wrapping_add(1) | address
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn no_two_threads_ever_hold_the_same_bytes() {
        let work = |mark: u8| {
            for round in 0..20_000 {
                let mut pieces = [1, 100, 113 + round % 900].map(|len| {
                    let piece = Piece::take(len).unwrap();
                    assert!(piece.capacity() >= len);
                    piece
                });
                for (piece, mark) in pieces.iter_mut().zip(mark..) {
                    piece.bytes_mut().fill(mark);
                }
                for (piece, mark) in pieces.into_iter().zip(mark..) {
                    assert_eq!([piece.bytes()[0], piece.bytes()[piece.capacity() - 1]], [mark; 2]);
                    piece.give_back();
                }
            }
        };
        thread::scope(|scope| {
            for mark in [0, 10, 20, 30] {
                scope.spawn(move || work(mark));
            }
        });
    }
}
