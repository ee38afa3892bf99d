//! The memory that all blocks come from, and the hand-over of their bytes.
//!
//! A block is a [`Head`] followed by events. Its [`Block`] alone writes, and only past
//! `Head::published`; the arena's one [`Drain`] reads only below it, and alone frees the block,
//! once it is sealed.

#![allow(unsafe_code)]

use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::{iter, slice};

use jfr_format::leftovers::Progress;
use jfr_format::leftovers::layout::{self, head};
use jfr_format::write::ThreadKey;

use super::Undrained;
use super::pages::{PageMap, Run};
use crate::lock::Lock;
use crate::shared::Area;
use crate::sync::{self, AtomicBool, AtomicU64, AtomicUsize};

pub(super) const PAGE: usize = layout::PAGE;
pub(super) const HEAD: usize = size_of::<Head>();

const PREFETCH_AHEAD: usize = 512;

/// The most bytes of a thread's name that are recorded.
const NAME_LIMIT: usize = 192;

/// The thread that writes a block. Every block carries it, so nothing else must remember threads.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Owner {
    pub(crate) key: ThreadKey,
    pub(crate) os_id: u64,
    name_len: u8,
    name: [u8; NAME_LIMIT],
}

impl Owner {
    pub(super) const NONE: Self =
        Self { key: ThreadKey::NONE, os_id: 0, name_len: 0, name: [0; NAME_LIMIT] };

    pub(super) fn new(key: ThreadKey, os_id: u64, name: &str) -> Self {
        let len = name.floor_char_boundary(NAME_LIMIT);
        let mut owner = Self { key, os_id, name_len: len as u8, ..Self::NONE };
        owner.name[..len].copy_from_slice(&name.as_bytes()[..len]);
        owner
    }

    pub(crate) fn name(&self) -> &str {
        str::from_utf8(&self.name[..self.name_len.into()]).unwrap_or_default()
    }
}

#[repr(C, align(64))]
struct Head {
    /// Where the published events end, counted from the start of the block.
    published: AtomicUsize,
    /// The drain's [`Progress`].
    progress: AtomicU64,
    pages: usize,
    /// Orders the blocks of one thread.
    sequence: u64,
    owner: Owner,
    sealed: AtomicBool,
}

// Whoever recovers a block reads it without this struct.
const _: () = assert!(
    size_of::<usize>() != 8
        || sync::IS_CHECKED
        || offset_of!(Head, published) == head::PUBLISHED
            && offset_of!(Head, progress) == head::PROGRESS
            && offset_of!(Head, pages) == head::PAGES
            && offset_of!(Head, sequence) == head::SEQUENCE
            && offset_of!(Head, owner) == head::OWNER
            && HEAD == head::SIZE
);

#[derive(Debug)]
pub(super) struct Arena {
    memory: Area,
    pages: PageMap,
    /// A bit for each page on which a complete [`Head`] stands.
    heads: &'static [AtomicU64],
    /// Held to clear one of those bits, and to read heads without being the drain.
    freeing: Lock<()>,
    next_sequence: AtomicU64,
}

impl Arena {
    /// Both areas are its alone, and that for the `heads` is ready.
    pub(super) fn create(memory: Area, heads: Area) -> (&'static Self, Drain) {
        let pages = PageMap::new(memory.len() / PAGE);
        let heads = sync::words_of(heads, pages.len() / 64);
        let (freeing, next_sequence) = (Lock::new(()), AtomicU64::new(0));
        let arena = Box::leak(Box::new(Self { memory, pages, heads, freeing, next_sequence }));
        (arena, Drain { arena, order: Vec::new() })
    }

    pub(super) fn page_count(&self) -> usize {
        self.pages.len()
    }

    pub(super) fn taken_pages(&self) -> usize {
        self.pages.taken()
    }

    /// Takes a block of at least this many pages.
    pub(super) fn take(&'static self, pages: usize, owner: &Owner) -> Option<Block> {
        let run = self.pages.claim(pages)?;
        if !self.memory.prepare(run.first * PAGE..(run.first + run.count) * PAGE) {
            self.pages.release(run);
            return None;
        }
        let start = self.page(run.first);
        let head = Head {
            published: AtomicUsize::new(HEAD),
            progress: AtomicU64::new(Progress { drained: HEAD, writing_at: 0 }.pack()),
            sealed: AtomicBool::new(false),
            pages: run.count,
            sequence: self.next_sequence.fetch_add(1, AcqRel),
            owner: *owner,
        };
        // SAFETY: the claim gave us these pages alone, and a page is aligned for a head.
        unsafe { start.cast().write(head) };
        self.heads[run.first / 64].fetch_or(1 << (run.first % 64), Release);
        Some(Block { start, used: HEAD, size: run.count * PAGE })
    }

    /// The owners of the blocks that have not been freed.
    pub(super) fn owners(&self) -> Vec<Owner> {
        let _freeing = self.freeing.lock();
        // SAFETY: the page's bit says that a head stands there, and the lock keeps it there.
        let owner = |first| unsafe { self.page(first).cast::<Head>().as_ref().owner };
        self.pages_with_heads().map(owner).collect()
    }

    fn pages_with_heads(&self) -> impl Iterator<Item = usize> {
        self.heads.iter().enumerate().flat_map(|(index, word)| {
            let some = |bits: u64| (bits != 0).then_some(bits);
            iter::successors(some(word.load(Acquire)), move |bits| some(bits & (bits - 1)))
                .map(move |bits| index * 64 + bits.trailing_zeros() as usize)
        })
    }

