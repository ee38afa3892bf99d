//! An evenly spaced selection from a run of errors whose length is not known in advance.
//!
//! At first every error is a candidate. Whenever there are twice as many as are wanted, half of them
//! are dropped, and from then on half as many errors become candidates.

use fastrand::Rng;

/// Memory is reserved for choosing at most this many samples, however high the limits are.
const MOST_RESERVED: usize = 300;

#[derive(Debug)]
pub(super) struct Candidates<T> {
    /// In the order of time.
    held: Vec<T>,
    /// One in this many errors becomes a candidate.
    stride: u64,
}

impl<T> Default for Candidates<T> {
    fn default() -> Self {
        Self { held: Vec::new(), stride: 1 }
    }
}

impl<T> Candidates<T> {
    pub(super) fn len(&self) -> usize {
        self.held.len()
    }

    pub(super) fn stride(&self) -> u64 {
        self.stride
    }

    /// Makes room for all that [`Self::add`] will hold, so that it allocates no more.
    pub(super) fn reserve(&mut self, wanted: usize) {
        let most = 2 * wanted.min(MOST_RESERVED) + 2;
        self.held.reserve_exact(most.saturating_sub(self.held.len()));
    }

    /// Adds a candidate, and keeps enough of them to choose `wanted` samples from.
    pub(super) fn add(&mut self, candidate: T, wanted: usize, random: &mut Rng) {
        self.held.push(candidate);
        if self.held.len() / 2 > wanted {
            let mut index = 0;
            let mut kept_of_pair = 0;
            // At random, so that errors that take turns all have their chance.
            self.held.retain(|_| {
                if index % 2 == 0 {
                    kept_of_pair = index + random.usize(..2);
                }
                index += 1;
                index - 1 == kept_of_pair
            });
            self.stride = self.stride.saturating_mul(2);
        }
    }

    /// Divides the candidates into `count` runs, and gives `emit` one of each with its weight.
    /// The weights add up to `errors`. `count` is at most `errors`, and at most [`Self::len`].
    /// A new selection then begins, in the same memory.
    pub(super) fn choose(
        &mut self,
        count: usize,
        errors: u64,
        random: &mut Rng,
        mut emit: impl FnMut(T, u64),
    ) {
        // A candidate that arrives just after its period has ended has no error left to stand for.
        let len = (self.held.len() as u64).min(errors) as usize;
        let errors_before =
            |index: usize| (u128::from(errors) * index as u128 / len as u128) as u64;
        self.stride = 1;
        let mut held = self.held.drain(..);
        let mut next = 0;
        for run in 0..count {
            let start = run * len / count;
            let end = (run + 1) * len / count;
            let chosen = random.usize(start..end);
            if let Some(candidate) = held.nth(chosen - next) {
                emit(candidate, errors_before(end) - errors_before(start));
            }
            next = chosen + 1;
        }
    }
}
