//! The memory that all blocks come from, and the hand-over of their bytes to the recorder thread.
//!
//! A block is a [`BlockHeader`] followed by events. Only its [`ArenaBlock`] writes to it, and only past
//! `BlockHeader::published`. The arena's one [`Drain`] reads only below that end. Only the drain
//! frees a block, and only once the block is sealed.
//!
//! The arena may lie in a shared file, which other processes can damage. So private memory records
//! which blocks exist, how large they are and how far they are drained. The file gets copies for a
//! recovery, which this process never reads. The drain does read two things from a header, and checks
//! both: where the published events end, and the thread's name.

#![allow(unsafe_code)]

use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::{iter, slice};

use jfr_format::leftovers::Progress;
use jfr_format::leftovers::layout::{self, head};

use super::Undrained;
use super::pages::{PageMap, PageRange};
use crate::base::sync::{self, AtomicU64, AtomicUsize};
use crate::memory::{Area, RawArea};
use crate::thread::{ArenaBlock, ThreadIdentity};

pub(super) const PAGE: usize = layout::PAGE;
pub(super) const HEADER_SIZE: usize = size_of::<BlockHeader>();

/// The start of every block. It names the thread, whose events may be read after it has exited.
#[repr(C, align(64))]
struct BlockHeader {
    /// Where the published events end, counted from the start of the block.
    published: AtomicUsize,
    /// The drain's [`Progress`].
    progress: AtomicU64,
    pages: usize,
    /// Orders the blocks of one thread.
    sequence: u64,
    owner: ThreadIdentity,
}

// Whoever recovers a block reads it without this struct.
const _: () = assert!(
    size_of::<usize>() != 8
        || sync::IS_CHECKED
        || offset_of!(BlockHeader, published) == head::PUBLISHED
            && offset_of!(BlockHeader, progress) == head::PROGRESS
            && offset_of!(BlockHeader, pages) == head::PAGES
            && offset_of!(BlockHeader, sequence) == head::SEQUENCE
            && offset_of!(BlockHeader, owner) == head::OWNER
            && HEADER_SIZE == head::SIZE
);

/// The facts about one block that are kept in private memory.
struct BlockState<'a> {
    sequence: &'a AtomicU64,
    pages: &'a AtomicU64,
    /// Where the drained events end, counted from the start of the block.
    drained: &'a AtomicU64,
    /// Where the events end for good, or 0 while the block is not sealed.
    sealed_at: &'a AtomicU64,
}

const STATE_WORDS: usize = 4;

#[derive(Debug)]
pub(super) struct Arena {
    memory: RawArea,
    pages: PageMap,
    /// The words of a [`BlockState`] for each page.
    states: Box<[AtomicU64]>,
    /// The copy of `headers` in the shared file.
    shared_headers: &'static [AtomicU64],
    /// A bit for each page that begins with a complete [`BlockHeader`].
    headers: Box<[AtomicU64]>,
    next_sequence: AtomicU64,
}

impl Arena {
    /// Makes an arena in `memory`. `headers` receives the shared copy of the bitmap of headers. It must
    /// be ready for use, and nothing else may use it.
    pub(super) fn create(memory: RawArea, headers: Area) -> (&'static Self, Drain) {
        let pages = PageMap::new(memory.len() / PAGE);
        let arena = Box::leak(Box::new(Self {
            memory,
            states: sync::zeroed_words(pages.len() * STATE_WORDS),
            shared_headers: sync::shared_words(pages.len() / 64, || {
                headers.words(0..pages.len() / 64).expect("the area is large enough, and ready")
            }),
            headers: sync::zeroed_words(pages.len() / 64),
            pages,
            next_sequence: AtomicU64::new(0),
        }));
        (arena, Drain { arena, order: Vec::new() })
    }

    pub(super) fn page_count(&self) -> usize {
        self.pages.len()
    }

    pub(super) fn taken_pages(&self) -> usize {
        self.pages.taken()
    }

