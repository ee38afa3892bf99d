//! What all threads share of the profiler, and what the recorder thread does with it.

use std::panic::{Location, PanicHookInfo};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use jfr_annotations::settings::{Settings, Throttle};
use jfr_core::{ChunkEnd, Feature, Lock};

use super::events::{Error, Hotspot, Panic, Statistics};
use super::report::{News, Report};
use super::sampler::{Sampler, Turn};
use super::shares::{Limit, Limits, PERIOD};
use super::sites::Sites;
use crate::Event;

/// How long a panic waits for room, if the program floods the recorder.
const PANIC_PATIENCE: Duration = Duration::from_millis(500);

pub(super) static STATE: Lock<Option<State>> = Lock::new(None);

pub(super) struct State {
    pub(super) sites: Sites,
    pub(super) sampler: Sampler,
    /// While `rust.Error` is enabled.
    limits: Option<Limits>,
    statistics: Report,
    hotspots: Report,
    /// In errors a second.
    hotspot_rate: f64,
    is_capturing: bool,
    pub(super) counts_always: bool,
    /// All times are since this.
    origin: Instant,
    period_end: Duration,
}

const NO_SAMPLES: Limit = Limit { count: 0.0, window: PERIOD };
const NONE: Limits = Limits { overall: NO_SAMPLES, of_a_type: NO_SAMPLES };

impl State {
    fn new() -> Self {
        Self {
            sites: Sites::default(),
            sampler: Sampler::new(NONE, std::process::id().into()),
            limits: None,
            statistics: Report::default(),
            hotspots: Report::default(),
            hotspot_rate: f64::INFINITY,
            is_capturing: false,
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

    pub(super) fn ask(&mut self, site: usize, turn: &mut Turn) -> Option<u64> {
        self.sampler.ask(site, turn, self.sites.all[site].total(), || self.origin.elapsed())
    }

    pub(super) fn is_recording(&self) -> bool {
        self.limits.is_some() || self.statistics.is_enabled() || self.hotspots.is_enabled()
    }

    fn configure(&mut self) {
        let (now, sites, sampler) = (self.origin.elapsed(), &self.sites, &self.sampler);
        let (errors, hotspots) = (wanted::<Error>(), wanted::<Hotspot>());
        let schedule = |settings: Option<Settings>| settings.map(|settings| settings.schedule());
        self.statistics.configure(schedule(wanted::<Statistics>()), now, sites, sampler);
        self.hotspots.configure(schedule(hotspots), now, sites, sampler);
        let rate = hotspots.and_then(|settings| settings.rate).unwrap_or(Throttle::OFF);
        self.hotspot_rate = Limit::from(rate).in_a_period();
        self.is_capturing = jfr_core::is_any_capture();
        let limits = errors.map(|settings| Limits {
            overall: settings.throttle.into(),
            of_a_type: settings.type_throttle.unwrap_or(Throttle::OFF).into(),
        });
        let earlier = std::mem::replace(&mut self.limits, limits);
        if earlier.is_none() && limits.is_some() {
            self.sampler.forget(|site| self.sites.all[site].total());
        }
        if earlier != limits {
            self.begin_period(now);
        }
        self.publish();
    }

    fn begin_period(&mut self, now: Duration) {
        let total_of = |site: usize| self.sites.all[site].total();
        self.sampler.begin_period(self.limits.unwrap_or(NONE), now, total_of);
        self.period_end = now + PERIOD;
    }

    pub(super) fn publish(&self) {
        let is_wanted = self.is_recording() || self.counts_always;
        let period = if is_wanted { self.sampler.period() } else { 0 };
        super::PERIOD.store(if self.is_capturing { u64::MAX } else { period }, Relaxed);
    }

    fn report(&mut self, now: Duration, statistics: bool, hotspots: bool) {
        if statistics && self.statistics.is_enabled() {
            let News { time, counts } = self.statistics.take(now, &self.sites, &self.sampler);
            for (names, count) in counts {
                let (r#type, location, count) =
                    (names.type_name, &*names.location, count.cast_signed());
                Statistics { r#type, location, count }.commit_with_duration(time);
            }
        }
        if hotspots && self.hotspots.is_enabled() {
            let News { time, counts } = self.hotspots.take(now, &self.sites, &self.sampler);
            // Two errors in the last moment of a recording do not make a hotspot.
            let whole = time.max(self.hotspots.interval().map_or(PERIOD, |it| it.min(PERIOD)));
            let is_hot = |count: u64| count as f64 > self.hotspot_rate * whole.as_secs_f64();
            for (names, count) in counts.into_iter().filter(|(_, count)| is_hot(*count)) {
                let (r#type, location) = (names.type_name, &*names.location);
                let rate = count as f64 / time.as_secs_f64();
                Hotspot { r#type, location, rate }.commit_with_duration(time);
            }
        }
    }
}

/// The type's merged settings, if a recording wants it.
fn wanted<E: Event>() -> Option<Settings> {
    Some(E::__SLOT.settings()).filter(|it| it.enabled && it.threshold.least().is_some())
}

pub(crate) struct ErrorProfiler;

impl Feature for ErrorProfiler {
    fn install(&self) {
        // Whether or not the linker has listed them, since a setting may name them.
        _ = [
            Error::event_type(),
            Statistics::event_type(),
            Hotspot::event_type(),
            Panic::event_type(),
        ];
        STATE.lock().get_or_insert_with(State::new);
    }

    fn configured(&self) {
        STATE.lock().iter_mut().for_each(State::configure);
    }

    fn work(&self) -> Option<Instant> {
        let mut state = STATE.lock();
        let state = state.as_mut().filter(|state| state.is_recording())?;
        let now = state.origin.elapsed();
        let (statistics, hotspots) = (state.statistics.is_due(now), state.hotspots.is_due(now));
        state.report(now, statistics, hotspots);
        if now >= state.period_end {
            state.begin_period(now);
            state.publish();
        }
        let reports = [state.statistics.due, state.hotspots.due].into_iter().flatten();
        state.origin.checked_add(reports.fold(state.period_end, Duration::min))
    }

    fn chunk_ends(&self, reason: ChunkEnd) {
        if let Some(state) = STATE.lock().as_mut() {
            // A rate is better taken over a whole period, unless there will be no end of it.
            let hotspots = reason == ChunkEnd::Stop || state.hotspots.interval().is_none();
            state.report(state.origin.elapsed(), true, hotspots);
        }
    }

    fn panicked(&self, info: &PanicHookInfo<'_>) {
        if let Some(location) = info.location() {
            let panic = Panic { message: info.payload_as_str(), location };
            jfr_core::patiently(PANIC_PATIENCE, || panic.commit());
        }
    }
}
