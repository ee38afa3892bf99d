//! Counts errors on their threads, and samples them.
//!
//! A *site* is a place in the source together with the type of the error. Most errors only find
//! their site in the thread's [`SiteTable`], and add one to its counter. Now and then a thread
//! takes the lock of the shared [`SharedState`], and asks the `sampler` whether an error is a
//! sample and how many errors to skip before it asks again.
//!
//! The recorder thread owns the `feature`. Each second it begins a new *period*, for which the
//! sampler divides the allowed samples among the sites. It also commits the periodic reports.

mod events;
mod feature;
mod recent;
mod report;
mod sampler;
mod shares;
#[cfg(test)]
mod simulation;
mod sites;
mod state;
mod table;

use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{Location, PanicHookInfo};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jfr_core::{CallSite, Text};

pub(crate) use self::feature::ErrorProfiler;
use self::sampler::Allowance;
use self::sites::SiteNames;
use self::state::{STATE, SharedState};
use self::table::{SiteEntry, SiteKey, SiteTable};
use crate::Event;

/// How long a panic waits for a free buffer, if the program floods the recorder.
const PANIC_TIMEOUT: Duration = Duration::from_millis(500);

/// The sampler's period. It is 0 while nobody wants errors, and `u64::MAX` while a test
/// captures events, so that every error goes to the sampler.
static PERIOD: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static TABLE: OwnTable = const { OwnTable(RefCell::new(SiteTable::EMPTY)) };
    /// Whether a sample's message is being formatted. An error that the formatting code records is
    /// counted, but never sampled.
    static IS_FORMATTING: Cell<bool> = const { Cell::new(false) };
}

/// A thread's table, whose counts move to the shared state when the thread ends.
struct OwnTable(RefCell<SiteTable>);

impl Drop for OwnTable {
    fn drop(&mut self) {
        let table = self.0.take();
        if table.entries().next().is_some()
            && let Some(state) = STATE.lock().as_mut()
        {
            for entry in table.entries() {
                state.sites.all[entry.site].retire(&entry.counter);
            }
        }
    }
}

/// Creates the shared state and registers the event types, even if the linker has not listed them,
/// since a setting may name them.
pub(crate) fn install() {
    _ = events::Error::event_type();
    _ = events::Statistics::event_type();
    _ = events::Hotspot::event_type();
    _ = events::Panic::event_type();
    STATE.lock().get_or_insert_with(SharedState::new);
}

/// Called after a test's capture may have begun or ended. In a capture, every error is a sample.
pub(crate) fn follow_captures() {
    if let Some(state) = STATE.lock().as_ref() {
        state.publish();
    }
}

/// Stops sampling in a child of `fork`, which has no recording.
pub(crate) fn forked() {
    if let Some(state) = STATE.lock().as_mut() {
        state.follow_settings();
    }
}

/// Commits `rust.Panic`.
pub(crate) fn record_panic(info: &PanicHookInfo<'_>) {
    if let Some(location) = info.location() {
        let panic = events::Panic { message: info.payload_as_str(), location };
        jfr_core::patiently(PANIC_TIMEOUT, || panic.commit());
    }
}

#[inline(always)]
pub(crate) fn is_on() -> bool {
    PERIOD.load(Relaxed) != 0
}

/// Has errors counted from now on, also while no recording wants them.
#[cfg(feature = "http")]
pub(crate) fn count_always() {
    crate::features::install();
    if let Some(state) = STATE.lock().as_mut() {
        state.counts_always = true;
        state.publish();
    }
}

/// Each site, with all the errors that have been counted there.
#[cfg(feature = "http")]
pub(crate) fn totals() -> Vec<(&'static SiteNames, u64)> {
    let state = STATE.lock();
    state.iter().flat_map(|it| &it.sites.all).map(|site| (site.names, site.total())).collect()
}

