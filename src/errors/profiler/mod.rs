//! Counts errors on their threads, and samples them.
//!
//! Most errors only find their site in the thread's [`Table`], and add one to its counter. The
//! others take the lock of the [`State`] and ask the sampler. The recorder thread begins a period
//! each second, and makes the reports.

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
use self::sampler::Turn;
use self::sites::Names;
use self::state::{STATE, State};
use self::table::{Entry, Key, Table};
use crate::Event;

/// How long a panic waits for a free buffer, if the program floods the recorder.
const PANIC_TIMEOUT: Duration = Duration::from_millis(500);

/// The sampler's period. It is 0 while nobody wants errors, and one that no thread has been told
/// of while a test captures events.
static PERIOD: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static TABLE: OwnTable = const { OwnTable(RefCell::new(Table::EMPTY)) };
    /// An error that a sample's `Display` records is counted, but is no sample in its turn.
    static IS_FORMATTING: Cell<bool> = const { Cell::new(false) };
}

struct OwnTable(RefCell<Table>);

impl Drop for OwnTable {
    fn drop(&mut self) {
        let table = self.0.take();
        if table.entries().next().is_some()
            && let Some(state) = STATE.lock().as_mut()
        {
            table.entries().for_each(|entry| state.sites.all[entry.site].retire(&entry.counter));
        }
    }
}

/// Creates the shared state and registers the event types, even if the linker has not listed them,
/// since a setting may name them.
pub(crate) fn install() {
    events::Error::event_type();
    events::Statistics::event_type();
    events::Hotspot::event_type();
    events::Panic::event_type();
    STATE.lock().get_or_insert_with(State::new);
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
pub(crate) fn totals() -> Vec<(&'static Names, u64)> {
    let state = STATE.lock();
    state.iter().flat_map(|it| &it.sites.all).map(|site| (site.names, site.total())).collect()
}

/// Counts an error, and says whether it is a sample.
#[inline(never)]
pub(crate) fn count(
    location: &'static Location<'static>,
    type_name: &'static str,
) -> Option<Sample> {
    let passes = TABLE.try_with(|table| {
        let mut table = table.0.try_borrow_mut().ok()?;
        let entry = table.find(Key::new(location, type_name))?;
        entry.turn.passes(PERIOD.load(Relaxed)).then(|| entry.counter.add_one())
    });
    if let Ok(Some(())) = passes { None } else { ask(location, type_name) }
}

#[cold]
#[inline(never)]
fn ask(location: &'static Location<'static>, type_name: &'static str) -> Option<Sample> {
    // Only an allocator or a signal handler gets here from inside, and must not wait for itself.
    if jfr_core::inside_recorder() {
        return None;
    }
    let is_captured = jfr_core::is_captured();
    let mut state = STATE.lock();
    let state = state.as_mut()?;
    let key = Key::new(location, type_name);
    let in_table = TABLE.try_with(|table| {
        let mut table = table.0.try_borrow_mut().ok()?;
        let entry = table.find_or_add(key, || {
            let site = state.site_of(location, type_name);
            Entry { key, counter: state.sites.all[site].add_counter(), turn: Turn::default(), site }
        });
        entry.counter.add_one();
        Some(decide(state, entry.site, &mut entry.turn, is_captured))
    });
    in_table.ok().flatten().unwrap_or_else(|| {
        // The thread is ending, and its table is gone.
        let site = state.site_of(location, type_name);
        state.sites.all[site].retired += 1;
        decide(state, site, &mut Turn::default(), is_captured)
    })
}

fn decide(state: &mut State, site: usize, turn: &mut Turn, is_captured: bool) -> Option<Sample> {
    let names = state.sites.all[site].names;
    if IS_FORMATTING.get() {
        state.sampler.touch(site);
        return None;
    } else if is_captured {
        state.sampler.note_sampled(site);
        return Some(Sample { names, weight: 1 });
    } else if turn.passes(state.sampler.period()) {
        return None;
    } else if !state.is_recording() {
        *turn = state.sampler.let_pass(site);
        return None;
    }
    state.ask(site, turn).map(|weight| Sample { names, weight })
}

/// An error that has been chosen.
#[derive(Debug)]
pub(crate) struct Sample {
    names: &'static Names,
    weight: u64,
}

type Message<'a> = &'a dyn Fn(&mut fmt::Formatter<'_>) -> fmt::Result;

impl Sample {
    #[cold]
    #[inline(never)]
    pub(crate) fn with(self, message: Option<Message<'_>>) -> Described {
        IS_FORMATTING.set(true);
        let text = message.map(|write| Text::try_format(format_args!("{}", fmt::from_fn(write))));
        IS_FORMATTING.set(false);
        Described { sample: self, text }
    }
}

/// A sample with its message, which lacks only a stack.
#[derive(Debug)]
pub struct Described {
    sample: Sample,
    /// The inner `None` is a panic in formatting.
    text: Option<Option<Text>>,
}

impl Described {
    #[cold]
    #[inline(never)]
    pub(crate) fn commit(self, site: &CallSite) {
        // Without its weight, totals would be wrong.
        let message =
            self.text.as_ref().map(|text| text.as_deref().unwrap_or("(formatting it panicked)"));
        let Names { type_name, location } = self.sample.names;
        let weight = self.sample.weight.cast_signed();
        // Not `commit`: the sampler has done the work of the throttle.
        events::Error { r#type: type_name, message, location, weight }.__write(None, site);
    }
}
