//! The buckets of every histogram of durations, in the flow profiler and in `rjfr`.
//!
//! Small values have a bucket each. Above those, each doubling of the value is divided into the same
//! number of buckets, so the relative error is bounded. The caller stores the counts.

use std::ops::RangeInclusive;

/// Buckets of which each doubling has `2^BITS`. A bucket's width is at most `1/2^BITS` of its
/// values.
#[derive(Clone, Copy, Debug)]
pub struct Buckets<const BITS: u32>;

impl<const BITS: u32> Buckets<BITS> {
    /// The index of the bucket that holds `value`.
    #[inline]
    pub const fn index_of(value: u64) -> usize {
        let shift = (value | 1 << BITS).ilog2() - BITS;
        ((shift as usize) << BITS) + (value >> shift) as usize
    }

    /// The values of the bucket in which a percentile lies. `counts` has each bucket's count, in
    /// the order of their indexes.
    pub fn percentile(
        counts: impl Iterator<Item = u64> + Clone,
        percent: u64,
    ) -> RangeInclusive<u64> {
        let rank = (counts.clone().sum::<u64>() * percent).div_ceil(100);
        let mut seen = 0;
        for (index, count) in counts.enumerate() {
            seen += count;
            if seen >= rank {
                return Self::values_of(index);
            }
        }
        0..=0
    }

    fn values_of(index: usize) -> RangeInclusive<u64> {
        let shift = (index >> BITS).saturating_sub(1);
        let lowest = ((index - (shift << BITS)) as u64) << shift;
        lowest..=lowest + ((1 << shift) - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_cover_all_values_without_a_gap() {
        let mut next = Some(0);
        for index in 0..=Buckets::<4>::index_of(u64::MAX) {
            let (lowest, highest) = Buckets::<4>::values_of(index).into_inner();
            assert_eq!(Some(lowest), next);
            assert_eq!([lowest, highest].map(Buckets::<4>::index_of), [index; 2]);
            next = highest.checked_add(1);
        }
        assert_eq!(next, None);
    }
}
