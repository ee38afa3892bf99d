//! Who gets how large a block, when the recorder is woken, and when a commit waits.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use super::arena::{Arena, Drain, HEAD, PAGE};
use crate::base::{PerProcess, lock};
use crate::memory::{Area, RawArea};
use crate::thread::{self, Block, ThreadIdentity};

/// 64 KiB: some 2,000 events share the cost of taking it, and an idle thread keeps no more.
pub(super) const LARGEST_PAGES: usize = 16;

/// 1 MiB: few enough wake-ups to cost nothing, and little enough data to stay in the caches.
const WAKE_PAGES: usize = 256;

static SUPPLY: PerProcess<Supply> = PerProcess::new();
static IS_BLOCKING: AtomicBool = AtomicBool::new(false);

pub(super) struct Supply {
    arena: &'static Arena,
    wake_recorder: fn(),
    /// The blocks that threads are writing to, and their pages.
    open_blocks: AtomicUsize,
    open_pages: AtomicUsize,
    /// All that were ever sealed.
    sealed_pages: AtomicUsize,
}

/// Sets the arena up, before any type is enabled. `wake_recorder` must not block or allocate.
pub(crate) fn create_arena(memory: RawArea, heads: Area, wake_recorder: fn()) -> Drain {
    let (arena, drain) = Arena::create(memory, heads);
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
/// It is for the few events of our own that a flood of the program's must not crowd out. Losing one
/// would also make the count of lost events differ from what the program misses.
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
    ) -> Option<Block> {
        let least = (HEAD + bytes).div_ceil(PAGE);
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
    pub(super) fn may_keep(&self, block: &Block) -> bool {
        block.pages() <= LARGEST_PAGES
            && self.open_pages.load(Relaxed) <= self.arena.page_count() / 2
    }

    pub(super) fn seal(&self, block: Block) {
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

    fn wait_for_room(&self, attempt: impl Fn() -> Option<Block>) -> Option<Block> {
        self.wait_for(|waited| {
            // With nothing left to free, the gaps between open blocks may be too small for good.
            let all_open = self.arena.taken_pages() <= self.open_pages.load(Relaxed);
            let block = attempt();
            (block.is_some() || (all_open && waited > Duration::from_secs(1))).then_some(block)
        })?
    }
}
