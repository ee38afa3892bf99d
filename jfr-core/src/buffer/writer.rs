//! A thread's way into its block: the path that every recorded event takes.

use std::cell::RefCell;
use std::sync::atomic::{Ordering, compiler_fence};
use std::{panic, thread};

use jfr_format::write::{Encoder, EventHead, NeedsRoom, ThreadKey, TypeId};

use super::arena::{Block, Owner};
use super::loss;
use super::supply::{LARGEST_PAGES, Supply};
use crate::clock::{self, Span, Ticks};
use crate::os;
use crate::stack::{self, CallSite, Captured};

thread_local! {
    /// Has no destructor, so that using it takes no check and works to the thread's very end. It is
    /// borrowed for the length of a commit, which is how a commit inside that one is noticed.
    static WRITER: RefCell<Writer> = const { RefCell::new(Writer::NEW) };
    static SEAL_AT_EXIT: SealAtExit = const { SealAtExit };
}

#[repr(C)] // What every commit uses comes first, and shares a cache line.
struct Writer {
    block: Option<Block>,
    /// Whether the block must be sealed as soon as it has its event.
    single_use: bool,
    owner: Owner,
    /// When the block was taken, and the size that was asked for.
    taken: Ticks,
    wanted_pages: usize,
}

/// Encodes one event into this thread's block and publishes it, or counts it as lost.
#[inline(always)]
pub(crate) fn commit(
    type_id: TypeId,
    span: Span,
    site: Option<&CallSite>,
    fields: impl Fn(&mut Encoder<'_>),
) {
    WRITER.with(
        #[inline(always)]
        |writer| {
            let Ok(mut writer) = writer.try_borrow_mut() else { return loss::count_one() };
            // A signal handler must see the borrow for as long as the block is being written.
            compiler_fence(Ordering::SeqCst);
            writer.write(type_id, span, site.map_or(0, stack_key), fields);
            compiler_fence(Ordering::SeqCst);
        },
    );
}

#[inline(always)]
fn stack_key(site: &CallSite) -> u64 {
    match stack::capture(site) {
        Captured::Stack(id) => id.get(),
        Captured::Nothing => 0,
        Captured::TableFull => stack_key_once_there_is_room(site),
    }
}

#[cold]
fn stack_key_once_there_is_room(site: &CallSite) -> u64 {
    let attempt = |_| Some(stack::capture(site)).filter(|found| *found != Captured::TableFull);
    match Supply::get().and_then(|supply| supply.wait_for(attempt)) {
        Some(Captured::Stack(id)) => id.get(),
        _ => 0,
    }
}

impl Writer {
    const NEW: Self = Self {
        block: None,
        single_use: false,
        owner: Owner::NONE,
        taken: Ticks(0),
        wanted_pages: 1,
    };

    #[inline(always)]
    fn write(
        &mut self,
        type_id: TypeId,
        span: Span,
        stack: u64,
        fields: impl Fn(&mut Encoder<'_>),
    ) {
        loop {
            let thread = self.owner.key;
            let head =
                EventHead { type_id, start: span.start.0, duration: span.length, thread, stack };
            let written = match &mut self.block {
                None => Err(NeedsRoom(0)),
                Some(block) => block.append(
                    #[inline(always)]
                    |room| {
                        let mut out = Encoder::event(room, head);
                        fields(&mut out);
                        out.finish()
                    },
                ),
            };
            match written {
                Ok(()) if self.single_use => return self.seal(),
                Ok(()) => return,
                Err(NeedsRoom(bytes)) if self.take_block(bytes) => {}
                Err(_) => return loss::count_one(),
            }
        }
    }

    /// Moves on to a new block with room for `bytes`, if there is one.
    #[cold]
    fn take_block(&mut self, bytes: usize) -> bool {
        let Some(supply) = Supply::get() else { return false };
        if self.owner.key == ThreadKey::NONE {
            self.owner = this_thread();
        }
        if self.block.is_some() {
            let filled_quickly = self.taken.until_now().length < clock::ticks_per_second();
            let pages = if filled_quickly { self.wanted_pages * 4 } else { self.wanted_pages / 4 };
            self.wanted_pages = pages.clamp(1, LARGEST_PAGES);
        }
        self.seal();
        let is_exiting = SEAL_AT_EXIT.try_with(|_| ()).is_err();
        let wanted_pages = if is_exiting || self.single_use { 1 } else { self.wanted_pages };
        let Some(block) = supply.take(bytes, wanted_pages, &self.owner) else { return false };
        self.single_use = is_exiting || !supply.may_keep(&block);
        self.taken = Ticks::now();
        self.block = Some(block);
        true
    }

    #[cold]
    fn seal(&mut self) {
        if let Some((block, supply)) = self.block.take().zip(Supply::get()) {
            supply.seal(block);
        }
    }
}

fn this_thread() -> Owner {
    let os_id = os::thread_id();
    // `current` panics in the last moments of a thread, which only C code's destructors see.
    match panic::catch_unwind(thread::current) {
        Ok(thread) => Owner::new(thread.id().into(), os_id, thread.name().unwrap_or_default()),
        Err(_) => Owner::new(ThreadKey(1 << 47 | os_id), os_id, "exiting"),
    }
}

struct SealAtExit;

impl Drop for SealAtExit {
    fn drop(&mut self) {
        // It is borrowed if a signal handler calls `exit` during a commit.
        WRITER.with(|writer| writer.try_borrow_mut().map(|mut writer| writer.seal()).ok());
    }
}
