//! Commits on the recorder thread, which cannot wait for room in the arena and needs none.

use std::cell::{Cell, RefCell};

use jfr_format::write::NeedsRoom;

use super::arena::Owner;
use super::writer;
use crate::thread::scratch::Buffer;

thread_local! {
    static IS_DIVERTED: Cell<bool> = const { Cell::new(false) };
    /// Only looked at while diverted, so that no other thread has a destructor to register.
    /// Not a `Vec`, since a signal handler that commits may run on this thread too.
    static RECORDS: RefCell<Option<Buffer>> = const { RefCell::new(None) };
}

/// The events that `action` commits on this thread, which is `owner`.
pub(crate) fn diverted(owner: Owner, action: impl FnOnce()) -> Vec<u8> {
    RECORDS.set(Buffer::new());
    IS_DIVERTED.set(true);
    writer::write_as(owner, action);
    IS_DIVERTED.set(false);
    RECORDS.take().map(|records| records.bytes().to_vec()).unwrap_or_default()
}

/// Takes the event that `put` encodes, if this thread's commits are diverted.
pub(super) fn take(put: impl Fn(&mut [u8]) -> Result<usize, NeedsRoom>) -> bool {
    if !IS_DIVERTED.get() {
        return false;
    }
    RECORDS.with_borrow_mut(|records| records.as_mut()?.encode(put)).is_some()
}

/// Encodes an event at the end of `records`.
pub(crate) fn append(records: &mut Vec<u8>, put: impl Fn(&mut [u8]) -> Result<usize, NeedsRoom>) {
    let start = records.len();
    loop {
        match put(&mut records[start..]) {
            Ok(len) => return records.truncate(start + len),
            Err(NeedsRoom(needed)) => records.resize(start + needed, 0),
        }
    }
}
