//! Values that are made at their first use, and that a child of `fork` never finds half made.
//!
//! The standard library's `OnceLock`, `LazyLock` and `Once` make a thread wait while another fills
//! them. In a child of `fork` that other thread is gone, so the wait never ends. The types here hold
//! forks up while they are being filled.

use std::ops::Deref;
use std::sync::OnceLock;

use super::gate::ForkBlocker;

/// Like a `OnceLock`, but a child of `fork` finds it either empty or full.
#[derive(Debug, Default)]
pub struct SetOnce<T>(OnceLock<T>);

impl<T> SetOnce<T> {
    /// Makes a cell that has no value yet.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The value, if it has been set. This never waits.
    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// Sets the value unless there is one. Forks wait for `make`, so it must not wait for another
    /// thread.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        match self.get() {
            Some(value) => value,
            None => self.init(make),
        }
    }

    #[cold]
    fn init(&self, make: impl FnOnce() -> T) -> &T {
        let _no_forks = ForkBlocker::new();
        self.0.get_or_init(make)
    }
}

/// A [`SetOnce`] that knows how to make its value, like a `LazyLock`.
#[derive(Debug)]
pub struct Lazy<T> {
    value: SetOnce<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    /// Makes a value that calls `make` at its first use.
    pub const fn new(make: fn() -> T) -> Self {
        Self { value: SetOnce::new(), make }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(self.make)
    }
}
