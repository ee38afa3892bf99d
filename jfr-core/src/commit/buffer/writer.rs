//! A thread's way into its block: the path that every recorded event takes.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering, compiler_fence};
use std::{mem, panic};

use jfr_format::varint::Packed;
use jfr_format::write::{EventHead, Fields, NeedsRoom, ThreadKey, put_event};

use super::arena::{Block, Owner};
use super::supply::{LARGEST_PAGES, Supply};
use super::{direct_write, loss};
use crate::base::clock::{self, Ticks};
use crate::base::os;
use crate::commit::span::Span;
use crate::stack::{self, CallSite, Captured};
use crate::thread::{self, Possession};

thread_local! {
    /// Has no destructor, so that using it takes no check and works to the thread's very end. It is
    /// borrowed for the length of a commit, which is how a commit inside that one is noticed.
    static WRITER: RefCell<Writer> = const { RefCell::new(Writer::NEW) };
    /// The key of a thread that had no handle of the standard library when it first needed one.
    static FOREIGN_KEY: Cell<ThreadKey> = const { Cell::new(ThreadKey::NONE) };
}

#[repr(C)] // What every commit uses comes first, and shares a cache line.
struct Writer {
    block: Option<Block>,
    /// The owner's key.
    thread: Packed,
    owner: Owner,
    /// When the block was taken, and the size that was asked for.
    taken: Ticks,
    wanted_pages: usize,
}

/// Runs `action` on this thread's writer, unless a commit on this thread is using it.
#[inline(always)]
fn with_writer<T>(action: impl FnOnce(&mut Writer) -> T) -> Option<T> {
    // Around a large closure, the compiler would not inline `with`.
    #[expect(unsafe_code)]
    // SAFETY: a thread-local that has no destructor stays valid for as long as its thread runs.
    let writer = unsafe { &*WRITER.with(std::ptr::from_ref) };
    let mut writer = writer.try_borrow_mut().ok()?;
    // A signal handler must see the borrow for as long as the writer is in use.
    compiler_fence(Ordering::SeqCst);
    let result = action(&mut writer);
    compiler_fence(Ordering::SeqCst);
    Some(result)
}

/// Encodes an event into this thread's block and publishes it, or counts it as lost.
#[inline(always)]
pub(crate) fn commit(type_id: Packed, span: &Span, stack: Packed, fields: Fields<'_>) {
    let written = with_writer(
        #[inline(always)]
        |writer| writer.write(type_id, span, stack, fields).is_ok(),
    );
    if written != Some(true) {
        commit_in_new_block(type_id, span, stack, fields);
    }
}

#[cold]
#[inline(never)]
fn commit_in_new_block(type_id: Packed, span: &Span, stack: Packed, fields: Fields<'_>) {
    let _errno = os::KeptErrno::new();
    let write = |writer: &mut Writer| writer.write(type_id, span, stack, fields);
    let written = with_writer(|writer| {
        let head = writer.head(type_id, span, stack);
        direct_write::take(|room| put_event(room, head, fields))
            || writer.in_new_block(write).is_some()
    });
    if written != Some(true) {
        loss::count_one();
    }
}

