//! Open files that a child of `fork` must not keep: it would hold their locks, their room on the
//! disk or their clients after its parent has died.

use std::ops::Deref;

use crate::lock::Lock;
use crate::os::{self, Descriptor};

static OPEN: Lock<Vec<os::RawDescriptor>> = Lock::new(Vec::new());

/// A file or a socket that a child of `fork` finds replaced by `/dev/null`.
#[derive(Debug)]
pub struct Uninherited<T: Descriptor>(T);

impl<T: Descriptor> Uninherited<T> {
    /// No fork comes between the opening and the taking note of it.
    pub fn open<E>(open: impl FnOnce() -> Result<T, E>) -> Result<Self, E> {
        let _pass = super::gate::Pass::new();
        let opened = open()?;
        OPEN.lock().push(opened.raw());
        Ok(Self(opened))
    }
}

impl<T: Descriptor> Deref for Uninherited<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Descriptor> Drop for Uninherited<T> {
    fn drop(&mut self) {
        OPEN.lock().retain(|&other| other != self.0.raw());
    }
}

pub(super) fn close_all() {
    os::replace_by_null(&std::mem::take(&mut *OPEN.lock()));
}
