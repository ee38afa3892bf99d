//! What `#[instrument]` puts into a function: a guard for a call, or a wrapper for its future.

pub(crate) mod ending;
pub(crate) mod future;

use std::marker::PhantomData;
use std::thread;

use self::ending::{Ending, Outcome, Texts};
use crate::errors::Described;
use crate::runtime::{CallSite, Encoder, Start, TypeSlot};

/// Stands for a function's return type, which the macro cannot always spell.
///
/// Returning [`value`](Self::value) in dead code tells the compiler that two types are the same.
#[derive(Debug)]
pub struct ReturnType<R>(PhantomData<fn() -> R>);

impl<R> ReturnType<R> {
    /// A type that is still to be inferred.
    pub const INFERRED: Self = Self(PhantomData);

    /// Never called.
    pub fn value(self) -> R {
        unreachable!("this is only for the type checker")
    }

    /// Gives a closure this return type, and lets it return borrows of what it has captured.
    #[inline(always)]
    pub fn once<F: FnOnce() -> R>(self, body: F) -> F {
        body
    }
}

impl<R> Clone for ReturnType<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for ReturnType<R> {}

/// What is known when a function is entered while its type is enabled.
#[derive(Debug)]
pub struct Entry<F> {
    /// The function's event type.
    pub slot: &'static TypeSlot,
    /// Which of `result` and `error` that has.
    pub texts: Texts,
    /// Encodes the user's fields, with the values that they had at entry.
    pub fields: F,
}

/// One call of a sync function. It records its event when it is dropped.
#[derive(Debug)]
pub struct Call<F: Fn(&mut Encoder<'_>)>(Option<Running<F>>);

#[derive(Debug)]
struct Running<F> {
    entry: Entry<F>,
    start: Start,
    /// A call that a destructor makes during unwinding has not panicked itself.
    was_panicking: bool,
}

impl<F: Fn(&mut Encoder<'_>)> Call<F> {
    /// Starts the clock, if there is an entry.
    #[inline(always)]
    pub fn begin(entry: Option<Entry<F>>) -> Self {
        Self(entry.and_then(|entry| {
            let was_panicking = thread::panicking();
            Some(Running { start: entry.slot.begin()?, entry, was_panicking })
        }))
    }

    /// Ends the call with what it returned. `describe` runs only if the event is kept, and `count`
    /// always.
    #[inline(always)]
    pub fn returned<R>(
        mut self,
        value: &R,
        describe: impl FnOnce(&R) -> Option<Ending>,
        count: impl FnOnce(&R) -> Option<Described>,
    ) {
        if let Some(Running { entry, start, .. }) = self.0.take() {
            let span = start.until_now();
            if entry.slot.keeps(span)
                && let Some(ending) = describe(value)
            {
                ending.commit(entry.erased(), span, None, &CallSite::here());
            }
        }
        // Here and not in `count`, whose frame would be on top of the stack trace.
        if let Some(sample) = count(value) {
            sample.commit(&CallSite::here());
        }
    }
}

impl<F: Fn(&mut Encoder<'_>)> Drop for Call<F> {
    #[inline(always)]
    fn drop(&mut self) {
        // Taken, so that the guard itself is never borrowed, and need not be stored while disabled.
        let Some(Running { entry, start, was_panicking }) = self.0.take() else { return };
        let span = start.until_now();
        if !entry.slot.keeps(span) {
            return;
        }
        let site = CallSite::here();
        // With `ret` or `err`, a call that returns does not get here.
        if entry.texts.result || entry.texts.error || (thread::panicking() && !was_panicking) {
            Ending::bare(Outcome::Panic).commit(entry.erased(), span, None, &site);
        } else {
            let fields = entry.fields;
            entry.slot.commit(Some(&span), &site, &move |out| {
                fields(out);
                out.literal(b"ok");
            });
        }
    }
}

/// An [`Entry`] of any function, so that all of them share the code that commits.
type AnyEntry<'a> = Entry<&'a dyn Fn(&mut Encoder<'_>)>;

impl<F: Fn(&mut Encoder<'_>)> Entry<F> {
    #[inline(always)]
    fn erased(&self) -> AnyEntry<'_> {
        Entry { slot: self.slot, texts: self.texts, fields: &self.fields }
    }
}
