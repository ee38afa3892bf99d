//! Every event type that is known, and the settings that hold for each.
//!
//! The link-time list is read when something first needs all types. Linkers can lose its entries,
//! so a type also registers itself on first use.

mod declaring;
mod early;
#[cfg(all(test, feature = "loom"))]
mod interleavings;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use jfr_annotations::settings::{Period, Rule, Settings, Throttle};
use jfr_annotations::{EventSpec, EventType};
use jfr_format::buffer::Rewrite;
use jfr_format::leftovers::Note;
use jfr_format::write::TypeId;

pub use self::declaring::metadata_chunk;
pub(crate) use self::early::EarlyUse;
use crate::LISTED_TYPES;
use crate::base::lock::{self};
use crate::base::sync::{self, AtomicUsize};
use crate::base::{Lock, SetOnce, clock};
use crate::commit::builtin::{self, ActiveSetting};
use crate::commit::slot::TypeSlot;
use crate::commit::throttle::Throttler;
use crate::memory::Shared;

sync::constant! {
    static REGISTRY: sync::Lock<Registry> = sync::Lock::new(Registry {
        entries: Vec::new(),
        names: BTreeSet::new(),
        recordings: Vec::new(),
        captures: 0,
        noted: 0,
        warnings: Vec::new(),
    });
    static COUNT: AtomicUsize = AtomicUsize::new(0);
}

/// A registered type. It stays for the life of the process.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) id: TypeId,
    pub(crate) event_type: EventType,
    /// What its committed events need to become finished records.
    pub(crate) rewrite: Option<Rewrite>,
    /// The threshold that holds now, or `u64::MAX` if nothing is recorded.
    pub(crate) least_nanos: AtomicU64,
    /// Made when the type is first throttled.
    pub(crate) throttler: SetOnce<Box<Throttler>>,
    /// The rate that it has been given, while that holds.
    throttle: Lock<Throttle>,
    /// The recorder's own types have none.
    slot: Option<&'static TypeSlot>,
}

impl Entry {
    /// What one recording with these rules asks of the type.
    pub(crate) fn settings_under(&self, rules: &[Rule]) -> Settings {
        let declared = self.slot.map(|slot| slot.declaration.default_settings());
        let mut settings = declared.unwrap_or_default();
        let matching = rules.iter().filter_map(|rule| rule.setting_for(self.event_type.name()));
        matching.for_each(|setting| settings.apply(setting));
        settings
    }

    /// Has the throttler follow `throttle`, and says whether that limits anything.
    pub(crate) fn set_throttle(&self, throttle: Throttle) -> bool {
        let is_new = std::mem::replace(&mut *self.throttle.lock(), throttle) != throttle;
        let rate = throttle.count().zip(throttle.window());
        if let Some((count, window)) = rate.filter(|_| is_new) {
            let throttler = self.throttler.get_or_init(|| Box::new(Throttler::new()));
            throttler.reset(count, clock::ticks_in(window));
        }
        rate.is_some()
    }

    pub(crate) fn has_settings(&self) -> bool {
        self.slot.is_some()
    }

    /// The least duration of the recorded events that one with these rules wants, if it wants any.
    pub(crate) fn least_under(&self, rules: &[Rule]) -> Option<Duration> {
        let settings = self.settings_under(rules);
        // The clock's rate is refined after a commit, and that must not cost an event that lasted
        // exactly the threshold.
        settings.threshold.least().filter(|_| settings.enabled).map(|least| least - least / 1000)
    }

    /// What the dumps of a recording with these rules hold of the type.
    pub(crate) fn want_under(&self, rules: &[Rule]) -> Want {
        let Some(slot) = self.slot else {
            let is_context = builtin::is_context(self.id.event_index());
            return if is_context { Want::Context } else { Want::Lasting(0) };
        };
        let Some(least) = self.least_under(rules) else { return Want::Nothing };
        let is_periodic = slot.declaration.default_settings().period.is_some();
        if is_periodic && self.settings_under(rules).schedule().interval.is_none() {
            return Want::Context;
        }
        Want::Lasting(clock::ticks_in(least))
    }
}

