//! The distribution of many durations, in bounded memory.

use jfr_annotations::histogram;

/// Up to this many durations are kept as they are, which takes no more room than a histogram.
const EXACT: usize = 4096;

/// Each doubling has 128 buckets, so a bucket is less than 1% wide.
type Buckets = histogram::Buckets<7>;

/// Durations, in nanoseconds.
#[derive(Default)]
pub(super) struct Latencies {
    exact: Vec<u64>,
    /// The count of each bucket. Empty while the durations are kept exactly.
    histogram: Vec<u64>,
    count: u64,
    max: u64,
    total: u128,
}

impl Latencies {
    pub(super) fn add(&mut self, nanos: u128) {
        let nanos = nanos.min(i64::MAX as u128) as u64;
        self.count += 1;
        self.max = self.max.max(nanos);
        self.total += u128::from(nanos);
        if self.count <= EXACT as u64 {
            self.exact.push(nanos);
            return;
        }
        for earlier in std::mem::take(&mut self.exact) {
            self.add_to_histogram(earlier);
        }
        self.add_to_histogram(nanos);
    }

    fn add_to_histogram(&mut self, nanos: u64) {
        let index = Buckets::index_of(nanos);
        if index >= self.histogram.len() {
            // The vector grows by the buckets of whole doublings, and takes no spare memory.
            let length = (index + 1).next_multiple_of(128);
            self.histogram.reserve_exact(length - self.histogram.len());
            self.histogram.resize(length, 0);
        }
        self.histogram[index] += 1;
    }

    /// The bytes that it holds on the heap.
    pub(super) fn size(&self) -> usize {
        (self.exact.capacity() + self.histogram.capacity()) * size_of::<u64>()
    }

    pub(super) fn total(&self) -> u128 {
        self.total
    }

    /// The mean, p50, p99, maximum and total, unless there are no durations.
    pub(super) fn figures(mut self) -> Option<[u128; 5]> {
        let mean = self.total.checked_div(self.count.into())?;
        self.exact.sort_unstable();
        let percentile = |percent: u64| {
            if self.histogram.is_empty() {
                return self.exact[(self.count * percent).div_ceil(100) as usize - 1];
            }
            let bucket = Buckets::percentile(self.histogram.iter().copied(), percent);
            self.max.min(*bucket.end())
        };
        Some([mean, percentile(50).into(), percentile(99).into(), self.max.into(), self.total])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(durations: impl IntoIterator<Item = u128>) -> [u128; 5] {
        let mut latencies = Latencies::default();
        durations.into_iter().for_each(|nanos| latencies.add(nanos));
        assert!(latencies.size() < 64 << 10);
        latencies.figures().unwrap()
    }

    #[test]
    fn a_few_durations_give_exact_figures() {
        assert_eq!(figures([7]), [7; 5]);
        assert_eq!(figures((1..=1000).rev()), [500, 500, 990, 1000, 500_500]);
    }

    #[test]
    fn many_durations_give_percentiles_less_than_one_percent_too_high() {
        let [mean, p50, p99, max, total] = figures((1..=100_000).map(|micros| micros * 1000));
        assert_eq!([mean, max, total], [50_000_500, 100_000_000, 5_000_050_000_000]);
        assert!((50_000_000..50_500_000).contains(&p50), "{p50}");
        assert!((99_000_000..99_990_000).contains(&p99), "{p99}");
    }

    #[test]
    fn the_shortest_and_the_longest_duration_fit() {
        let [_, p50, p99, ..] = figures([0, 0, u128::MAX].repeat(EXACT));
        assert_eq!([p50, p99], [0, i64::MAX as u128]);
    }
}
