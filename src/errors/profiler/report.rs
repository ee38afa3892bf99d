//! The two periodic reports, which both tell what each site has had since their last.

use std::time::Duration;

use jfr_annotations::settings::Period;

use super::sites::Names;
use super::state::State;

#[derive(Debug, Default)]
pub(super) struct Report {
    /// While it is enabled.
    schedule: Option<Period>,
    /// When it was last made, in which of the sampler's periods, and each site's total then.
    made: Duration,
    made_in: u64,
    totals: Vec<u64>,
    pub(super) due: Option<Duration>,
}

/// The sites that have had errors in some time, and how many.
#[derive(Debug, Default)]
pub(super) struct News {
    pub(super) time: Duration,
    pub(super) counts: Vec<(&'static Names, u64)>,
}

impl Report {
    pub(super) fn is_enabled(&self) -> bool {
        self.schedule.is_some()
    }

    pub(super) fn interval(&self) -> Option<Duration> {
        self.schedule?.interval
    }

    /// Follows the settings. Errors from a time in which it was disabled are never reported.
    pub(super) fn configure(&mut self, schedule: Option<Period>, now: Duration, state: &State) {
        if !self.is_enabled() && schedule.is_some() {
            self.take(now, state);
        }
        if std::mem::replace(&mut self.schedule, schedule) != schedule {
            self.due = self.interval().map(|interval| now + interval);
        }
    }

    /// Begins the next interval if the present one is over. Returns whether the report is due.
    pub(super) fn advance(&mut self, now: Duration) -> bool {
        let is_due = self.due.is_some_and(|due| due <= now);
        if is_due {
            self.due = self.interval().map(|interval| now + interval);
        }
        is_due
    }

    /// The errors since the last call.
    pub(super) fn take(&mut self, now: Duration, state: &State) -> News {
        let State { sites, sampler, .. } = state;
        self.totals.resize(sites.all.len(), 0);
        let mut news = News { time: now.saturating_sub(self.made), counts: Vec::new() };
        for (index, (site, reported)) in sites.all.iter().zip(&mut self.totals).enumerate() {
            // Adding up every thread's counter is the cost here, and most sites are silent.
            if sampler.last_period_of(index) + 1 >= self.made_in {
                let total = site.total();
                news.counts.extend((total > *reported).then(|| (site.names, total - *reported)));
                *reported = total;
            }
        }
        (self.made, self.made_in) = (now, sampler.period());
        news
    }
}
