//! A static that a child of `fork` finds empty.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::Process;

/// Like a `OnceLock`, but set once in each process. A parent's value is never dropped in the child,
/// since it may own threads, files and locks that are not the child's.
#[derive(Debug)]
pub struct PerProcess<T: 'static>(AtomicPtr<(Process, T)>, PhantomData<&'static T>);

impl<T: Sync> PerProcess<T> {
    /// Makes a cell that has no value yet.
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// The value, if this process has set one.
    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        Self::value_at(self.0.load(Acquire))
    }

    /// Sets the value unless there is one. Threads that race all call `make`, and the values of
    /// those that lose are leaked.
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &'static T {
        if let Some(value) = self.get() {
            return value;
        }
        let new = &*Box::leak(Box::new((Process::current(), make())));
        let replace = |old| Self::value_at(old).is_none().then(|| ptr::from_ref(new).cast_mut());
        self.0
            .fetch_update(AcqRel, Acquire, replace)
            .err()
            .and_then(Self::value_at)
            .unwrap_or(&new.1)
    }

    #[inline(always)]
    fn value_at(pointer: *mut (Process, T)) -> Option<&'static T> {
        // SAFETY: it is null, or comes from a box that was leaked and is only ever read.
        let (process, value) = unsafe { pointer.as_ref() }?;
        process.is_current().then_some(value)
    }
}
