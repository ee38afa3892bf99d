//! Captures stack traces, and gives each distinct one an id.
//!
//! A committing thread calls [`capture`]. The recorder thread turns ids back into addresses with
//! [`lookup`], and keeps the table from filling with [`take_overflow`].

mod buffer;
mod hash;
#[cfg(target_os = "linux")]
mod loader;
pub mod names;
mod paths;
mod portable;
mod table;
#[cfg_attr(
    not(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        target_pointer_width = "64"
    )),
    path = "untuned.rs"
)]
mod tuned;
mod words;
mod work;

use std::io;
use std::marker::PhantomData;
use std::num::NonZeroU64;

pub(crate) use self::hash::AddressHash;
pub use self::paths::{Anchor, CallPath};
use self::table::Table;
use self::tuned::{Registers, Unwinder};
pub use self::work::{Work, work};
pub use crate::base::config::{MAX_DEPTH, Options};
use crate::base::{PerProcess, SetOnce};
use crate::memory::Area;

static STACKS: PerProcess<Stacks> = PerProcess::new();
static WAKER: SetOnce<fn()> = SetOnce::new();

/// The place where a stack trace begins.
///
/// It must stay a local of the function that made it, and go to [`capture`] by reference. That
/// also keeps a tail call from removing the function's frame.
#[derive(Debug)]
pub struct CallSite {
    registers: Registers,
    not_send: PhantomData<*const ()>,
}

impl CallSite {
    /// Marks the calling function as the innermost frame.
    #[inline(always)]
    #[must_use]
    pub fn here() -> Self {
        Self { registers: Registers::here(), not_send: PhantomData }
    }
}

/// Names one stack for the life of the process. Ids are small, and count up from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(NonZeroU64);

impl StackId {
    /// The id with this key, unless it is 0.
    #[inline]
    pub fn new(key: u64) -> Option<Self> {
        NonZeroU64::new(key).map(Self)
    }

    /// The stack's key in the constant pool.
    #[inline]
    pub fn get(self) -> u64 {
        self.0.get()
    }
}

/// What [`capture`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Captured {
    /// The stack, for [`lookup`].
    Stack(StackId),
    /// Not even one frame, or [`init`] has not been called.
    Nothing,
    /// The stack is new, and there is no room until a [`Retired`] generation is recycled.
    TableFull,
}

/// A captured stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// Return addresses, innermost first. The byte before each lies in its frame's function.
    pub addresses: Vec<usize>,
    /// Whether the stack was deeper than [`Options::depth`].
    pub truncated: bool,
}

/// A full generation of the table, which takes no more stacks.
#[derive(Debug)]
#[must_use = "dropping it recycles the generation at once"]
pub struct Retired {
    generation: u64,
}

impl Retired {
    /// Lets the generation's memory be reused, as dropping does.
    ///
    /// Its stacks can still be looked up until the generation after it is full too.
    pub fn recycle(self) {}
}

impl Drop for Retired {
    fn drop(&mut self) {
        if let Some(stacks) = STACKS.get() {
            stacks.table.recycle(self.generation);
        }
    }
}

struct Stacks {
    table: Table,
    /// `None` stands for the portable unwinder.
    unwinder: Option<&'static Unwinder>,
    depth: usize,
}

impl Stacks {
    #[cold]
    #[inline(never)]
    fn walk(&self, site: &CallSite) -> Captured {
        let _errno = crate::base::os::KeptErrno::new();
        work::count_walk();
        match self.unwinder {
            Some(unwinder) => unwinder.capture(site, &self.table, self.depth),
            None => portable::capture(site, &self.table, self.depth),
        }
    }
}

/// Sets capturing up. Only the first call that succeeds has an effect.
///
/// # Errors
///
/// If the depth is out of range, or memory cannot be mapped.
pub fn init(options: Options) -> io::Result<()> {
    init_in(options, || Area::private(table::SIZE))
}

/// The same, with the stacks in the memory that `area` gives.
pub(crate) fn init_in(options: Options, area: impl FnOnce() -> io::Result<Area>) -> io::Result<()> {
    let Options { depth, portable } = options;
    if !(1..=MAX_DEPTH).contains(&depth) {
        let message = format!("the stack depth must be from 1 to {MAX_DEPTH}, not {depth}");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    if STACKS.get().is_none() {
        let unwinder = if portable { None } else { Unwinder::shared()? };
        let stacks = Stacks { table: Table::new(area()?, wake)?, unwinder, depth };
        STACKS.get_or_init(|| stacks);
    }
    Ok(())
}

/// Captures the calling thread's stack, from the function that made `site` outwards.
///
/// This does not allocate. After a thread's first stack, it makes a system call only when the table
/// grows into a new segment.
#[inline(never)]
pub fn capture(site: &CallSite) -> Captured {
    let Some(stacks) = STACKS.get() else { return Captured::Nothing };
    match stacks.unwinder.and_then(|unwinder| unwinder.recall(&site.registers, &stacks.table)) {
        Some(id) => Captured::Stack(id),
        None => stacks.walk(site),
    }
}

/// The stack with this id, unless its generation's memory has been reused.
pub fn lookup(id: StackId) -> Option<Trace> {
    STACKS.get()?.table.lookup(id)
}

/// Gives each full generation once, after committing threads have moved on from it.
pub fn take_overflow() -> Option<Retired> {
    STACKS.get()?.table.take_overflow().map(|generation| Retired { generation })
}

/// Whether [`take_overflow`] has something to give.
pub fn needs_service() -> bool {
    STACKS.get().is_some_and(|stacks| stacks.table.has_overflow())
}

/// Has `waker` called whenever [`needs_service`] becomes true. Only the first call has an effect.
///
/// It runs inside [`capture`], so it must not block or allocate.
pub fn set_waker(waker: fn()) {
    WAKER.get_or_init(|| waker);
}

fn wake() {
    if let Some(waker) = WAKER.get() {
        waker();
    }
}
