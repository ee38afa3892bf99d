//! How many events a chunk holds, so that a subscriber can be told what it missed.

use std::ops::AddAssign;

#[derive(Debug, Default)]
pub(crate) struct Tally {
    /// The events of each type, in the order of the registry.
    pub(crate) by_type: Vec<u64>,
    /// The events that the chunk reports as lost.
    pub(crate) lost: u64,
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.by_type.resize(self.by_type.len().max(other.by_type.len()), 0);
        self.by_type.iter_mut().zip(&other.by_type).for_each(|(sum, count)| *sum += count);
        self.lost += other.lost;
    }
}