    /// Takes a block of at least this many pages.
    pub(super) fn take(&'static self, pages: usize, owner: &ThreadIdentity) -> Option<ArenaBlock> {
        let range = self.pages.claim(pages)?;
        if !self.memory.prepare(range.first * PAGE..(range.first + range.count) * PAGE) {
            self.pages.release(range);
            return None;
        }
        let start = self.page(range.first);
        let sequence = self.next_sequence.fetch_add(1, AcqRel);
        let state = self.state(range.first);
        state.sequence.store(sequence, Relaxed);
        state.pages.store(range.count as u64, Relaxed);
        state.drained.store(HEADER_SIZE as u64, Relaxed);
        state.sealed_at.store(0, Relaxed);
        let header = BlockHeader {
            published: AtomicUsize::new(HEADER_SIZE),
            progress: AtomicU64::new(Progress { drained: HEADER_SIZE, writing_at: 0 }.pack()),
            pages: range.count,
            sequence,
            owner: *owner,
        };
        // SAFETY: the claim gave us these pages alone, and a page is aligned for a header.
        unsafe { start.cast().write(header) };
        let word = range.first / 64;
        let bit = 1 << (range.first % 64);
        self.shared_headers[word].fetch_or(bit, Release);
        self.headers[word].fetch_or(bit, Release);
        // SAFETY: the header begins with `published`. The drain reads only below that end, and frees
        // the pages only after the block is sealed.
        Some(unsafe { ArenaBlock::new(start, HEADER_SIZE, range.count * PAGE, state.sealed_at) })
    }

    fn free(&self, range: PageRange) {
        let word = range.first / 64;
        let bit = 1 << (range.first % 64);
        self.shared_headers[word].fetch_and(!bit, Relaxed);
        self.headers[word].fetch_and(!bit, Relaxed);
        self.pages.release(range);
    }