/// Commits with the stack above `site`.
#[inline(never)]
pub(crate) fn commit_with_stack(type_id: Packed, span: &Span, site: &CallSite, fields: Fields<'_>) {
    // Capturing must not be re-entered either.
    let key = with_writer(
        #[inline(always)]
        |_| match stack::capture(site) {
            Captured::Stack(id) => id.get(),
            Captured::Nothing => 0,
            Captured::TableFull => stack_key_once_there_is_room(site),
        },
    );
    commit(type_id, span, Packed::new(key.unwrap_or(0)), fields);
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
        thread: Packed::ZERO,
        owner: Owner::NONE,
        taken: Ticks(0),
        wanted_pages: 1,
    };

    #[inline(always)]
    fn head(&self, type_id: Packed, span: &Span, stack: Packed) -> EventHead {
        EventHead {
            type_id,
            start: span.start.time.0,
            scope: span.start.scope,
            duration: span.length,
            thread: self.thread,
            stack,
        }
    }

    #[inline(always)]
    fn write(
        &mut self,
        type_id: Packed,
        span: &Span,
        stack: Packed,
        fields: Fields<'_>,
    ) -> Result<(), NeedsRoom> {
        let head = self.head(type_id, span, stack);
        self.block.as_mut().ok_or(NeedsRoom(0))?.append(
            #[inline(always)]
            |room| put_event(room, head, fields),
        )
    }

    fn in_new_block(&mut self, write: impl Fn(&mut Self) -> Result<(), NeedsRoom>) -> Option<()> {
        if self.owner.key == ThreadKey::NONE {
            self.owner = this_thread();
            self.thread = Packed::new(self.owner.key.0);
        }
        let mut may_keep = true;
        // At most three times: to learn the event's size, where there was no room to, and to write it.
        while let Err(needed) = write(self) {
            may_keep = self.take_block(needed)?;
        }
        if !may_keep {
            self.seal();
        }
        Some(())
    }

    /// Moves on to a new block, if there is one, and says whether it may serve further events.
    fn take_block(&mut self, NeedsRoom(bytes): NeedsRoom) -> Option<bool> {
        let supply = Supply::get()?;
        let filled_quickly = self.taken.until(Ticks::now()) < clock::ticks_per_second();
        self.wanted_pages = match self.block {
            None => 1,
            Some(_) if filled_quickly => (self.wanted_pages * 4).min(LARGEST_PAGES),
            Some(_) => (self.wanted_pages / 4).max(1),
        };
        self.seal();
        let block = self.block.insert(supply.take(bytes, self.wanted_pages, &self.owner)?);
        self.taken = Ticks::now();
        // Once the thread is exiting, nothing else would seal the block.
        Some(supply.may_keep(block) && thread::release_at_exit(Possession::Block, seal_at_exit))
    }

    fn seal(&mut self) {
        if let Some((block, supply)) = self.block.take().zip(Supply::get()) {
            supply.seal(block);
        }
    }
}

/// Runs `action` with a writer that stands for `owner` in place of this thread's own.
pub(super) fn write_as(owner: Owner, action: impl FnOnce()) {
    struct Restore(Writer);

    impl Drop for Restore {
        fn drop(&mut self) {
            with_writer(|writer| mem::swap(writer, &mut self.0));
            self.0.seal();
        }
    }

    let stand_in = Writer { owner, thread: Packed::new(owner.key.0), ..Writer::NEW };
    if let Some(_own) = with_writer(|writer| Restore(mem::replace(writer, stand_in))) {
        action();
    }
}

/// For a child of `fork`: the block is its parent's, and so is the thread's id.
pub(crate) fn forget_block() {
    with_writer(|writer| *writer = Writer::NEW);
}

/// This thread's identity: that which Rust gives it, unless asking for that would allocate.
pub(crate) fn this_thread() -> Owner {
    static NEXT_FOREIGN: AtomicU64 = AtomicU64::new(0);
    let os_id = os::thread_id();
    // `current` panics in the last moments of a thread, which only C code's destructors see.
    if thread::has_std_handle()
        && let Ok(handle) = panic::catch_unwind(std::thread::current)
    {
        return Owner::new(handle.id().into(), os_id, handle.name().unwrap_or_default());
    }
    if FOREIGN_KEY.get() == ThreadKey::NONE {
        FOREIGN_KEY.set(ThreadKey::foreign(NEXT_FOREIGN.fetch_add(1, Ordering::Relaxed)));
    }
    Owner::new(FOREIGN_KEY.get(), os_id, thread::system_name(&mut [0; 16]))
}

fn seal_at_exit() {
    // It is borrowed if a signal handler ends the thread during a commit.
    with_writer(Writer::seal);
}
