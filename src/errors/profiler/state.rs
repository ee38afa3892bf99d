//! The state of the error profiler that all threads share: the sites and the sampler.

use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use jfr_annotations::settings::{Settings, Throttle};
use jfr_core::Lock;

use super::events::{Error, Hotspot, Statistics};
use super::limits::{Limit, PERIOD, SampleLimits};
use super::sample::Candidate;
use super::sampler::Sampler;
use super::sites::Sites;
use crate::Event;

pub(super) static STATE: Lock<Option<SharedState>> = Lock::new(None);

pub(super) struct SharedState {
    pub(super) sites: Sites,
    pub(super) sampler: Sampler<Candidate>,
    /// The limits on samples, while `rust.Error` is enabled.
    limits: Option<SampleLimits>,
    /// Whether samples have stacks.
    pub(super) wants_stacks: bool,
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
            wants_stacks: false,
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
        kind: u64,
        kind_name: &str,
    ) -> usize {
        let on_new = |type_index| self.sampler.add_site(type_index);
        self.sites.index_of(location, type_name, kind, kind_name, on_new)
    }

    pub(super) fn is_recording(&self) -> bool {
        self.limits.is_some() || self.has_reports
    }

    /// Reads the merged settings of the recordings.
    pub(super) fn follow_settings(&mut self) {
        self.has_reports = wanted::<Statistics>().is_some() || wanted::<Hotspot>().is_some();
        let samples = wanted::<Error>();
        self.wants_stacks = samples.is_some_and(|settings| settings.stack_trace);
        let limits = samples.map(|settings| SampleLimits {
            overall: settings.throttle.into(),
            of_a_type: settings.type_throttle.unwrap_or(Throttle::OFF).into(),
        });
        if self.limits != limits {
            self.limits = limits;
            self.sampler.restart(limits.unwrap_or(NONE), |site| self.sites.all[site].total());
            self.period_end = self.origin.elapsed() + PERIOD;
        }
        self.publish();
    }

    /// Commits the samples that are chosen from the period's candidates, and begins the next period.
    pub(super) fn end_period(&mut self, now: Duration) {
        let sites = &self.sites.all;
        self.sampler.end_period(
            |site| sites[site].total(),
            |site, candidate, weight| candidate.commit(sites[site].names, weight),
        );
        self.period_end = now + PERIOD;
        self.publish();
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