/// Counts an error, and says whether it is a sample.
#[inline(never)]
pub(crate) fn count(
    location: &'static Location<'static>,
    type_name: &'static str,
) -> Option<ChosenError> {
    let passes = TABLE.try_with(|table| {
        let mut table = table.0.try_borrow_mut().ok()?;
        let entry = table.find(SiteKey::new(location, type_name))?;
        if !entry.allowance.passes(PERIOD.load(Relaxed)) {
            return None;
        }
        entry.counter.add_one();
        Some(())
    });
    if let Ok(Some(())) = passes { None } else { ask(location, type_name) }
}

/// Counts an error under the lock, and asks the sampler about it.
#[cold]
#[inline(never)]
fn ask(location: &'static Location<'static>, type_name: &'static str) -> Option<ChosenError> {
    // Only an allocator or a signal handler gets here from inside, and must not wait for itself.
    if jfr_core::inside_recorder() {
        return None;
    }
    let is_captured = jfr_core::is_captured();
    let mut state = STATE.lock();
    let state = state.as_mut()?;
    let key = SiteKey::new(location, type_name);
    let in_table = TABLE.try_with(|table| {
        let mut table = table.0.try_borrow_mut().ok()?;
        let entry = table.find_or_add(key, || {
            let site = state.site_of(location, type_name);
            SiteEntry {
                key,
                counter: state.sites.all[site].add_counter(),
                allowance: Allowance::default(),
                site,
            }
        });
        entry.counter.add_one();
        Some(decide(state, entry.site, &mut entry.allowance, is_captured))
    });
    in_table.ok().flatten().unwrap_or_else(|| {
        // The thread is ending, and its table is gone.
        let site = state.site_of(location, type_name);
        state.sites.all[site].retired += 1;
        decide(state, site, &mut Allowance::default(), is_captured)
    })
}

fn decide(
    state: &mut SharedState,
    site: usize,
    allowance: &mut Allowance,
    is_captured: bool,
) -> Option<ChosenError> {
    let names = state.sites.all[site].names;
    if IS_FORMATTING.get() {
        state.sampler.touch(site);
        return None;
    } else if is_captured {
        state.sampler.note_sampled(site);
        return Some(ChosenError { names, weight: 1 });
    } else if allowance.passes(state.sampler.period()) {
        return None;
    } else if !state.is_recording() {
        *allowance = state.sampler.let_pass(site);
        return None;
    }
    state.ask(site, allowance).map(|weight| ChosenError { names, weight })
}

/// An error that has been chosen as a sample.
#[derive(Debug)]
pub(crate) struct ChosenError {
    names: &'static SiteNames,
    weight: u64,
}

type WriteMessage<'a> = &'a dyn Fn(&mut fmt::Formatter<'_>) -> fmt::Result;

impl ChosenError {
    #[cold]
    #[inline(never)]
    pub(crate) fn with(self, message: Option<WriteMessage<'_>>) -> Described {
        IS_FORMATTING.set(true);
        let text = message.map(|write| Text::try_format(format_args!("{}", fmt::from_fn(write))));
        IS_FORMATTING.set(false);
        Described { sample: self, text }
    }
}

/// A sample with its message, which lacks only a stack.
#[derive(Debug)]
pub struct Described {
    sample: ChosenError,
    /// `None` if the error has no message, and `Some(None)` if formatting it panicked.
    text: Option<Option<Text>>,
}

impl Described {
    #[cold]
    #[inline(never)]
    pub(crate) fn commit(self, site: &CallSite) {
        // A sample is committed even without its message, since totals would lack its weight.
        let message =
            self.text.as_ref().map(|text| text.as_deref().unwrap_or("(formatting it panicked)"));
        let SiteNames { type_name, location } = self.sample.names;
        let weight = self.sample.weight.cast_signed();
        // Not `commit`: the sampler has done the work of the throttle.
        events::Error { r#type: type_name, message, location, weight }.__write(None, site);
    }
}
