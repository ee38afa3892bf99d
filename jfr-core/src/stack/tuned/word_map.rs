//! A hash map of fixed size from words to words, which threads read without writing anything.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::stack::words::Words;

/// Keeps the search short in a map that is nearly full.
const MAX_PROBES: usize = 64;

/// The first keys go into a small table of this many cache lines. If they were spread over the whole
/// map, each would have a page of its own, and in a busy program each lookup would miss the TLB.
const FRONT_LINES: usize = 128;
const LINE_WORDS: usize = 8;

/// Holds up to `WORDS / 2` entries, with linear probing. Neither a key nor a value may be 0.
///
/// Nothing is ever evicted, so two keys cannot keep pushing each other out.
pub(super) struct WordMap<const WORDS: usize> {
    front: Words<{ FRONT_LINES * LINE_WORDS }>,
    rest: Words<WORDS>,
}

impl<const WORDS: usize> WordMap<WORDS> {
    const SLOTS: usize = WORDS / 2;

    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { front: Words::new()?, rest: Words::new()? })
    }

    #[inline]
    pub(super) fn get(&self, key: u64) -> Option<u64> {
        self.probe(key)
            .find_map(|[held, value]| match held.load(Relaxed) {
                held if held == key => Some(value.load(Acquire)),
                0 => Some(0),
                _ => None,
            })
            .filter(|&value| value != 0)
    }

    /// Adds or replaces an entry. Gives `None` if there is no room for it.
    pub(super) fn set(&self, key: u64, value: u64) -> Option<()> {
        let claim_if_empty = |held| (held == 0).then_some(key);
        for [held, slot] in self.probe(key) {
            let claimed = held.fetch_update(Relaxed, Relaxed, claim_if_empty);
            if claimed.is_ok() || claimed == Err(key) {
                slot.store(value, Release);
                return Some(());
            }
        }
        None
    }

    /// Empties the map. Until it returns, `get` may give any value that the map has held.
    pub(super) fn clear(&self) {
        for word in self.front.iter().chain(&*self.rest) {
            word.store(0, Relaxed);
        }
    }

    /// The entries in which `key` may be: one line of the small table, and then some of the large one.
    #[inline]
    fn probe(&self, key: u64) -> impl Iterator<Item = &[AtomicU64; 2]> {
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let among = |count: usize| (hash >> (64 - count.ilog2())) as usize;
        let line = &self.front.as_chunks::<LINE_WORDS>().0[among(FRONT_LINES)];
        let (slots, _) = self.rest.as_chunks();
        let home = among(Self::SLOTS);
        let rest = (0..MAX_PROBES).map(move |step| &slots[(home + step) % Self::SLOTS]);
        line.as_chunks().0.iter().chain(rest)
    }
}
