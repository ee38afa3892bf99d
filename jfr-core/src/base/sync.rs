//! The atomics and the lock of the code that `loom` checks: the hand-over of buffers, and the
//! registration of types.
//!
//! Normally they are the real ones. In tests with the feature `loom` they are that crate's, which then
//! tries every interleaving of the real code.

#[cfg(all(test, feature = "loom"))]
pub(crate) use self::checked::*;
#[cfg(not(all(test, feature = "loom")))]
pub(crate) use self::real::*;

#[cfg(not(all(test, feature = "loom")))]
mod real {
    pub(crate) use std::sync::atomic::{
        AtomicBool, AtomicI64, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize,
    };

    pub(crate) use crate::base::Lock;

    pub(crate) const IS_CHECKED: bool = false;

    /// The `count` words of shared memory that `find` gives.
    pub(crate) fn shared_words(
        _count: usize,
        find: impl FnOnce() -> &'static [AtomicU64],
    ) -> &'static [AtomicU64] {
        find()
    }

    /// Words that take no memory until they are touched, if there are many.
    pub(crate) fn zeroed_words(count: usize) -> Box<[AtomicU64]> {
        #[expect(unsafe_code)]
        // SAFETY: zeros are a valid `AtomicU64`.
        unsafe {
            Box::new_zeroed_slice(count).assume_init()
        }
    }

    /// Leaves statics and `const fn`s as they are.
    macro_rules! constant {
        ($($item:item)*) => { $($item)* };
    }
    pub(crate) use constant;
}

#[cfg(all(test, feature = "loom"))]
mod checked {
    pub(crate) use loom::sync::atomic::{
        AtomicBool, AtomicI64, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize,
    };

    pub(crate) const IS_CHECKED: bool = true;

    pub(crate) fn shared_words<T>(count: usize, _: impl FnOnce() -> T) -> &'static [AtomicU64] {
        Box::leak(zeroed_words(count))
    }

    pub(crate) fn zeroed_words(count: usize) -> Box<[AtomicU64]> {
        (0..count).map(|_| AtomicU64::new(0)).collect()
    }

    pub(crate) struct Lock<T>(loom::sync::Mutex<T>);

    impl<T> Lock<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub(crate) fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }

    /// The checker makes its values anew for each interleaving, so none can be constant.
    macro_rules! constant {
        ($(#[$meta:meta])* $vis:vis const fn $($rest:tt)*) => { $(#[$meta])* $vis fn $($rest)* };
        ($(static $name:ident: $type:ty = $value:expr;)*) => {
            loom::lazy_static! { $(static ref $name: $type = $value;)* }
        };
    }
    pub(crate) use constant;
}
