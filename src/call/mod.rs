//! What `#[instrument]` puts into a function: a guard for a call, or a wrapper for its future.
//!
//! A program may have thousands of such functions. So as little as can be is generic or inlined.

pub(crate) mod boxed;
pub(crate) mod ending;
pub(crate) mod future;
pub(crate) mod pinned;
pub(crate) mod return_type;

use std::{fmt, thread};

use self::ending::{Ending, Extras, Outcome};
use crate::errors::Described;
use crate::runtime::{CallSite, Encoder, Span, Start, TypeSlot};

/// What is known when a function is entered while its type is enabled.
#[derive(Clone, Copy, Debug)]
pub struct Entry<F: ?Sized> {
    /// The function's event type.
    pub slot: &'static TypeSlot,
    /// Which fields that type has after `outcome`.
    pub extras: Extras,
    /// Encodes the user's fields, with the values that they had at entry.
    pub fields: F,
}

/// One call of a sync function, if it is timed. It records its event when it is dropped.
///
/// It is one word, so that it need not be stored while the type is disabled.
#[derive(Debug)]
pub struct Call<'a>(pub Option<&'a Running<'a>>);

/// A call whose clock is running.
pub struct Running<'a> {
    entry: AnyEntry<'a>,
    began: Began,
}

#[derive(Debug)]
struct Began {
    start: Start,
    /// A call that a destructor makes during unwinding has not panicked itself.
    was_panicking: bool,
}

impl Began {
    #[inline(never)]
    fn now() -> Self {
        Self { was_panicking: thread::panicking(), start: Start::now() }
    }
}

impl<'a> Running<'a> {
    /// Starts the clock.
    #[inline(always)]
    pub fn begin(
        slot: &'static TypeSlot,
        extras: Extras,
        fields: &'a dyn Fn(&mut Encoder<'_>),
    ) -> Self {
        Self { entry: Entry { slot, extras, fields }, began: Began::now() }
    }

    /// The call's span, if its event is wanted.
    #[inline(always)]
    fn end(&self) -> Option<Span> {
        let span = self.began.start.until_now();
        self.entry.slot.keeps(span).then_some(span)
    }

    #[inline(never)]
    fn finish(&self, site: &CallSite) {
        let Some(span) = self.end() else { return };
        let Entry { slot, extras, .. } = self.entry;
        // With extra fields, a call that returns ends in `Call::run` and does not get here.
        if extras.any() || (thread::panicking() && !self.began.was_panicking) {
            return self.panicked(&span, site);
        }
        slot.commit(Some(&span), site, &move |out: &mut Encoder<'_>| {
            (self.entry.fields)(out);
            out.literal(b"ok");
        });
    }

    #[cold]
    fn panicked(&self, span: &Span, site: &CallSite) {
        Ending::bare(Outcome::Panic).commit(self.entry, *span, None, site);
    }
}

impl fmt::Debug for Running<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Running").field("began", &self.began).finish_non_exhaustive()
    }
}

impl Call<'_> {
    /// Runs the body, and ends the call with what it returns. `describe` runs only if the event is
    /// kept, and `count` always.
    #[inline(always)]
    pub fn run<R>(
        mut self,
        body: impl FnOnce() -> R,
        describe: impl FnOnce(&R) -> Option<Ending>,
        count: impl FnOnce(&R) -> Option<Described>,
    ) -> R {
        let value = body();
        if let Some(running) = self.0.take()
            && let Some(span) = running.end()
            && let Some(ending) = describe(&value)
        {
            ending.commit(running.entry, span, None, &CallSite::here());
        }
        // Here and not in `count`, whose frame would be on top of the stack trace.
        if let Some(sample) = count(&value) {
            sample.commit(&CallSite::here());
        }
        value
    }
}

impl Drop for Call<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(running) = self.0 {
            running.finish(&CallSite::here());
        }
    }
}

/// An [`Entry`] of any function, so that all of them share the code that commits.
type AnyEntry<'a> = Entry<&'a dyn Fn(&mut Encoder<'_>)>;
