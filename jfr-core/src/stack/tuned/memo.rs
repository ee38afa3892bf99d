//! Recognises a stack that was seen before, on any thread, without walking it.
//!
//! A walk is a chain of dependent loads. A *record* lists the slots that one walk read and what
//! they held, and those can be checked all at once.
//!
//! Many stacks may share a call site and depth, so their records are the leaves of a radix tree.
//! Each branch names the first slot in which the stacks below it differ, and what that slot holds
//! picks the child. The tree only proposes a record: the record's checks decide.
//!
//! Readers write nothing. A thread that would have to wait in order to write goes without.

use std::cell::Cell;
use std::io;
use std::num::NonZeroU64;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};

use super::Registers;
use super::check::{Check, Premises};
use super::live_stack::LiveStack;
use super::modules::ModuleFinder;
use super::word_map::WordMap;
use crate::stack::hash::mix;
use crate::stack::words::Words;

const RECORD_WORDS: usize = 1 << 20;
/// A record adds at most two links to the tree, so their map is never more than 3/4 full.
const MAX_RECORDS: usize = 24 << 10;
const LINK_SLOTS: usize = 1 << 16;
/// A full memo starts afresh once it has failed a thread this often. Doing so sooner would keep a
/// program with too many stacks busy refilling it.
const MISSES_BEFORE_CLEARING: u32 = 1 << 16;

thread_local! {
    static MISSES_WHILE_FULL: Cell<u32> = const { Cell::new(0) };
}

/// What an id in the memo stands for. A lookup finds only the records of its own subject.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    StackTrace,
    CallPath,
}

pub(super) struct Memo {
    /// Leads from a root's or a branch's key to a `Node`.
    links: WordMap<{ 2 * LINK_SLOTS }>,
    records: Words<RECORD_WORDS>,
    /// Odd while the memo is being cleared.
    version: AtomicU64,
    is_full: AtomicBool,
    writer: OwnCacheLines<Mutex<Used>>,
}

#[repr(align(128))]
struct OwnCacheLines<T>(T);

#[derive(Default)]
struct Used {
    words: usize,
    records: usize,
}

impl Memo {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            links: WordMap::new()?,
            records: Words::new()?,
            version: AtomicU64::new(0),
            is_full: AtomicBool::new(false),
            writer: OwnCacheLines(Mutex::default()),
        })
    }

    /// The id that was remembered for the stack as it is now.
    #[inline]
    pub(super) fn recall(
        &self,
        subject: Subject,
        start: &Registers,
        stack: LiveStack,
        modules: &ModuleFinder,
    ) -> Option<NonZeroU64> {
        let version = self.version.load(Acquire);
        let is_intact = || {
            fence(Acquire);
            self.version.load(Relaxed) == version & !1
        };

        let mut node = Node(self.links.get(root_key(subject, start, stack))?);
        while !node.is_leaf() {
            let child = Node(self.links.get(node.key(Check::content_of(stack, node.slot())?))?);
            // Only a read during clearing could lead in a circle.
            node = (child.position() > node.position()).then_some(child)?;
        }

        let record = self.record(node)?;
        if record.ip != start.ip || !record.holds(stack) {
            return None;
        }
        // Innermost first: each library that is unchanged proves that the next has a live frame.
        for [address, fingerprint] in record.libraries {
            let (address, fingerprint) = (address.load(Relaxed), fingerprint.load(Relaxed));
            #[expect(unsafe_code)]
            // SAFETY: The record is intact and matches the stack, so the address has a live frame.
            let is_unchanged =
                is_intact() && unsafe { modules.still_has(address as usize, fingerprint) };
            if !is_unchanged {
                return None;
            }
        }
        NonZeroU64::new(record.id).filter(|_| is_intact())
    }

    /// Remembers a stack that has just been walked, if that can be done without waiting.
    ///
    /// `repeat_walk` is asked for the checks that `premises` counted.
    pub(super) fn remember(
        &self,
        subject: Subject,
        start: &Registers,
        stack: LiveStack,
        id: NonZeroU64,
        premises: &Premises,
        repeat_walk: impl FnOnce(&mut dyn FnMut(Check)),
    ) {
        if premises.is_unverifiable || (self.is_full.load(Relaxed) && !has_missed_enough()) {
            return;
        }
        let Ok(mut used) = self.writer.0.try_lock() else { return };
        if self.is_full.load(Relaxed) {
            self.clear(&mut used);
        }

        let libraries = premises.libraries().as_flattened();
        let lengths = premises.checks as u64 | (libraries.len() as u64) << 32;
        let header: [u64; Record::HEADER] = [start.ip as u64, id.get(), lengths];
        let (at, len) = (used.words, header.len() + premises.checks + libraries.len());
        let room = self.records.get(at..at + len).filter(|_| used.records < MAX_RECORDS);
        let Some(room) = room else { return self.is_full.store(true, Relaxed) };
        *used = Used { words: at + len, records: used.records + 1 };

        // A reader of the record that was here before sees, with these words, that it was cleared.
        fence(Release);
        let mut written = 0;
        let mut push = |value| {
            room.get(written).inspect(|word| word.store(value, Relaxed));
            written += 1;
        };
        header.into_iter().for_each(&mut push);
        repeat_walk(&mut |check| push(check.0));
        libraries.iter().copied().for_each(&mut push);

        if written != len || self.link(root_key(subject, start, stack), Node::leaf(at)).is_none() {
            self.is_full.store(true, Relaxed);
        }
    }

    /// Puts a leaf into the tree under `key`. Gives `None` if there is no room.
    fn link(&self, mut key: u64, leaf: Node) -> Option<()> {
        let new = self.record(leaf)?;
        while let Some(node) = self.links.get(key).map(Node) {
            let old = self.record(node)?;
            let pairs = old.checks().zip(new.checks());
            let difference = pairs.enumerate().find(|(_, (old, new))| old != new);
            match difference {
                Some((position, (old, new))) if position < node.position() => {
                    // Equal slots so far lead to the same next slot, unless a library was replaced.
                    if old.slot() != new.slot() {
                        break;
                    }
                    let branch = Node::branch(leaf.record(), position, new.slot());
                    self.links.set(branch.key(old.content()), node.0)?;
                    self.links.set(branch.key(new.content()), leaf.0)?;
                    return self.links.set(key, branch.0);
                }
                _ => match new.checks().nth(node.position()) {
                    Some(check) => key = node.key(check.content()),
                    // The same stack, whose record is out of date.
                    None => break,
                },
            }
        }
        self.links.set(key, leaf.0)
    }

    fn clear(&self, used: &mut Used) {
        self.version.fetch_add(1, Relaxed);
        fence(Release);
        self.links.clear();
        *used = Used::default();
        self.is_full.store(false, Relaxed);
        self.version.fetch_add(1, Release);
    }

    #[inline]
    fn record(&self, node: Node) -> Option<Record<'_>> {
        let ([ip, id, lengths], rest) = self.records.get(node.record()..)?.split_first_chunk()?;
        let lengths = lengths.load(Relaxed);
        let (checks, rest) = rest.split_at_checked(lengths as u32 as usize)?;
        let (libraries, _) = rest.get(..(lengths >> 32) as usize)?.as_chunks();
        Some(Record { ip: ip.load(Relaxed) as usize, id: id.load(Relaxed), checks, libraries })
    }
}

