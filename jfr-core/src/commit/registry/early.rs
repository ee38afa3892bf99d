//! The types that are used before the registry is loaded.
//!
//! Such a use may be a commit in a signal handler, so the types are linked through their own slots,
//! without a lock or an allocation. Loading the registry empties the list and closes it.

#![allow(unsafe_code)]

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::{iter, ptr};

use crate::base::sync::{self, AtomicBool, AtomicPtr};
use crate::commit::slot::TypeSlot;

/// No slot has this address.
const CLOSED: *mut TypeSlot = ptr::without_provenance_mut(1);

sync::constant! {
    static LAST: AtomicPtr<TypeSlot> = AtomicPtr::new(ptr::null_mut());
}

/// A slot's link in the list.
#[derive(Debug)]
pub(crate) struct EarlyUse {
    /// Whether a thread has set out to add the slot.
    is_claimed: AtomicBool,
    previous: AtomicPtr<TypeSlot>,
}

impl EarlyUse {
    sync::constant! {
        pub(crate) const fn new() -> Self {
            Self { is_claimed: AtomicBool::new(false), previous: AtomicPtr::new(ptr::null_mut()) }
        }
    }
}

/// Leaves the type's registration to the loading of the registry. Returns `false` if the registry
/// is already loaded.
pub(super) fn add(slot: &'static TypeSlot) -> bool {
    if slot.early_use.is_claimed.swap(true, Relaxed) {
        return LAST.load(Acquire) != CLOSED;
    }
    let link = |last| {
        slot.early_use.previous.store(last, Relaxed);
        (last != CLOSED).then_some(ptr::from_ref(slot).cast_mut())
    };
    let is_added = LAST.fetch_update(AcqRel, Acquire, link).is_ok();
    if is_added {
        slot.set_waiting();
    }
    is_added
}

/// Takes the types that have been added so far.
pub(super) fn take() -> impl Iterator<Item = &'static TypeSlot> {
    replace_by(ptr::null_mut())
}

/// Takes the types that have been added so far, and refuses any more.
pub(super) fn close() -> impl Iterator<Item = &'static TypeSlot> {
    replace_by(CLOSED)
}

fn replace_by(new: *mut TypeSlot) -> impl Iterator<Item = &'static TypeSlot> {
    let slot_at = |pointer: *mut TypeSlot| {
        // SAFETY: the list holds only null, `CLOSED`, and pointers made from `&'static TypeSlot`.
        if pointer == CLOSED { None } else { unsafe { pointer.as_ref() } }
    };
    let last = slot_at(LAST.swap(new, AcqRel));
    iter::successors(last, move |slot| slot_at(slot.early_use.previous.load(Relaxed)))
}
