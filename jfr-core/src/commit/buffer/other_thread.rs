//! Events that one thread commits about another, and that tools show as the other's.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use jfr_format::write::ThreadKey;

use super::arena::Owner;
use super::supply::Supply;
use super::writer;

/// A thread of this process, as a recording names it.
#[derive(Clone, Debug)]
pub struct OtherThread(Owner);

impl OtherThread {
    /// The threads that hold a block, under the identity of their own events. A thread holds one
    /// from its first commit on, unless the arena is short of room.
    pub fn committing() -> impl Iterator<Item = Self> {
        let owners = Supply::get().map(Supply::owners).unwrap_or_default();
        owners.into_iter().map(Self).filter(|thread| !thread.is_silent())
    }

    /// A new identity, for a thread that has not committed.
    pub fn silent(os_id: u64, name: &str) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(Owner::new(ThreadKey::silent(NEXT.fetch_add(1, Relaxed)), os_id, name))
    }

    /// Whether it comes from [`silent`](Self::silent).
    pub fn is_silent(&self) -> bool {
        self.0.key.is_silent()
    }

    /// The id under which the system's tools show it.
    pub fn os_id(&self) -> u64 {
        self.0.os_id
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Runs `commit`, whose events get this thread for theirs. Each call takes a block.
    pub fn attribute(&self, commit: impl FnOnce()) {
        writer::write_as(self.0, commit);
    }
}
