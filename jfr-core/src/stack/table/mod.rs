//! The table that gives each distinct stack an id, without locks or allocation.
//!
//! Stacks go into the current *generation*. When that is full the next one opens, in the other
//! half of the memory, provided that the recorder has recycled that half. Generation `g` gives
//! out the ids from `g * MAX_STACKS + 1`, so no id is ever used twice.
//!
//! The stacks themselves lie in memory that can outlive the process, as `jfr_format::leftovers`
//! describes it. The words that serve only to find and insert stacks are in private memory:
//!
//! ```text
//! header     CURRENT, TAKEN, RECYCLED
//! each half  WRITERS, CURSOR
//!            INDEX      hash table from a stack to its ordinal in the generation
//! ```
//!
//! Readers write nothing. They check afterwards that the half was not reused while they read.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, fence};
use std::{io, thread};

use jfr_format::leftovers::layout::stacks::{self, Extent, MOST as MAX_STACKS};

use super::hash::hash_all;
use super::words::Words;
use super::{StackId, Trace};
use crate::memory::Area;

/// More than `MAX_STACKS`, so that every probe ends at an empty slot.
const INDEX_SLOTS: usize = 1 << 17;
/// Keeps words that change often off the cache lines of those that are read often.
const PADDED: usize = 16;

/// The generation that takes new stacks.
const CURRENT: usize = 0;
/// How many generations have been handed to the recorder.
const TAKEN: usize = 1;
/// How many generations the recorder has given back.
const RECYCLED: usize = 2;

/// How many threads are inserting into a half.
const WRITERS: usize = 0;
/// The stacks (high 32 bits) and frames (low 32 bits) that have been claimed in a half.
const CURSOR: usize = 1;
const INDEX: usize = PADDED;
const HALF: usize = INDEX + INDEX_SLOTS;

/// The bytes that the stacks need.
pub(super) const SIZE: usize = 2 * stacks::HALF * 8;

/// The part of an index slot that holds the ordinal plus one. The rest is from the stack's hash.
const ORDINAL_MASK: u64 = u32::MAX as u64;

/// A stack that has been walked, and may not be in the table yet.
#[derive(Clone, Copy)]
pub(super) struct WalkedStack<'a> {
    pub(super) addresses: &'a [usize],
    pub(super) truncated: bool,
}

pub(super) struct StackTable {
    words: Words<{ PADDED + 2 * HALF }>,
    stacks: Area,
    /// The words in each half of `stacks`. An area of less than [`SIZE`] holds fewer frames.
    half_len: usize,
    on_overflow: fn(),
}

impl StackTable {
    /// Makes an empty table, which calls `on_overflow` each time it leaves a generation behind.
    pub(super) fn new(stacks: Area, on_overflow: fn()) -> io::Result<Self> {
        let half_len = stacks.len().min(SIZE) / 2 / 8;
        Ok(Self { words: Words::new()?, stacks, half_len, on_overflow })
    }

    /// Finds or inserts a stack. Gives `None` if it is new and both generations are full.
    pub(super) fn intern(&self, stack: WalkedStack<'_>) -> Option<StackId> {
        let hash = hash_all(stack.addresses);
        loop {
            let generation = self.generation(self.words[CURRENT].load(Acquire));
            if let Ok(ordinal) = generation.probe(stack, hash) {
                if self.still_holds(generation.number) {
                    return generation.id(ordinal);
                }
                continue;
            }

            // Either `recycle` sees this writer, or this writer sees that the table has moved on.
            generation.words[WRITERS].fetch_add(1, SeqCst);
            let is_current = self.words[CURRENT].load(SeqCst) == generation.number;
            let inserted = if is_current { generation.insert(stack, hash) } else { None };
            generation.words[WRITERS].fetch_sub(1, Release);

            if let Some(ordinal) = inserted {
                return generation.id(ordinal);
            }
            let has_moved_on = self.move_on_from(generation.number);
            if !has_moved_on {
                return None;
            }
        }
    }

    pub(super) fn lookup(&self, id: StackId) -> Option<Trace> {
        let position = id.get() - 1;
        let generation = self.generation(position / MAX_STACKS as u64);
        let (frames, truncated) = generation.stack((position % MAX_STACKS as u64) as usize)?;
        let addresses = frames.iter().map(|frame| frame.load(Relaxed) as usize).collect();
        self.still_holds(generation.number).then_some(Trace { addresses, truncated })
    }

    /// Whether an id that `intern` gave is of the generation that it would use now.
    #[inline]
    #[allow(dead_code, reason = "only the tuned unwinder keeps ids")]
    pub(super) fn is_current(&self, id: StackId) -> bool {
        id.get() > self.words[CURRENT].load(Relaxed) * MAX_STACKS as u64
    }

    #[cfg(test)]
    pub(super) fn has_overflow(&self) -> bool {
        self.words[TAKEN].load(Acquire) < self.words[CURRENT].load(Acquire)
    }

    /// Gives the number of the generation that was left behind, once.
    pub(super) fn take_overflow(&self) -> Option<u64> {
        let current = self.words[CURRENT].load(SeqCst);
        let take = |taken| (taken < current).then_some(taken + 1);
        self.words[TAKEN].fetch_update(AcqRel, Acquire, take).ok()
    }

