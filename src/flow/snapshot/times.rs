//! The figures of one flow or block.

use std::time::Duration;

/// How often a flow or a block ran, and how long that took. Percentiles are within about 3%, and the
/// rest is exact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Times {
    pub(in crate::flow) count: u64,
    pub(in crate::flow) min: Duration,
    pub(in crate::flow) max: Duration,
    pub(in crate::flow) total: Duration,
    pub(in crate::flow) own: Duration,
    pub(in crate::flow) percentiles: [Duration; 3],
}

impl Times {
    /// How often it ran.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The shortest run.
    #[must_use]
    pub fn min(&self) -> Duration {
        self.min
    }

    /// The mean of the runs.
    #[must_use]
    pub fn mean(&self) -> Duration {
        Duration::from_nanos(self.total.as_nanos() as u64 / self.count.max(1))
    }

    /// The longest run.
    #[must_use]
    pub fn max(&self) -> Duration {
        self.max
    }

    /// The median.
    #[must_use]
    pub fn p50(&self) -> Duration {
        self.percentiles[0]
    }

    /// Nine runs in ten took no longer.
    #[must_use]
    pub fn p90(&self) -> Duration {
        self.percentiles[1]
    }

    /// 99 runs in 100 took no longer.
    #[must_use]
    pub fn p99(&self) -> Duration {
        self.percentiles[2]
    }

    /// All runs together.
    #[must_use]
    pub fn total(&self) -> Duration {
        self.total
    }

    /// The part of the total in which none of its children was open.
    #[must_use]
    pub fn self_time(&self) -> Duration {
        self.own
    }
}