fn has_missed_enough() -> bool {
    let misses = (MISSES_WHILE_FULL.get() + 1) % MISSES_BEFORE_CLEARING;
    MISSES_WHILE_FULL.set(misses);
    misses == 0
}

/// Covers where the registers are kept, because a check on the frame pointer reads it there.
#[inline]
fn root_key(subject: Subject, start: &Registers, stack: LiveStack) -> u64 {
    let kept_at = std::ptr::from_ref(start).addr().wrapping_sub(start.sp);
    let place = (subject as u64) << 62 ^ (stack.len() as u64) << 32 ^ kept_at as u64;
    (start.ip as u64).wrapping_mul(0xd6e8_feb8_6659_fd93).wrapping_add(place) | 1 << 63
}

/// The result of one walk, and its premises.
struct Record<'a> {
    ip: usize,
    id: u64,
    checks: &'a [AtomicU64],
    libraries: &'a [[AtomicU64; 2]],
}

impl Record<'_> {
    const HEADER: usize = 3;

    #[inline]
    fn checks(&self) -> impl Iterator<Item = Check> {
        self.checks.iter().map(|word| Check(word.load(Relaxed)))
    }

    /// This is most of what a capture costs, so it is unrolled.
    #[inline]
    fn holds(&self, stack: LiveStack) -> bool {
        let holds = |word: &AtomicU64| Check(word.load(Relaxed)).holds(stack);
        let (fours, rest) = self.checks.as_chunks();
        fours.iter().all(|[a, b, c, d]| holds(a) && holds(b) && holds(c) && holds(d))
            && rest.iter().all(holds)
    }
}

/// A leaf or a branch: 16 bits of slot, 16 of position, 31 for a record, and one that is set.
#[derive(Clone, Copy)]
struct Node(u64);

impl Node {
    /// Beyond the checks of any record.
    const LEAF: usize = u16::MAX as usize;

    fn leaf(record: usize) -> Self {
        Self::branch(record, Self::LEAF, 0)
    }

    /// The records below it agree with `record` up to the check at `position`, which is on `slot`.
    fn branch(record: usize, position: usize, slot: u16) -> Self {
        Self(1 << 63 | (record as u64) << 32 | (position as u64) << 16 | u64::from(slot))
    }

    #[inline]
    fn is_leaf(self) -> bool {
        self.position() == Self::LEAF
    }

    #[inline]
    fn slot(self) -> u16 {
        self.0 as u16
    }

    #[inline]
    fn position(self) -> usize {
        usize::from((self.0 >> 16) as u16)
    }

    #[inline]
    fn record(self) -> usize {
        (self.0 >> 32) as usize % RECORD_WORDS
    }

    /// The key of the child for stacks whose slot has this content.
    #[inline]
    fn key(self, content: u64) -> u64 {
        (mix(0, self.0) ^ content) | 1 << 63
    }
}
