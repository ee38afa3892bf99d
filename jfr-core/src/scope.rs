//! The scope that each thread is in.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use jfr_format::varint::Packed;

/// A thread takes this many ids at a time, so that threads rarely share a cache line over them.
const BATCH: u64 = 64;

static NEXT_BATCH: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CURRENT: Cell<ScopeId> = const { Cell::new(ScopeId(Packed::ZERO)) };
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
}

/// A scope's number, or 0 for none. It is kept as events carry it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(pub(crate) Packed);

impl ScopeId {
    /// One that has not been used in this process.
    #[inline]
    pub fn unused() -> Self {
        let last = match LAST_ID.get() {
            last if last % BATCH == 0 => NEXT_BATCH.fetch_add(BATCH, Relaxed),
            last => last,
        };
        LAST_ID.set(last + 1);
        Self(Packed::new(last + 1))
    }

    /// The one that this thread is in.
    #[inline(always)]
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// Puts this thread in the scope, and returns the one that it was in.
    #[inline]
    pub fn enter(self) -> Self {
        CURRENT.replace(self)
    }

    /// The number.
    pub fn get(self) -> u64 {
        self.0.get()
    }
}
