//! The distribution of many durations, in bounded memory.

use hdrhistogram::Histogram;

/// Up to this many durations are kept as they are, which takes no more room than a histogram.
const EXACT: usize = 4096;

/// A bucket of the histogram is less than 1% wide.
const DIGITS: u8 = 2;

/// Durations, in nanoseconds.
#[derive(Default)]
pub(super) struct Latencies {
    exact: Vec<u64>,
    histogram: Option<Box<Histogram<u64>>>,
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
        if let Some(histogram) = &mut self.histogram {
            return record(histogram, nanos);
        }
        if self.exact.len() < EXACT {
            return self.exact.push(nanos);
        }
        let mut histogram = Histogram::new(DIGITS).expect("the precision is a valid one");
        for nanos in std::mem::take(&mut self.exact).into_iter().chain([nanos]) {
            record(&mut histogram, nanos);
        }
        self.histogram = Some(Box::new(histogram));
    }

    /// The bytes that it holds on the heap.
    pub(super) fn size(&self) -> usize {
        let buckets = self.histogram.as_ref().map_or(0, |histogram| histogram.distinct_values());
        (self.exact.capacity() + buckets) * size_of::<u64>()
    }

    pub(super) fn total(&self) -> u128 {
        self.total
    }

    /// The mean, p50, p99, maximum and total, unless there are no durations.
    pub(super) fn figures(mut self) -> Option<[u128; 5]> {
        let mean = self.total.checked_div(self.count.into())?;
        self.exact.sort_unstable();
        let percentile = |percent: u64| match &self.histogram {
            Some(histogram) => histogram.value_at_percentile(percent as f64).min(self.max),
            None => self.exact[(self.count * percent).div_ceil(100) as usize - 1],
        };
        Some([mean, percentile(50).into(), percentile(99).into(), self.max.into(), self.total])
    }
}

fn record(histogram: &mut Histogram<u64>, nanos: u64) {
    histogram.record(nanos).expect("the histogram grows to hold any duration");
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
