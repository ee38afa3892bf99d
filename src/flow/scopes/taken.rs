//! Remembers which scopes a run of a flow has taken.
//!
//! A scope is a plain number that nobody owns, so this is a bitmap of the latest million ids. A
//! scope that newer ones have pushed out counts as taken, so two runs never share one.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const IDS_IN_WORD: u64 = 32;
const WORDS: u64 = 1 << 15;

/// Consecutive ids go to words this far apart, so that threads do not share a cache line. It is
/// odd, so all words are used.
const STRIDE: u64 = 9;

/// The low half of a word has a bit for each id. The high half says how often the ids had gone
/// round the whole bitmap by then.
static TAKEN: [AtomicU64; WORDS as usize] = [const { AtomicU64::new(0) }; WORDS as usize];

/// Marks the scope as taken. Returns whether it was free.
#[inline]
pub(super) fn take(id: u64) -> bool {
    let group = id / IDS_IN_WORD;
    let round = group / WORDS;
    let bit = 1 << (id % IDS_IN_WORD);
    let with_bit = |word: u64| {
        // A word of an earlier round is smaller than an empty one of this round.
        let word = word.max(round << IDS_IN_WORD);
        let is_free = word >> IDS_IN_WORD == round && word & bit == 0;
        is_free.then_some(word | bit)
    };
    TAKEN[(group * STRIDE % WORDS) as usize].fetch_update(Relaxed, Relaxed, with_bit).is_ok()
}
