//! One call of an async function, from its first poll to its end or its cancellation.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::Entry;
use super::ending::{Ending, Outcome};
use crate::errors::Described;
use crate::runtime::{CallSite, Encoder, Start};

pin_project_lite::pin_project! {
    /// Times the polls of a future, and records its event.
    #[derive(Debug)]
    #[must_use = "a future does nothing unless it is awaited"]
    pub struct Watched<Body, F, D, C> where F: Fields {
        // It comes first, so that what it does while it is dropped lies within the call.
        #[pin]
        body: Body,
        call: AsyncCall<F>,
        describe: D,
        count: C,
    }
}

/// A name for the bound, which `pin_project!` cannot parse.
pub trait Fields: Fn(&mut Encoder<'_>) {}

impl<F: Fn(&mut Encoder<'_>)> Fields for F {}

/// Records the event when it is dropped before the future is ready.
#[derive(Debug)]
struct AsyncCall<F: Fields> {
    /// Until there is nothing left to record.
    entry: Option<Entry<F>>,
    /// From the first poll on.
    start: Option<Start>,
    polls: Polls,
    /// The start of the poll under way. It is still there after one that has panicked.
    polling: Option<Start>,
}

/// The times are in ticks.
#[derive(Debug, Default)]
pub(super) struct Polls {
    pub(super) busy: i64,
    pub(super) count: i64,
    pub(super) longest: i64,
}

impl Polls {
    #[inline]
    fn add(&mut self, ticks: i64) {
        self.busy += ticks;
        self.count += 1;
        self.longest = self.longest.max(ticks);
    }
}

/// Wraps a function's body. `describe` runs only if the event is kept, and `count` always.
#[inline(always)]
pub fn watch<Body, F, D, C>(
    entry: Option<Entry<F>>,
    body: Body,
    describe: D,
    count: C,
) -> Watched<Body, F, D, C>
where
    Body: Future,
    F: Fn(&mut Encoder<'_>),
    D: Fn(&Body::Output) -> Option<Ending>,
    C: Fn(&Body::Output) -> Option<Described>,
{
    let call = AsyncCall { entry, start: None, polls: Polls::default(), polling: None };
    Watched { body, call, describe, count }
}

impl<Body, F, D, C> Future for Watched<Body, F, D, C>
where
    Body: Future,
    F: Fields,
    D: Fn(&Body::Output) -> Option<Ending>,
    C: Fn(&Body::Output) -> Option<Described>,
{
    type Output = Body::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Body::Output> {
        let this = self.project();
        let call = this.call;
        call.before_poll();
        let polled = this.body.poll(context);
        if let Some(poll) = call.polling.take().map(Start::until_now) {
            call.polls.add(poll.ticks());
            if let Poll::Ready(value) = &polled
                && let Some((entry, start)) = call.entry.take().zip(call.start)
                && let span = start.until_end_of(poll)
                && entry.slot.keeps(span)
                && let Some(ending) = (this.describe)(value)
            {
                ending.commit(entry.erased(), span, Some(&call.polls), &CallSite::here());
            }
        }
        if let Poll::Ready(value) = &polled
            && let Some(sample) = (this.count)(value)
        {
            sample.commit(&CallSite::here());
        }
        polled
    }
}

impl<F: Fields> AsyncCall<F> {
    #[inline(always)]
    fn before_poll(&mut self) {
        let Some(entry) = &self.entry else { return };
        if let Some(start) = self.start {
            self.polling = Some(start.again());
        } else if let Some(start) = entry.slot.begin() {
            (self.start, self.polling) = (Some(start), Some(start));
        } else {
            self.entry = None;
        }
    }
}

impl<F: Fields> Drop for AsyncCall<F> {
    #[inline]
    fn drop(&mut self) {
        let Some((entry, start)) = self.entry.as_ref().zip(self.start) else { return };
        let (span, outcome) = match self.polling.map(Start::until_now) {
            Some(poll) => {
                self.polls.add(poll.ticks());
                (start.until_end_of(poll), Outcome::Panic)
            }
            None => (start.until_now(), Outcome::Cancelled),
        };
        if entry.slot.keeps(span) {
            Ending::bare(outcome).commit(
                entry.erased(),
                span,
                Some(&self.polls),
                &CallSite::here(),
            );
        }
    }
}
