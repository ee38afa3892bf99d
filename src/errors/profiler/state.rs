//! The state of the error profiler that all threads share: the sites and the sampler.

use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use jfr_annotations::settings::{Settings, Throttle};
use jfr_core::Lock;

use super::events::{Error, Hotspot, Statistics};
use super::sampler::{Allowance, Sampler};
use super::shares::{Limit, PERIOD, SampleLimits};
use super::sites::Sites;
use crate::Event;

pub(super) static STATE: Lock<Option<SharedState>> = Lock::new(None);

pub(super) struct SharedState {
    pub(super) sites: Sites,
    pub(super) sampler: Sampler,
    /// The limits on samples, while `rust.Error` is enabled.
    limits: Option<SampleLimits>,
    /// Whether `rust.ErrorStatistics` or `rust.ErrorHotspot` is enabled.
    has_reports: bool,
    /// Whether errors are counted even while no recording wants them, for the HTTP metrics.
    pub(super) counts_always: bool,
    /// The profiler's times are durations since this instant.
    pub(super) origin: Instant,
    pub(super) period_end: Duration,
}

const NO_SAMPLES: Limit = Limit { count: 0.0, window: PERIOD };
const NONE: SampleLimits = SampleLimits { overall: NO_SAMPLES, of_a_type: NO_SAMPLES };

impl SharedState {
    pub(super) fn new() -> Self {
        Self {
            sites: Sites::default(),
            sampler: Sampler::new(NONE, std::process::id().into()),
            limits: None,
            has_reports: false,
            counts_always: false,
            origin: Instant::now(),
            period_end: Duration::ZERO,
        }
    }

    pub(super) fn site_of(
        &mut self,
        location: &'static Location<'static>,
        type_name: &'static str,
    ) -> usize {
        self.sites.index_of(location, type_name, |type_index| self.sampler.add_site(type_index))
    }

    pub(super) fn ask(&mut self, site: usize, allowance: &mut Allowance) -> Option<u64> {
        self.sampler.ask(site, allowance, self.sites.all[site].total(), || self.origin.elapsed())
    }

    pub(super) fn is_recording(&self) -> bool {
        self.limits.is_some() || self.has_reports
    }

    /// Reads the merged settings of the recordings.
    pub(super) fn follow_settings(&mut self) {
        self.has_reports = wanted::<Statistics>().is_some() || wanted::<Hotspot>().is_some();
        let limits = wanted::<Error>().map(|settings| SampleLimits {
            overall: settings.throttle.into(),
            of_a_type: settings.type_throttle.unwrap_or(Throttle::OFF).into(),
        });
        let earlier = std::mem::replace(&mut self.limits, limits);
        if earlier.is_none() && limits.is_some() {
            self.sampler.forget(|site| self.sites.all[site].total());
        }
        if earlier != limits {
            self.begin_period(self.origin.elapsed());
        }
        self.publish();
    }

    pub(super) fn begin_period(&mut self, now: Duration) {
        let total_of = |site: usize| self.sites.all[site].total();
        self.sampler.begin_period(self.limits.unwrap_or(NONE), now, total_of);
        self.period_end = now + PERIOD;
    }

    /// Tells all threads the sampler's period, or that errors are not wanted.
    pub(super) fn publish(&self) {
        let is_wanted = self.is_recording() || self.counts_always;
        let period = if is_wanted { self.sampler.period() } else { 0 };
        super::PERIOD.store(if jfr_core::is_any_capture() { u64::MAX } else { period }, Relaxed);
    }
}

/// The type's merged settings, if a recording wants it.
pub(super) fn wanted<E: Event>() -> Option<Settings> {
    Some(E::__SLOT.settings()).filter(|it| it.enabled && it.threshold.least().is_some())
}