    fn state(&self, first_page: usize) -> BlockState<'_> {
        let [sequence, pages, drained, sealed_at] =
            &self.states.as_chunks::<STATE_WORDS>().0[first_page];
        BlockState { sequence, pages, drained, sealed_at }
    }

    fn pages_with_headers(&self) -> impl Iterator<Item = usize> {
        self.headers.iter().enumerate().flat_map(|(index, word)| {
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

/// The right to read all blocks.
#[derive(Debug)]
pub(crate) struct Drain {
    arena: &'static Arena,
    /// The sequence number and the first page of each block. A field only to reuse the allocation.
    order: Vec<(u64, usize)>,
}

impl Drain {
    /// Gives `take` the events that were published before this call and have not been drained yet.
    /// Each thread's events come in the order of their commits.
    pub(crate) fn run(&mut self, mut take: impl FnMut(Undrained<'_>)) {
        self.list_blocks();
        for &(_, first) in &self.order {
            let start = self.arena.page(first);
            // SAFETY: the page's bit says that a header is there, and only we clear that bit.
            let header: &BlockHeader = unsafe { start.cast().as_ref() };
            let state = self.arena.state(first);
            let pages = state.pages.load(Relaxed) as usize;
            let sealed_at = state.sealed_at.load(Acquire) as usize;
            let from = state.drained.load(Relaxed) as usize;
            let to = if sealed_at == 0 { header.published.load(Acquire) } else { sealed_at };
            // An end outside the block is damage. The thread's next event or its seal repairs it.
            if from < to && to <= pages * PAGE {
                // SAFETY: the range is within the block. It is published, so it is no longer written.
                let events = unsafe { slice::from_raw_parts(start.as_ptr().add(from), to - from) };
                // A copy, since the name could change in the file after it has been checked.
                let owner = header.owner;
                let progress = Some(&header.progress);
                take(Undrained { owner: &owner, events, drained: from, progress });
                header.progress.store(Progress { drained: to, writing_at: 0 }.pack(), Release);
                state.drained.store(to as u64, Relaxed);
            }
            if sealed_at != 0 {
                self.arena.free(PageRange { first, count: pages });
            }
        }
    }

    fn list_blocks(&mut self) {
        // Blocks that are taken during the search are left for the next run. The search could find
        // such a block and miss an earlier one of the same thread.
        let end = self.arena.next_sequence.load(Acquire);
        self.order.clear();
        for first in self.arena.pages_with_headers() {
            let sequence = self.arena.state(first).sequence.load(Relaxed);
            if sequence < end {
                self.order.push((sequence, first));
            }
        }
        self.order.sort_unstable();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use jfr_format::write::ThreadKey;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::thread::NAME_LIMIT;

    fn nobody() -> ThreadIdentity {
        ThreadIdentity::new(ThreadKey::NONE, 0, "")
    }

    fn append(block: &mut ArenaBlock, bytes: &[u8]) -> Result<(), ()> {
        block.append(|room| {
            room.get_mut(..bytes.len()).ok_or(())?.copy_from_slice(bytes);
            Ok(bytes.len())
        })
    }

    #[test]
    fn every_byte_is_drained_once_and_in_its_threads_order() {
        const EACH: u32 = 100_000;
        let (arena, mut drain) =
            Arena::create(RawArea::private(64 * PAGE).unwrap(), Area::private(PAGE).unwrap());
        let write = move |key| {
            let owner = ThreadIdentity::new(ThreadKey(key), 0, "");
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
        for writer in writers {
            writer.join().unwrap();
        }
        drain.run(|_| panic!("nothing is left"));
    }

    #[derive(Clone, Debug)]
    enum Step {
        Take {
            pages: usize,
        },
        Append {
            block: usize,
            len: usize,
        },
        Seal {
            block: usize,
        },
        Drain,
        /// Overwrites a word of the header that is, or could be, on a page.
        DamageHeader {
            page: usize,
            word: usize,
            value: u64,
        },
        DamageBitmap {
            value: u64,
        },
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        let value = || prop_oneof![any::<u64>(), 0..80u64, 0..70 * PAGE as u64];
        let word = prop_oneof![0..8usize, 0..HEADER_SIZE / 8];
        let step = prop_oneof![
            2 => (1..5usize).prop_map(|pages| Step::Take { pages }),
            4 => (0..64usize, 1..900usize).prop_map(|(block, len)| Step::Append { block, len }),
            1 => (0..64usize).prop_map(|block| Step::Seal { block }),
            2 => Just(Step::Drain),
            4 => (0..12usize, word, value())
                .prop_map(|(page, word, value)| Step::DamageHeader { page, word, value }),
            1 => value().prop_map(|value| Step::DamageBitmap { value }),
        ];
        prop::collection::vec(step, 0..80)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn damage_leads_the_drain_out_of_no_block_and_frees_none_in_use(steps in steps()) {
            let (arena, mut drain) =
                Arena::create(RawArea::private(64 * PAGE).unwrap(), Area::private(PAGE).unwrap());
            let mut open: Vec<ArenaBlock> = Vec::new();
            // The addresses that events may have, in the blocks that have not been freed.
            let mut sealed_rooms = Vec::new();
            let room_of = |block: &ArenaBlock| block.addresses().start + HEADER_SIZE..block.addresses().end;
            for step in steps {
                let count = open.len();
                match step {
                    Step::Take { pages } => open.extend(arena.take(pages, &nobody())),
                    Step::Append { block, len } if count > 0 => {
                        _ = append(&mut open[block % count], &vec![7; len]);
                    }
                    Step::Seal { block } if count > 0 => {
                        let block = open.swap_remove(block % count);
                        sealed_rooms.push(room_of(&block));
                        block.seal();
                    }
                    Step::Append { .. } | Step::Seal { .. } => {}
                    Step::DamageHeader { page, word, value } => {
                        // SAFETY: the word is within the page, and nothing refers to it now.
                        unsafe { arena.page(page).cast::<u64>().add(word).write(value) };
                    }
                    Step::DamageBitmap { value } => arena.shared_headers[0].store(value, Relaxed),
                    Step::Drain => {
                        let rooms: Vec<_> =
                            open.iter().map(room_of).chain(sealed_rooms.drain(..)).collect();
                        drain.run(|mut undrained| {
                            let events = undrained.events.as_ptr_range();
                            let start = events.start.addr();
                            let end = events.end.addr();
                            assert!(rooms.iter().any(|it| it.start <= start && end <= it.end));
                            assert!(undrained.owner.name().len() <= NAME_LIMIT);
                            undrained.hand_over(end - start, 1, || ());
                        });
                        prop_assert_eq!(arena.taken_pages(), open.iter().map(ArenaBlock::pages).sum());
                        prop_assert_eq!(arena.pages_with_headers().count(), open.len());
                    }
                }
            }
            open.into_iter().for_each(ArenaBlock::seal);
            drain.run(|_| {});

            // The whole arena works again.
            append(&mut arena.take(64, &nobody()).unwrap(), b"after").unwrap();
            let mut seen = Vec::<u8>::new();
            drain.run(|undrained| seen.extend(undrained.events));
            prop_assert_eq!(seen, b"after");
        }
    }
}
