//! A thread's way into its block: the path that every recorded event takes.

use std::cell::RefCell;
use std::sync::atomic::{Ordering, compiler_fence};
use std::{panic, thread};

use jfr_format::write::{EventHead, Fields, NeedsRoom, ThreadKey, TypeId, put_event};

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
    owner: Owner,
    /// When the block was taken, and the size that was asked for.
    taken: Ticks,
    wanted_pages: usize,
}

/// Encodes one event into this thread's block and publishes it, or counts it as lost.
#[inline(always)]
pub(crate) fn commit(type_id: TypeId, span: Span, site: Option<&CallSite>, fields: Fields<'_>) {
    // Around a closure of this size the compiler does not inline `with`.
    #[expect(unsafe_code)]
    // SAFETY: a thread-local that has no destructor stays valid for as long as its thread runs.
    let writer = unsafe { &*WRITER.with(std::ptr::from_ref) };
    let Ok(mut writer) = writer.try_borrow_mut() else { return loss::count_one() };
    // A signal handler must see the borrow for as long as the block is being written.
    compiler_fence(Ordering::SeqCst);
    let stack = site.map_or(0, stack_key);
    let thread = writer.owner.key;
    let head = EventHead { type_id, start: span.start.0, duration: span.length, thread, stack };
    if let Err(needed) = writer.write(head, fields) {
        writer.write_in_new_block(type_id, span, stack, fields, needed);
    }
    compiler_fence(Ordering::SeqCst);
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
    const NEW: Self = Self { block: None, owner: Owner::NONE, taken: Ticks(0), wanted_pages: 1 };

    #[inline(always)]
    fn write(&mut self, head: EventHead, fields: Fields<'_>) -> Result<(), NeedsRoom> {
        self.block.as_mut().ok_or(NeedsRoom(0))?.append(|room| put_event(room, head, fields))
    }

    #[cold]
    #[inline(never)]
    fn write_in_new_block(
        &mut self,
        type_id: TypeId,
        span: Span,
        stack: u64,
        fields: Fields<'_>,
        mut needed: NeedsRoom,
    ) {
        if self.owner.key == ThreadKey::NONE {
            self.owner = this_thread();
        }
        let thread = self.owner.key;
        let head = EventHead { type_id, start: span.start.0, duration: span.length, thread, stack };
        // Twice if there was no block to measure the event in, and it is larger than the first.
        while let Some(may_keep) = self.take_block(needed) {
            match self.write(head, fields) {
                Ok(()) if may_keep => return,
                Ok(()) => return self.seal(),
                Err(more) => needed = more,
            }
        }
        loss::count_one();
    }

    /// Moves on to a new block, if there is one, and says whether it may serve further events.
    fn take_block(&mut self, NeedsRoom(bytes): NeedsRoom) -> Option<bool> {
        let supply = Supply::get()?;
        let filled_quickly = self.taken.until_now().length < clock::ticks_per_second();
        self.wanted_pages = match self.block {
            None => 1,
            Some(_) if filled_quickly => (self.wanted_pages * 4).min(LARGEST_PAGES),
            Some(_) => (self.wanted_pages / 4).max(1),
        };
        self.seal();
        let block = self.block.insert(supply.take(bytes, self.wanted_pages, &self.owner)?);
        self.taken = Ticks::now();
        // Once the thread is exiting, nothing else would seal the block.
        Some(supply.may_keep(block) && SEAL_AT_EXIT.try_with(|_| ()).is_ok())
    }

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
