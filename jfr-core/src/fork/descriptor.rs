//! The open files of the thread that folds dead runs.

use std::ops::Deref;

/// A file in the program's table of descriptors.
#[derive(Debug)]
pub(crate) struct Uninherited<T>(T);

impl<T> Uninherited<T> {
    pub(crate) fn open<E>(open: impl FnOnce() -> Result<T, E>) -> Result<Self, E> {
        open().map(Self)
    }
}

impl<T> Deref for Uninherited<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
