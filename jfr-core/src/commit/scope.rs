//! What a thread works for: its scope and, in a test, its capture.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use jfr_format::varint::Packed;

use crate::commit::capture::CaptureId;
use crate::thread;

/// A thread takes this many ids at a time, so that threads rarely share a cache line over them.
const BATCH: u64 = 64;

/// A thread gives up the rest of its batch once others have taken this many ids. So a new scope
/// always has a recent id, which flows rely on: they remember only which recent scopes are taken.
const MOST_LAG: u64 = 1 << 16;

static NEXT_BATCH: AtomicU64 = AtomicU64::new(0);

/// The id of the scope that this thread is in, as events carry it.
#[inline(always)]
pub(crate) fn current_id() -> Packed {
    thread::with(|state| state.scope.get())
}

/// A scope, and the capture in which it was found, which it carries to other threads.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    scope: Packed,
    capture: Option<CaptureId>,
}

impl Context {
    /// With a scope id that has not been used in this process.
    #[inline]
    pub fn with_new_scope() -> Self {
        let mut last = thread::with(|state| state.last_scope_id.get());
        if last.is_multiple_of(BATCH) || NEXT_BATCH.load(Relaxed) > last + MOST_LAG {
            last = NEXT_BATCH.fetch_add(BATCH, Relaxed);
        }
        thread::with(|state| state.last_scope_id.set(last + 1));
        Self { scope: Packed::new(last + 1), capture: CaptureId::current() }
    }

    /// That of this thread.
    #[inline]
    pub fn current() -> Self {
        Self { scope: current_id(), capture: CaptureId::current() }
    }

    pub(crate) fn in_capture(self, capture: CaptureId) -> Self {
        Self { capture: Some(capture), ..self }
    }

    /// The same scope, in no test's capture.
    #[must_use]
    pub fn outside_capture(self) -> Self {
        Self { capture: None, ..self }
    }

    /// Puts this thread in the context, and returns the one to [`restore`](Self::restore). A scope
    /// from outside any capture, or from one that is over, does not take the thread out of one.
    #[inline]
    pub fn enter(self) -> Self {
        let outer = Self::current();
        let capture = match (self.capture, outer.capture) {
            (Some(own), Some(other)) if own != other && own.is_over() => Some(other),
            (own, other) => own.or(other),
        };
        Self { capture, ..self }.restore();
        outer
    }

    /// Makes it that of this thread again.
    #[inline]
    pub fn restore(self) {
        thread::with(|state| state.scope.set(self.scope));
        CaptureId::set_current(self.capture);
    }

    /// Whether it has a scope. Quicker than [`scope_id`](Self::scope_id), which decodes.
    #[inline]
    pub fn has_scope(self) -> bool {
        self.scope != Packed::ZERO
    }

    /// Whether the two have the same scope.
    #[inline]
    pub fn has_scope_of(self, other: Self) -> bool {
        self.scope == other.scope
    }

    /// The scope's number, or 0 for none.
    pub fn scope_id(self) -> u64 {
        self.scope.get()
    }
}
