//! The policy for handing out blocks: how large they are, when the recorder thread is woken to free
//! some, and when a commit waits for one.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use super::arena::{Arena, Drain, HEADER_SIZE, PAGE};
use crate::base::{PerProcess, lock};
use crate::memory::{Area, RawArea};
use crate::thread::{self, ArenaBlock, ThreadIdentity};

/// The largest block that a thread keeps: 64 KiB. Some 2,000 events share the cost of taking it.
pub(super) const LARGEST_PAGES: usize = 16;

/// The recorder thread is woken each time this many pages (1 MiB) have been sealed. That is rare
/// enough to cost nothing, and the data is still in the CPU's caches.
const WAKE_PAGES: usize = 256;

static SUPPLY: PerProcess<Supply> = PerProcess::new();
static IS_BLOCKING: AtomicBool = AtomicBool::new(false);

/// The arena, with the counts that the policy needs.
pub(super) struct Supply {
    arena: &'static Arena,
    wake_recorder: fn(),
    /// The blocks that threads are writing to, and their pages.
    open_blocks: AtomicUsize,
    open_pages: AtomicUsize,
    /// The pages of all blocks that were ever sealed.
    sealed_pages: AtomicUsize,
}

/// Sets the arena up, before any type is enabled. `wake_recorder` must not block or allocate.
pub(crate) fn create_arena(memory: RawArea, headers: Area, wake_recorder: fn()) -> Drain {
    let (arena, drain) = Arena::create(memory, headers);
    let [open_blocks, open_pages, sealed_pages] = [0; 3].map(AtomicUsize::new);
    let supply = Supply { arena, wake_recorder, open_blocks, open_pages, sealed_pages };
    SUPPLY.get_or_init(|| supply);
    drain
}

/// Says whether a commit that finds no room waits for it.
pub(crate) fn set_blocking(blocking: bool) {
    IS_BLOCKING.store(blocking, Relaxed);
}

/// Lets the commits in `action` wait for room, for `longest` in all.
///
/// This is for the recorder's own few events, which a flood of the program's events must not crowd
/// out. Losing one would also make the count of lost events higher than what the program has lost.
pub fn patiently<T>(longest: Duration, action: impl FnOnce() -> T) -> T {
    struct Restore(Duration);

    impl Drop for Restore {
        fn drop(&mut self) {
            thread::with(|state| state.wait_budget.set(self.0));
        }
    }

    let _restore = Restore(thread::with(|state| state.wait_budget.replace(longest)));
    action()
}

impl Supply {
    pub(super) fn get() -> Option<&'static Self> {
        SUPPLY.get()
    }

    /// Takes a block with room for `bytes`, and of `wanted_pages` if that is fair to other threads.
    pub(super) fn take(
        &self,
        bytes: usize,
        wanted_pages: usize,
        owner: &ThreadIdentity,
    ) -> Option<ArenaBlock> {
        let least = (HEADER_SIZE + bytes).div_ceil(PAGE);
        if least > self.arena.page_count() / 4 {
            return None;
        }
        let share = self.arena.page_count() / (8 * (self.open_blocks.load(Relaxed) + 1));
        let pages = wanted_pages.min(1 << share.max(1).ilog2()).max(least);
        let attempt = || self.arena.take(pages, owner).or_else(|| self.arena.take(least, owner));
        let block = attempt().or_else(|| self.wait_for_room(attempt))?;
        self.open_blocks.fetch_add(1, Relaxed);
        self.open_pages.fetch_add(block.pages(), Relaxed);
        Some(block)
    }

    /// Whether a thread may keep the block after its event. If idle threads held the whole arena,
    /// the others could never commit again.
    pub(super) fn may_keep(&self, block: &ArenaBlock) -> bool {
        block.pages() <= LARGEST_PAGES
            && self.open_pages.load(Relaxed) <= self.arena.page_count() / 2
    }

    pub(super) fn seal(&self, block: ArenaBlock) {
        let pages = block.pages();
        block.seal();
        self.open_blocks.fetch_sub(1, Relaxed);
        self.open_pages.fetch_sub(pages, Relaxed);
        let step = WAKE_PAGES.min(self.arena.page_count() / 8);
        if self.sealed_pages.fetch_add(pages, Relaxed) % step + pages >= step {
            (self.wake_recorder)();
        }
    }

    /// If this commit may wait, lets the recorder work until `attempt` gives a result.
    #[cold]
    pub(super) fn wait_for<T>(&self, mut attempt: impl FnMut(Duration) -> Option<T>) -> Option<T> {
        let mut waited = Duration::ZERO;
        let budget = || thread::with(|state| state.wait_budget.get());
        while (IS_BLOCKING.load(Relaxed) || !budget().is_zero()) && lock::may_wait() {
            (self.wake_recorder)();
            let pause = (waited / 4).clamp(Duration::from_micros(50), Duration::from_millis(10));
            std::thread::sleep(pause);
            waited += pause;
            thread::with(|state| state.wait_budget.set(budget().saturating_sub(pause)));
            if let Some(result) = attempt(waited) {
                return Some(result);
            }
        }
        None
    }

    fn wait_for_room(&self, attempt: impl Fn() -> Option<ArenaBlock>) -> Option<ArenaBlock> {
        self.wait_for(|waited| {
            // If all taken pages are in open blocks, the recorder thread has nothing to free, and the
            // gaps between those blocks may stay too small for ever. Give up after a second.
            let all_open = self.arena.taken_pages() <= self.open_pages.load(Relaxed);
            let block = attempt();
            (block.is_some() || (all_open && waited > Duration::from_secs(1))).then_some(block)
        })?
    }
}
