//! Which pages of the arena are taken: one bit each, claimed without a lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::base::sync::{AtomicU64, AtomicUsize};

const WORD: usize = u64::BITS as usize;

#[derive(Debug)]
pub(super) struct PageMap {
    words: Box<[AtomicU64]>,
    free: AtomicUsize,
}

/// Pages that follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub(super) first: usize,
    pub(super) count: usize,
}

impl PageMap {
    /// A map of at most this many pages, all free.
    pub(super) fn new(pages: usize) -> Self {
        let words: Box<[_]> = (0..pages / WORD).map(|_| AtomicU64::new(0)).collect();
        Self { free: AtomicUsize::new(words.len() * WORD), words }
    }

    pub(super) fn len(&self) -> usize {
        self.words.len() * WORD
    }

    pub(super) fn taken(&self) -> usize {
        self.len().saturating_sub(self.free.load(Relaxed))
    }

    /// Claims at least `count` pages: the lowest that are free, so that few are ever touched.
    ///
    /// Runs are rounded up and aligned, so that freed ones join into larger ones by themselves.
    pub(super) fn claim(&self, count: usize) -> Option<Run> {
        let count =
            if count > WORD { count.next_multiple_of(WORD) } else { count.next_power_of_two() };
        if self.free.load(Relaxed) < count {
            return None;
        }
        let first =
            if count > WORD { self.claim_words(count / WORD) } else { self.claim_bits(count) }?;
        self.free.fetch_sub(count, Relaxed);
        Some(Run { first, count })
    }

    /// Frees a run. What was done to its pages happens before their next claim.
    pub(super) fn release(&self, run: Run) {
        self.free.fetch_add(run.count, Relaxed);
        let bits = low_bits(run.count.min(WORD)) << (run.first % WORD);
        for word in &self.words[run.first / WORD..][..run.count.div_ceil(WORD)] {
            word.fetch_and(!bits, Release);
        }
    }

    fn claim_bits(&self, count: usize) -> Option<usize> {
        let bits = low_bits(count);
        let free_place = |taken: u64| match taken {
            u64::MAX => None,
            _ => (0..WORD).step_by(count).find(|place| taken & bits << place == 0),
        };
        self.words.iter().enumerate().find_map(|(index, word)| {
            let claim = |taken| Some(taken | bits << free_place(taken)?);
            Some(index * WORD + free_place(word.fetch_update(Acquire, Relaxed, claim).ok()?)?)
        })
    }

    /// Searches from the top, where small runs have left the fewest gaps.
    fn claim_words(&self, count: usize) -> Option<usize> {
        let index = self.words.windows(count).rposition(|words| {
            let claim =
                |word: &&AtomicU64| word.compare_exchange(0, u64::MAX, Acquire, Relaxed).is_ok();
            let claimed = words.iter().take_while(claim).count();
            if claimed < count {
                words[..claimed].iter().for_each(|word| word.store(0, Release));
            }
            claimed == count
        })?;
        Some(index * WORD)
    }
}

fn low_bits(count: usize) -> u64 {
    u64::MAX >> (WORD - count)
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
            let mut held: Vec<Run> = Vec::new();
            for (count, release) in steps {
                if release && !held.is_empty() {
                    map.release(held.swap_remove(count % held.len()));
                } else if let Some(run) = map.claim(count) {
                    prop_assert!(run.count >= count && run.first + run.count <= 512);
                    let apart = |other: &Run| {
                        other.first >= run.first + run.count || run.first >= other.first + other.count
                    };
                    prop_assert!(held.iter().all(apart));
                    held.push(run);
                }
            }
            held.into_iter().for_each(|run| map.release(run));
            prop_assert_eq!(map.claim(512), Some(Run { first: 0, count: 512 }));
            prop_assert_eq!(map.claim(1), None);
        }
    }
}