    fn page(&self, index: usize) -> NonNull<u8> {
        assert!(index < self.pages.len());
        // SAFETY: the page lies within the area.
        unsafe { self.memory.start().add(index * PAGE) }
    }
}

/// The right to write into one block. It has no destructor, so that it can live in a thread-local
/// which has none; one that is never sealed is never freed.
#[derive(Debug)]
pub(super) struct Block {
    start: NonNull<u8>,
    used: usize,
    size: usize,
}

impl Block {
    /// Lets `write` fill the start of the free room, and publishes as many bytes as it returns.
    #[inline(always)]
    pub(super) fn append<E>(
        &mut self,
        write: impl FnOnce(&mut [u8]) -> Result<usize, E>,
    ) -> Result<(), E> {
        let free = self.size - self.used;
        prefetch_for_writing(self.start.as_ptr().wrapping_add(self.used + PREFETCH_AHEAD));
        // SAFETY: the range is mapped and lies past what is published, where the drain never looks.
        let room = unsafe { slice::from_raw_parts_mut(self.start.as_ptr().add(self.used), free) };
        self.used += write(room)?.min(free);
        self.head().published.store(self.used, Release);
        Ok(())
    }

    pub(super) fn pages(&self) -> usize {
        self.size / PAGE
    }

    /// Gives the block up, to be freed once it has been drained.
    pub(super) fn seal(self) {
        // SAFETY: as in `head`, but of the flag alone: the rest may be reused as soon as it is set.
        let sealed = unsafe { &(*self.start.cast::<Head>().as_ptr()).sealed };
        sealed.store(true, Release);
    }

    #[inline(always)]
    fn head(&self) -> &Head {
        // SAFETY: `take` wrote the head, and it stays until this block is sealed.
        unsafe { self.start.cast().as_ref() }
    }
}

/// The recorder has read a block before it is used again, so its lines are in another core's cache.
#[inline(always)]
fn prefetch_for_writing(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint. It changes nothing, and faults at no address.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    _ = address;
}

/// The right to read all blocks.
#[derive(Debug)]
pub(crate) struct Drain {
    arena: &'static Arena,
    /// Sequence numbers and first pages. Kept only for its allocation.
    order: Vec<(u64, usize)>,
}

impl Drain {
    /// Passes on all that was published before this call and has not been passed on yet, each
    /// thread's events in their order.
    pub(crate) fn run(&mut self, mut take: impl FnMut(Undrained<'_>)) {
        self.list_blocks();
        for &(_, first) in &self.order {
            let start = self.arena.page(first);
            // SAFETY: the page's bit says that a head stands there, and only we clear that bit.
            let head: &Head = unsafe { start.cast().as_ref() };
            // In this order, so that nothing can be added to a sealed block after we have looked.
            let sealed = head.sealed.load(Acquire);
            let from = Progress::unpack(head.progress.load(Relaxed)).drained;
            let to = head.published.load(Acquire);
            if from < to {
                // SAFETY: the range is published, so it is within the block and no longer written.
                let events = unsafe { slice::from_raw_parts(start.as_ptr().add(from), to - from) };
                take(Undrained { owner: &head.owner, events, progress: Some(&head.progress) });
                head.progress.store(Progress { drained: to, writing_at: 0 }.pack(), Release);
            }
            if sealed {
                let _freeing = self.arena.freeing.lock();
                self.arena.heads[first / 64].fetch_and(!(1 << (first % 64)), Relaxed);
                self.arena.pages.release(Run { first, count: head.pages });
            }
        }
    }

    fn list_blocks(&mut self) {
        // A block taken during the search could be found while an earlier one of its thread is not.
        let end = self.arena.next_sequence.load(Acquire);
        self.order.clear();
        for first in self.arena.pages_with_heads() {
            // SAFETY: as in `run`.
            let head: &Head = unsafe { self.arena.page(first).cast().as_ref() };
            if head.sequence < end {
                self.order.push((head.sequence, first));
            }
        }
        self.order.sort_unstable();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn append(block: &mut Block, bytes: &[u8]) -> Result<(), ()> {
        block.append(|room| {
            room.get_mut(..bytes.len()).ok_or(())?.copy_from_slice(bytes);
            Ok(bytes.len())
        })
    }

    #[test]
    fn every_byte_is_drained_once_and_in_its_threads_order() {
        const EACH: u32 = 100_000;
        let (arena, mut drain) =
            Arena::create(Area::private(64 * PAGE).unwrap(), Area::private(PAGE).unwrap());
        let write = move |key| {
            let owner = Owner::new(ThreadKey(key), 0, "");
            let take = || loop {
                match arena.take(1, &owner) {
                    Some(block) => break block,
                    None => thread::yield_now(),
                }
            };
            let mut block = take();
            for number in 0..EACH {
                while append(&mut block, &number.to_le_bytes()).is_err() {
                    block.seal();
                    block = take();
                }
            }
        };
        let writers = [0, 1, 2].map(|key| thread::spawn(move || write(key)));
        let mut next = [0; 3];
        while next != [EACH; 3] {
            drain.run(|Undrained { owner, events: bytes, .. }| {
                for number in bytes.as_chunks().0 {
                    assert_eq!(u32::from_le_bytes(*number), next[owner.key.0 as usize]);
                    next[owner.key.0 as usize] += 1;
                }
            });
        }
        writers.into_iter().for_each(|writer| writer.join().unwrap());
        drain.run(|_| panic!("nothing is left"));
    }

    #[test]
    fn a_long_name_is_cut_between_characters() {
        let name = format!("x{}", "é".repeat(NAME_LIMIT));
        assert_eq!(Owner::new(ThreadKey(1), 1, &name).name(), &name[..NAME_LIMIT - 1]);
    }
}
