//! A function's return type as a value, with which generated code asks the compiler about it.

use std::marker::PhantomData;
use std::ops::Deref;

use super::boxed::{BoxedFuture, ToFutureEnd, ToReturn};

/// Stands for a function's return type, which the macro cannot always spell.
///
/// Generated code returns the content of [`none`](Self::none) in a branch that never runs. From
/// that the compiler infers `R`.
#[derive(Debug)]
pub struct ReturnType<R>(PhantomData<fn() -> R>);

impl<R> ReturnType<R> {
    /// A type that is still to be inferred.
    pub const INFERRED: Self = Self(PhantomData);

    /// Always `None`. A method that returned `R` itself would cause a warning where `R` is `!`.
    pub fn none(self) -> Option<R> {
        None
    }

    /// Tells the compiler that both stand for the same type.
    #[inline(always)]
    pub fn is(self, _: Self) {}

    /// Gives a closure this return type, and lets it return borrows of what it has captured.
    #[inline(always)]
    pub fn once<F: FnOnce() -> R>(self, body: F) -> F {
        body
    }
}

impl<R: BoxedFuture> ReturnType<R> {
    /// Chooses to time the call to the end of its boxed future. For any other `R` this method does
    /// not exist, so method lookup goes on through `Deref` to the one of [`OtherType`].
    #[inline(always)]
    pub fn __jfr_timed(self) -> ToFutureEnd {
        ToFutureEnd
    }
}

/// A return type that is no boxed future.
#[derive(Debug)]
pub struct OtherType;

impl OtherType {
    /// Chooses to time the call to its return.
    #[inline(always)]
    pub fn __jfr_timed(&self) -> ToReturn {
        ToReturn
    }
}

impl<R> Deref for ReturnType<R> {
    type Target = OtherType;

    #[inline(always)]
    fn deref(&self) -> &OtherType {
        &OtherType
    }
}

impl<R> Clone for ReturnType<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for ReturnType<R> {}