    /// Readies the half of a taken generation for reuse. Its stacks stay readable until then.
    pub(super) fn recycle(&self, number: u64) {
        let generation = self.generation(number);
        while generation.words[WRITERS].load(SeqCst) != 0 {
            thread::yield_now();
        }
        for slot in &generation.words[INDEX..] {
            slot.store(0, Relaxed);
        }
        generation.words[CURSOR].store(0, Relaxed);
        self.words[RECYCLED].store(number + 1, Release);
    }

    /// Opens the generation after `full` unless that has happened. False if there is no room.
    fn move_on_from(&self, full: u64) -> bool {
        if self.words[RECYCLED].load(Acquire) < full {
            return false;
        }
        if self.words[CURRENT].compare_exchange(full, full + 1, SeqCst, Relaxed).is_ok() {
            (self.on_overflow)();
        }
        true
    }

    /// Whether a generation's half has not been reused, so that what was just read from it is valid.
    fn still_holds(&self, number: u64) -> bool {
        fence(Acquire);
        (number..=number + 1).contains(&self.words[CURRENT].load(Relaxed))
    }

    fn generation(&self, number: u64) -> Generation<'_> {
        let start = PADDED + (number % 2) as usize * HALF;
        let first_stack = (number % 2) as usize * self.half_len;
        Generation {
            number,
            words: &self.words[start..start + HALF],
            stacks: self.stacks,
            first_stack,
            max_frames: self.half_len - MAX_STACKS,
        }
    }
}

/// One half of the table, seen as one generation.
struct Generation<'a> {
    number: u64,
    words: &'a [AtomicU64],
    stacks: Area,
    /// The word of `stacks` at which this generation's half begins.
    first_stack: usize,
    max_frames: usize,
}

impl Generation<'_> {
    /// Some words of this generation's half of `stacks`, unless there is no memory for them. The half
    /// begins with an [`Extent`] for each stack, and the frames follow.
    #[inline]
    fn stack_words(&self, start: usize, len: usize) -> Option<&[AtomicU64]> {
        let start = self.first_stack + start;
        self.stacks.words(start..start + len)
    }

    fn id(&self, ordinal: usize) -> Option<StackId> {
        StackId::new(self.number * MAX_STACKS as u64 + ordinal as u64 + 1)
    }

    /// Gives the stack's ordinal, or else the empty index slot where it belongs.
    fn probe(&self, stack: WalkedStack<'_>, hash: u64) -> Result<usize, &AtomicU64> {
        let mut position = hash as usize;
        loop {
            let slot = &self.words[INDEX + position % INDEX_SLOTS];
            let entry = slot.load(Acquire);
            let Some(ordinal) = ((entry & ORDINAL_MASK) as usize).checked_sub(1) else {
                return Err(slot);
            };
            if (entry ^ hash) & !ORDINAL_MASK == 0 && self.holds_at(ordinal, stack) {
                return Ok(ordinal);
            }
            position = position.wrapping_add(1);
        }
    }

    fn holds_at(&self, ordinal: usize, stack: WalkedStack<'_>) -> bool {
        self.stack(ordinal).is_some_and(|(frames, truncated)| {
            let frames = frames.iter().map(|frame| frame.load(Relaxed) as usize);
            truncated == stack.truncated && frames.eq(stack.addresses.iter().copied())
        })
    }

    /// The frames of a stack, and whether it is truncated.
    fn stack(&self, ordinal: usize) -> Option<(&[AtomicU64], bool)> {
        let extent = Extent::unpack(self.stack_words(ordinal, 1)?[0].load(Acquire), self.number)?;
        Some((self.stack_words(MAX_STACKS + extent.start, extent.len)?, extent.truncated))
    }

    /// Gives the stack's ordinal, or `None` if the generation is full.
    fn insert(&self, stack: WalkedStack<'_>, hash: u64) -> Option<usize> {
        let len = stack.addresses.len();
        let Some((ordinal, start)) = self.claim(len) else {
            return self.probe(stack, hash).ok();
        };

        // A reader of the half's last generation that sees these frames also sees `CURRENT` moved.
        fence(Release);
        for (frame, &address) in
            self.stack_words(MAX_STACKS + start, len)?.iter().zip(stack.addresses)
        {
            frame.store(address as u64, Relaxed);
        }
        let extent = Extent { start, len, truncated: stack.truncated };
        self.stack_words(ordinal, 1)?[0].store(extent.pack(self.number), Release);

        let entry = (hash & !ORDINAL_MASK) | (ordinal as u64 + 1);
        loop {
            match self.probe(stack, hash) {
                // Another thread was first. Our copy stays unused, so that the stack has one id.
                Ok(theirs) => return Some(theirs),
                Err(empty) => {
                    if empty.compare_exchange(0, entry, Release, Relaxed).is_ok() {
                        return Some(ordinal);
                    }
                }
            }
        }
    }

    /// Reserves an ordinal and `len` frames, and gives the ordinal and the first frame.
    fn claim(&self, len: usize) -> Option<(usize, usize)> {
        let split = |cursor: u64| ((cursor >> 32) as usize, cursor as u32 as usize);
        let advance = |cursor| {
            let (stacks, frames) = split(cursor);
            let fits = stacks < MAX_STACKS && frames + len <= self.max_frames;
            fits.then_some(cursor + (1 << 32) + len as u64)
        };
        self.words[CURSOR].fetch_update(Relaxed, Relaxed, advance).ok().map(split)
    }
}

#[cfg(test)]
mod tests;