/// What a recording wants of one type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Want {
    Nothing,
    /// The events within its time that took at least this many ticks.
    Lasting(i64),
    /// All, whatever their time: they describe the chunk.
    Context,
}

struct Registry {
    /// In the order of their ids. Empty until the registry is loaded.
    entries: Vec<&'static Entry>,
    names: BTreeSet<String>,
    /// The rules of each running recording.
    recordings: Vec<Arc<[Rule]>>,
    captures: isize,
    /// How many of the entries the shared memory knows.
    noted: usize,
    /// To be logged once the lock is released, since a logger is user code.
    warnings: Vec<String>,
}

/// Every type in the program, used yet or not.
pub fn event_types() -> Vec<&'static EventType> {
    with_loaded(|registry| registry.entries.iter().map(|entry| &entry.event_type).collect())
}

pub(crate) fn entry_of(slot: &'static TypeSlot) -> &'static Entry {
    match slot.entry.get() {
        Some(entry) => entry,
        None => with_loaded(|registry| registry.register(slot)),
    }
}

/// Sees to it that a type gets registered. That takes no lock and allocates nothing, unless the
/// linker has lost the type's entry and the registry has been loaded without it.
pub(crate) fn note_first_use(slot: &'static TypeSlot) {
    if !early::add(slot) && !slot.is_registered() && !lock::inside_recorder() {
        with_loaded(|registry| registry.register(slot));
    }
}

/// Adds to `known` the entries that have been registered since it was last brought up to date.
pub(crate) fn catch_up(known: &mut Vec<&'static Entry>) {
    if known.len() < COUNT.load(Acquire) {
        known.extend(&REGISTRY.lock().entries[known.len()..]);
    }
}

/// For a child of `fork`, which has no recording and no shared memory.
pub(crate) fn forked() {
    REGISTRY.lock().noted = 0;
    configure(Vec::new());
}

/// For when the shared memory has just been made.
pub(crate) fn note_types() {
    REGISTRY.lock().note_types();
}

/// Makes every type follow the merged settings of these recordings.
pub(crate) fn configure(recordings: Vec<Arc<[Rule]>>) {
    let mut registry = REGISTRY.lock();
    registry.recordings = recordings;
    registry.entries.iter().for_each(|entry| registry.configure(entry));
}

/// The rules of each running recording.
pub fn running_rules() -> Vec<Arc<[Rule]>> {
    REGISTRY.lock().recordings.clone()
}

/// The settings that these types follow now.
pub(crate) fn active_settings(types: &[&Entry]) -> Vec<ActiveSetting> {
    let registry = REGISTRY.lock();
    let of_type = |entry: &&Entry| {
        // Without this, `jfr view` would not show the type's name.
        let always = || vec![("enabled".to_owned(), "true".to_owned())];
        let merged = entry.slot.map(|slot| registry.settings_of(entry, slot).to_pairs());
        let id = entry.id;
        merged.unwrap_or_else(always).into_iter().map(move |(name, value)| (id, name, value))
    };
    types.iter().flat_map(of_type).collect()
}

/// Marks every type for as long as there is any capture.
pub(crate) fn count_captures(change: isize) {
    with_loaded(|registry| {
        registry.captures += change;
        if registry.captures == 0 || registry.captures == change {
            registry.entries.iter().for_each(|entry| registry.configure(entry));
        }
    });
}

pub(crate) fn is_capturing() -> bool {
    REGISTRY.lock().captures > 0
}

/// What the running recordings ask of the type together.
pub(crate) fn settings_of(slot: &TypeSlot) -> Settings {
    let settings = slot.entry.get().map(|entry| REGISTRY.lock().settings_of(entry, slot));
    settings.unwrap_or(Settings { enabled: false, ..Settings::default() })
}

/// When the type's hooks should run now.
pub(crate) fn schedule_of(slot: &TypeSlot) -> Period {
    let settings = settings_of(slot);
    if settings.enabled { settings.schedule() } else { Period::NEVER }
}

fn with_loaded<T>(action: impl FnOnce(&mut Registry) -> T) -> T {
    let mut registry = REGISTRY.lock();
    if registry.entries.is_empty() {
        registry.load();
    }
    let result = action(&mut registry);
    let warnings = std::mem::take(&mut registry.warnings);
    drop(registry);
    warnings.iter().for_each(|warning| log::warn!(target: "jfr", "{warning}"));
    result
}

impl Registry {
    fn load(&mut self) {
        for spec in builtin::types() {
            self.add(spec, None);
        }
        let slots = LISTED_TYPES.iter().copied().chain(early::take());
        let mut types: Vec<_> = slots.map(|slot| (slot.declaration.describe(), slot)).collect();
        types.sort_by(|(a, _), (b, _)| (&a.name, &a.location).cmp(&(&b.name, &b.location)));
        // Clashes come last, so that a suffix never takes a name that another type asks for.
        for (spec, slot) in &types {
            if !self.names.contains(&spec.name) {
                self.add(spec.clone(), Some(slot));
            }
        }
        types.iter().for_each(|(_, slot)| _ = self.register(slot));
        // Only now, so that the first use of a listed type never has to wait for this thread.
        for slot in early::close() {
            self.register(slot);
        }
    }

    fn register(&mut self, slot: &'static TypeSlot) -> &'static Entry {
        slot.entry
            .get()
            .copied()
            .unwrap_or_else(|| self.add(slot.declaration.describe(), Some(slot)))
    }

    fn add(&mut self, mut spec: EventSpec, slot: Option<&'static TypeSlot>) -> &'static Entry {
        let wanted = spec.name.clone();
        let mut number = 1;
        while !self.names.insert(spec.name.clone()) {
            number += 1;
            spec.name = format!("{wanted}_{number}");
        }
        if let Some(location) = spec.location.as_ref().filter(|_| number > 1) {
            self.warnings.push(format!(
                "there is already an event type named {wanted}, so the one at {location} is {}",
                spec.name
            ));
        }
        let fields = spec.fields.iter().map(|field| (field.name(), field.type_name()));
        let rewrite = slot.and_then(|_| Rewrite::of(fields));
        let entry = &*Box::leak(Box::new(Entry {
            id: TypeId::of_event(self.entries.len()),
            event_type: spec.into(),
            rewrite,
            least_nanos: AtomicU64::new(u64::MAX),
            throttler: SetOnce::new(),
            throttle: Lock::new(Throttle::OFF),
            slot,
        }));
        self.entries.push(entry);
        // Before the type is enabled: the recorder must know it by the time it sees an event.
        COUNT.store(self.entries.len(), Release);
        self.note_types();
        if let Some(slot) = slot {
            slot.entry.get_or_init(|| entry);
        }
        self.configure(entry);
        entry
    }

    /// Writes down the new types, so that their events can be read after a crash.
    fn note_types(&mut self) {
        if let Some(shared) = Shared::get().filter(|_| self.noted < self.entries.len()) {
            let types = self.entries[self.noted..].iter().map(|entry| &entry.event_type);
            shared.note(|| Note::Types(&declaring::chunk_declaring(types)).to_bytes());
            self.noted = self.entries.len();
        }
    }

    fn configure(&self, entry: &Entry) {
        if let Some(slot) = entry.slot {
            slot.configure(entry, self.settings_of(entry, slot), self.captures > 0);
        }
    }

    /// Each recording resolves every setting by itself. Only then are they merged.
    fn settings_of(&self, entry: &Entry, slot: &TypeSlot) -> Settings {
        let defaults = slot.declaration.default_settings();
        let resolve = |rules: &Arc<[Rule]>| entry.settings_under(rules);
        let disabled = Settings { enabled: false, ..defaults };
        self.recordings.iter().map(resolve).fold(disabled, Settings::merge)
    }
}
