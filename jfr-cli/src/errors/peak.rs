//! The highest rate of a site's errors, from reports that may cover any length of time.

use std::ops::Range;
use std::time::{Duration, SystemTime};

/// No rate is taken over less, since a dump or a stop can cut a report down to an instant.
const SECOND: Duration = Duration::from_secs(1);

/// Short reports are added up while they fit in this. Each of them ends a little late.
const WINDOW: Duration = Duration::from_millis(1100);

#[derive(Default)]
pub(super) struct Peak {
    /// The time that the latest reports cover, and their errors.
    window: Option<(Range<SystemTime>, f64)>,
    highest: Option<f64>,
}

impl Peak {
    pub(super) fn add(&mut self, time: Range<SystemTime>, errors: f64) {
        let since = |start| time.end.duration_since(start).unwrap_or_default();
        let (start, errors) = match self.window.take() {
            // Files that were joined can go back in time.
            Some((open, earlier)) if open.end < time.end && since(open.start) <= WINDOW => {
                (open.start, earlier + errors)
            }
            _ => (time.start, errors),
        };
        let rate = errors / since(start).max(SECOND).as_secs_f64();
        self.highest = Some(rate.max(self.highest.unwrap_or(0.0)));
        self.window = Some((start..time.end, errors));
    }

    /// The highest rate in errors a second, if there was a report.
    pub(super) fn rate(&self) -> Option<f64> {
        self.highest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peak(reports: &[(u64, u64, u32)]) -> f64 {
        let at = |millis| SystemTime::UNIX_EPOCH + Duration::from_millis(millis);
        let mut peak = Peak::default();
        for &(start, end, errors) in reports {
            peak.add(at(start)..at(end), errors.into());
        }
        peak.rate().unwrap()
    }

    #[test]
    fn a_report_of_an_instant_does_not_raise_the_peak() {
        assert_eq!(peak(&[(0, 1000, 100), (1000, 2000, 40), (2000, 2001, 5)]), 100.0);
        assert_eq!(peak(&[(7, 7, 5)]), 5.0);
    }

    #[test]
    fn a_second_that_dumps_have_split_counts_as_one() {
        assert_eq!(peak(&[(0, 300, 30), (300, 301, 1), (301, 1000, 69), (1000, 2000, 80)]), 100.0);
    }

    #[test]
    fn a_long_report_gives_its_mean() {
        assert_eq!(peak(&[(0, 10_000, 500)]), 50.0);
    }

    #[test]
    fn reports_that_are_far_apart_or_repeated_are_not_added_up() {
        assert_eq!(peak(&[(0, 100, 7), (5000, 5100, 8), (5000, 5100, 8), (0, 100, 7)]), 8.0);
    }
}
