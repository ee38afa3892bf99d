//! Which pages of the arena are taken: one bit each, claimed without a lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::base::sync::{AtomicU64, AtomicUsize};

const WORD_BITS: usize = u64::BITS as usize;

#[derive(Debug)]
pub(super) struct PageMap {
    words: Box<[AtomicU64]>,
    free: AtomicUsize,
}

/// Consecutive pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PageRange {
    pub(super) first: usize,
    pub(super) count: usize,
}

impl PageMap {
    /// A map of at most this many pages, all free.
    pub(super) fn new(pages: usize) -> Self {
        let words: Box<[_]> = (0..pages / WORD_BITS).map(|_| AtomicU64::new(0)).collect();
        Self { free: AtomicUsize::new(words.len() * WORD_BITS), words }
    }

    pub(super) fn len(&self) -> usize {
        self.words.len() * WORD_BITS
    }

    pub(super) fn taken(&self) -> usize {
        self.len().saturating_sub(self.free.load(Relaxed))
    }

    /// Claims at least `count` pages: the lowest that are free, so that few are ever touched.
    ///
    /// Ranges are rounded up and aligned, so that freed ones join into larger ones without extra work.
    pub(super) fn claim(&self, count: usize) -> Option<PageRange> {
        let count = if count > WORD_BITS {
            count.next_multiple_of(WORD_BITS)
        } else {
            count.next_power_of_two()
        };
        if self.free.load(Relaxed) < count {
            return None;
        }
        let first = if count > WORD_BITS {
            self.claim_words(count / WORD_BITS)
        } else {
            self.claim_bits(count)
        }?;
        self.free.fetch_sub(count, Relaxed);
        Some(PageRange { first, count })
    }

    /// Frees a range. What was done to its pages happens before their next claim.
    pub(super) fn release(&self, range: PageRange) {
        self.free.fetch_add(range.count, Relaxed);
        let bits = low_bits(range.count.min(WORD_BITS)) << (range.first % WORD_BITS);
        for word in &self.words[range.first / WORD_BITS..][..range.count.div_ceil(WORD_BITS)] {
            word.fetch_and(!bits, Release);
        }
    }

    /// Claims `count` pages within one word of the map, and returns the first.
    fn claim_bits(&self, count: usize) -> Option<usize> {
        let bits = low_bits(count);
        let free_offset = |taken: u64| match taken {
            u64::MAX => None,
            _ => (0..WORD_BITS).step_by(count).find(|offset| taken & bits << offset == 0),
        };
        self.words.iter().enumerate().find_map(|(index, word)| {
            let claim = |taken| Some(taken | bits << free_offset(taken)?);
            Some(index * WORD_BITS + free_offset(word.fetch_update(Acquire, Relaxed, claim).ok()?)?)
        })
    }

    /// Claims `count` whole words of the map, and returns the first page. The search begins at the
    /// top, where small ranges are rarest.
    fn claim_words(&self, count: usize) -> Option<usize> {
        let index = self.words.windows(count).rposition(|words| {
            let claim =
                |word: &&AtomicU64| word.compare_exchange(0, u64::MAX, Acquire, Relaxed).is_ok();
            let claimed = words.iter().take_while(claim).count();
            if claimed < count {
                for word in &words[..claimed] {
                    word.store(0, Release);
                }
            }
            claimed == count
        })?;
        Some(index * WORD_BITS)
    }
}

fn low_bits(count: usize) -> u64 {
    u64::MAX >> (WORD_BITS - count)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn runs_never_overlap_and_all_come_back(
            steps in prop::collection::vec((prop_oneof![1..20usize, 1..200usize], any::<bool>()), 0..100),
        ) {
            let map = PageMap::new(512);
            let mut claimed: Vec<PageRange> = Vec::new();
            for (count, release) in steps {
                if release && !claimed.is_empty() {
                    map.release(claimed.swap_remove(count % claimed.len()));
                } else if let Some(range) = map.claim(count) {
                    prop_assert!(range.count >= count && range.first + range.count <= 512);
                    let apart = |other: &PageRange| {
                        other.first >= range.first + range.count || range.first >= other.first + other.count
                    };
                    prop_assert!(claimed.iter().all(apart));
                    claimed.push(range);
                }
            }
            claimed.into_iter().for_each(|range| map.release(range));
            prop_assert_eq!(map.claim(512), Some(PageRange { first: 0, count: 512 }));
            prop_assert_eq!(map.claim(1), None);
        }
    }
}
