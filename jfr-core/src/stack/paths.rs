//! The functions on the stack between two places on one thread, and their names.
//!
//! Functions, and not return addresses: the optimiser turns one call in a loop into several.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::hash::{hash_all, mix};
use super::tuned::Unwinder;
use super::{CallSite, portable};
use crate::base::config::Config;
use crate::base::config::budget::Tables;
use crate::base::{Lock, PerProcess};
use crate::stack::names::{FrameNames, Namer};

/// A path is its innermost functions, up to this many.
pub(super) const LONGEST: usize = 64;

/// Further paths are still told apart, but have no names.
const MOST_PATHS: usize = 16_384;

/// `None` stands for the portable unwinder.
static UNWINDER: PerProcess<Option<&'static Unwinder>> = PerProcess::new();
static NAMING: Lock<()> = Lock::new(());
static PATHS: Lock<BTreeMap<CallPath, Known>> = Lock::new(BTreeMap::new());

/// Names a sequence of functions, for the life of the process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallPath(pub(super) u64);

/// Where on its thread's stack a function's frame ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Anchor(pub(super) usize);

/// One frame of a path.
#[derive(Clone, Copy, Default)]
pub(super) struct Call {
    pub(super) function: usize,
    pub(super) return_address: usize,
}

struct Known {
    /// Innermost first, as first seen.
    calls: Box<[Call]>,
    names: Option<Arc<[String]>>,
}

impl CallSite {
    /// Marks its function as the end of later [paths](CallPath::between).
    #[inline(always)]
    pub fn anchor(&self) -> Anchor {
        Anchor(self.registers.frame_end())
    }
}

impl CallPath {
    /// No function.
    pub const EMPTY: Self = Self(0);

    /// The functions from that of `site` outwards, up to and without that of `anchor`.
    ///
    /// It allocates only for a path that is new.
    #[inline]
    pub fn between(site: &CallSite, anchor: Anchor) -> Self {
        if site.anchor().0 >= anchor.0 {
            return Self::EMPTY;
        }
        match UNWINDER.get().copied().unwrap_or_else(choose_unwinder) {
            Some(unwinder) => unwinder.call_path(site, anchor),
            None => portable::path(site, anchor),
        }
    }

    pub(super) fn of(calls: &[Call]) -> Self {
        let mut functions = [0; LONGEST];
        functions.iter_mut().zip(calls).for_each(|(to, call)| *to = call.function);
        let path = Self(mix(0, hash_all(&functions[..calls.len()])) | 1);
        let mut paths = PATHS.lock();
        if paths.len() < MOST_PATHS {
            paths.entry(path).or_insert_with(|| Known { calls: calls.into(), names: None });
        }
        path
    }

    /// The same on every run of one build: the place of each function in its binary.
    pub fn offsets(self) -> Vec<Arc<str>> {
        let calls = PATHS.lock().get(&self).map(|known| known.calls.clone()).unwrap_or_default();
        calls.iter().map(|call| crate::stack::names::unnamed(call.function + 1).method).collect()
    }

    /// The names of its functions, outermost first. That may take [`name_all`](Self::name_all).
    pub fn names(self) -> Arc<[String]> {
        let known = || PATHS.lock().get(&self).map(|known| known.names.clone());
        if known().is_some_and(|names| names.is_none()) {
            Self::name_all();
        }
        known().flatten().unwrap_or_default()
    }

    /// Whether a thread is in [`name_all`](Self::name_all).
    pub fn is_naming() -> bool {
        NAMING.try_lock().is_none()
    }

    /// Names the paths that are new, for which it reads the program's symbol table.
    pub fn name_all() {
        let _turn = NAMING.lock();
        let new = |(path, known): (&Self, &Known)| {
            known.names.is_none().then(|| (*path, known.calls.clone()))
        };
        let new: Vec<_> = PATHS.lock().iter().filter_map(new).collect();
        if new.is_empty() {
            return;
        }
        let is_off = Config::current().is_ok_and(|config| config.frame_names == FrameNames::Off);
        let mut namer = Namer::new(if is_off { FrameNames::Off } else { FrameNames::Symbols });
        for (path, calls) in new {
            let frames =
                calls.iter().rev().filter_map(|call| namer.name(call.return_address).frames.pop());
            // Between an async parent and its block lie those of every wrapper around the future.
            let names =
                frames.filter(|named| named.shown.is_kept(0) && &*named.frame.method != "poll");
            let names = names.map(|named| format!("{}::{}", named.frame.class, named.frame.method));
            let names = Some(names.collect());
            PATHS.lock().entry(path).and_modify(|known| known.names = names);
        }
        namer.release();
    }
}

/// Decides how this process finds call paths. Flows need them also while nothing is recorded.
#[cold]
fn choose_unwinder() -> Option<&'static Unwinder> {
    *UNWINDER.get_or_init(|| {
        let is_portable = Config::current().is_ok_and(|config| config.stacks.portable);
        if is_portable || Tables::affordable() == Tables::Compact {
            return None;
        }
        Unwinder::shared().ok().flatten()
    })
}
