//! A hash map of fixed size from words to words, which threads read without writing anything.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::stack::words::Words;

/// Keeps the search short in a map that is nearly full.
const MAX_PROBES: usize = 64;

/// Holds up to `WORDS / 2` entries, with linear probing. Neither a key nor a value may be 0.
///
/// Nothing is ever evicted, so two keys cannot keep pushing each other out.
pub(super) struct WordMap<const WORDS: usize>(Words<WORDS>);

impl<const WORDS: usize> WordMap<WORDS> {
    const SLOTS: usize = WORDS / 2;

    pub(super) fn new() -> io::Result<Self> {
        Words::new().map(Self)
    }

    #[inline]
    pub(super) fn get(&self, key: u64) -> Option<u64> {
        for [held, value] in self.probe(key) {
            match held.load(Relaxed) {
                held if held == key => return Some(value.load(Acquire)).filter(|&v| v != 0),
                0 => break,
                _ => {}
            }
        }
        None
    }

    /// Adds or replaces an entry. Gives `None` if there is no room for it.
    pub(super) fn set(&self, key: u64, value: u64) -> Option<()> {
        let claim = |held| (held == 0).then_some(key);
        let [_, slot] = self.probe(key).find(|[held, _]| {
            held.fetch_update(Relaxed, Relaxed, claim).err().is_none_or(|held| held == key)
        })?;
        slot.store(value, Release);
        Some(())
    }

    /// Empties the map. Until it returns, `get` may give any value that the map has held.
    pub(super) fn clear(&self) {
        self.0.iter().for_each(|word| word.store(0, Relaxed));
    }

    #[inline]
    fn probe(&self, key: u64) -> impl Iterator<Item = &[AtomicU64; 2]> {
        let (slots, _) = self.0.as_chunks();
        let home = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Self::SLOTS.ilog2())) as usize;
        (0..MAX_PROBES).map(move |step| &slots[(home + step) % Self::SLOTS])
    }
}
