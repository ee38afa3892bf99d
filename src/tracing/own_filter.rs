//! Tells the subscriber which call sites the layer wants, without turning any off for other layers.
//!
//! Only a per-layer filter can say that, so the layer presents itself as having one. This filter
//! takes part only in the registration of call sites. An ordinary per-layer filter also keeps its
//! verdict on each event in a thread-local. `tracing::enabled!` and nested events leave that
//! verdict stale, and its layer then loses events. So our layer takes all events, and checks the
//! settings of their types itself.

use std::any::{TypeId, type_name};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use tracing_core::{Interest, LevelFilter, Metadata};
use tracing_subscriber::filter::Filtered;
use tracing_subscriber::layer::{Context, Filter, Identity};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, Registry};

use super::interest;

/// The subscriber collects this filter's interest in call sites.
const ATTACHED: u8 = 1;
/// The subscriber has learned that the layer has a filter. A `reload::Layer` hides that.
const RECOGNIZED: u8 = 2;
/// `and_then` has joined the layer to another, before it was attached.
const JOINED: u8 = 4;

#[derive(Debug)]
pub(super) struct OwnFilter {
    filtered: Filtered<Identity, WantedSites, Registry>,
    /// The flags above.
    state: AtomicU8,
}

impl OwnFilter {
    pub(super) fn new() -> Self {
        Self { filtered: Filtered::new(Identity::new(), WantedSites), state: AtomicU8::new(0) }
    }

    pub(super) fn attach<S: for<'a> LookupSpan<'a>>(&mut self, subscriber: &mut S) {
        if takes_filters::<S>() {
            subscriber.register_filter();
            *self.state.get_mut() |= ATTACHED;
        }
    }

    pub(super) fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if self.state.load(Relaxed) & ATTACHED == 0 {
            return Interest::always();
        }
        self.filtered.register_callsite(metadata)
    }

    /// Gives a level only where the subscriber takes it as this layer's own. Behind a
    /// `reload::Layer` or after `and_then`, it would become the limit of the other layers too.
    pub(super) fn max_level_hint(&self) -> Option<LevelFilter> {
        let is_own = self.state.load(Relaxed) == ATTACHED | RECOGNIZED;
        is_own.then(|| interest::wanted().max_level())
    }

    /// Answers the downcast by which the subscriber `S` finds out that a layer has a filter.
    #[allow(unsafe_code, reason = "the type of that downcast is private to `tracing-subscriber`")]
    pub(super) fn downcast<S>(&self, id: TypeId) -> Option<*const ()> {
        if id == TypeId::of::<Identity>() {
            return None;
        }
        // SAFETY: the pointer is not read here. It points into `self`, at a value of the type `id`.
        let pointer = unsafe { self.filtered.downcast_raw(id) }?;
        if !takes_filters::<S>() {
            return None;
        }
        let is_attached = self.state.load(Relaxed) & ATTACHED != 0;
        self.state.fetch_or(if is_attached { RECOGNIZED } else { JOINED }, Relaxed);
        Some(pointer)
    }
}

impl Clone for OwnFilter {
    /// The copy belongs to no subscriber yet.
    fn clone(&self) -> Self {
        Self::new()
    }
}

/// Whether `S` is a `Registry`, with or without layers on it. Any other subscriber, such as that of
/// `tracing_subscriber::fmt()`, panics when it is given a filter, and has no way to say so before.
fn takes_filters<S>() -> bool {
    let layers = type_name::<S>().trim_end_matches('>').strip_suffix(type_name::<Registry>());
    layers.is_some_and(|layers| layers.is_empty() || layers.ends_with(", "))
}

#[derive(Debug)]
struct WantedSites;

impl Filter<Registry> for WantedSites {
    fn enabled(&self, _: &Metadata<'_>, _: &Context<'_, Registry>) -> bool {
        true
    }

    /// Never `always`: `tracing` would then skip the other layers' filters, and a verdict that one
    /// of them has left over from a call site that only we want would drop its next event.
    fn callsite_enabled(&self, metadata: &'static Metadata<'static>) -> Interest {
        if interest::wanted().includes(metadata) {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }
}
