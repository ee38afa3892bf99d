//! One call of a function that is async or returns a future, until that future ends or is dropped.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::ending::{Ending, Outcome};
use super::{AnyEntry, Entry};
use crate::errors::Described;
use crate::runtime::{CallSite, Encoder, Span, Start, TypeSlot};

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

/// One call that ends with a future. It records its event if it is dropped before that is ready.
#[derive(Debug)]
pub struct AsyncCall<F: Fields> {
    entry: Option<Entry<F>>,
    timing: Timing,
}

/// The part of a call that is the same for all functions, and whose code they share.
#[derive(Debug)]
struct Timing {
    stage: Stage,
    polls: Polls,
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    Unpolled,
    /// The function is building the future that it will return. It stays here if that panics.
    Building {
        start: Start,
    },
    /// It stays here after a poll that has panicked.
    Polling {
        start: Start,
        poll: Start,
    },
    Waiting {
        start: Start,
    },
    /// It has returned, and its event is wanted.
    Kept(Span),
    /// There is nothing to record.
    Over,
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
    fn add_busy(&mut self, ticks: i64) {
        self.busy += ticks;
        self.longest = self.longest.max(ticks);
    }
}

impl<F: Fn(&mut Encoder<'_>)> AsyncCall<F> {
    /// A call whose clock starts at the first poll.
    #[inline(always)]
    pub fn at_first_poll(entry: Option<Entry<F>>) -> Self {
        Self { entry, timing: Timing { stage: Stage::Unpolled, polls: Polls::default() } }
    }

    /// A call whose clock starts now, before its future is built.
    #[inline(always)]
    pub fn now(entry: Option<Entry<F>>) -> Self {
        Self::since(entry.map(|entry| (entry, Start::now())))
    }

    /// A call whose clock has started already, and whose future is not yet watched.
    #[inline(always)]
    pub(super) fn since(started: Option<(Entry<F>, Start)>) -> Self {
        let (entry, stage) = match started {
            Some((entry, start)) => (Some(entry), Stage::Building { start }),
            None => (None, Stage::Over),
        };
        Self { entry, timing: Timing { stage, polls: Polls::default() } }
    }

    /// Runs the body of a function that returns a future, and watches that future.
    #[inline(always)]
    pub fn run<Body, D, C>(
        self,
        build: impl FnOnce() -> Body,
        describe: D,
        count: C,
    ) -> Watched<Body, F, D, C>
    where
        Body: Future,
        D: Fn(&Body::Output) -> Option<Ending>,
        C: Fn(&Body::Output) -> Option<Described>,
    {
        let mut watched = self.watch(build(), describe, count);
        if watched.call.entry.is_some() {
            watched.call.timing.after_building();
        }
        watched
    }

    /// Makes the call end with `body`. `describe` runs only if the event is kept, and `count`
    /// always.
    #[inline(always)]
    pub fn watch<Body, D, C>(self, body: Body, describe: D, count: C) -> Watched<Body, F, D, C>
    where
        Body: Future,
        D: Fn(&Body::Output) -> Option<Ending>,
        C: Fn(&Body::Output) -> Option<Described>,
    {
        Watched { body, call: self, describe, count }
    }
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
        let AsyncCall { entry, timing } = this.call;
        if let Some(entry) = entry {
            timing.before_poll(entry.slot);
        }
        let polled = this.body.poll(context);
        if let Some(entry) = entry
            && timing.after_poll(entry.slot, polled.is_ready())
            && let Poll::Ready(value) = &polled
            && let Some(ending) = (this.describe)(value)
        {
            timing.commit(entry, ending, &CallSite::here());
        }
        if let Poll::Ready(value) = &polled
            && let Some(sample) = (this.count)(value)
        {
            sample.commit(&CallSite::here());
        }
        polled
    }
}

impl<F: Fields> Drop for AsyncCall<F> {
    #[inline]
    fn drop(&mut self) {
        if let Some(entry) = &self.entry {
            self.timing.abandon(entry);
        }
    }
}

impl Timing {
    /// Counts the time that it took to build the future as busy, though not as a poll.
    #[inline(never)]
    fn after_building(&mut self) {
        if let Stage::Building { start } = self.stage {
            self.polls.add_busy(start.until_now().ticks());
            self.stage = Stage::Waiting { start };
        }
    }

    #[inline(never)]
    fn before_poll(&mut self, slot: &'static TypeSlot) {
        self.stage = match self.stage {
            Stage::Unpolled => {
                slot.begin().map_or(Stage::Over, |start| Stage::Polling { start, poll: start })
            }
            Stage::Building { start } | Stage::Polling { start, .. } | Stage::Waiting { start } => {
                Stage::Polling { start, poll: start.again() }
            }
            Stage::Kept(_) | Stage::Over => return,
        };
    }

    /// Says whether the call has ended, and its event is wanted.
    #[inline(never)]
    fn after_poll(&mut self, slot: &'static TypeSlot, is_ready: bool) -> bool {
        let Stage::Polling { start, poll } = self.stage else { return false };
        let span = self.end_poll(start, poll);
        let is_kept = is_ready && slot.keeps(span);
        self.stage = match is_ready {
            false => Stage::Waiting { start },
            true if is_kept => Stage::Kept(span),
            true => Stage::Over,
        };
        is_kept
    }

    /// Counts the poll, and gives the call's span so far.
    #[inline(always)]
    fn end_poll(&mut self, start: Start, poll: Start) -> Span {
        let poll = poll.until_now();
        self.polls.add_busy(poll.ticks());
        self.polls.count += 1;
        start.until_end_of(poll)
    }

    #[inline(never)]
    fn commit(&self, entry: &KeptEntry<'_>, ending: Ending, site: &CallSite) {
        if let Stage::Kept(span) = self.stage {
            ending.commit(borrowed(entry), span, Some(&self.polls), site);
        }
    }

    #[inline(never)]
    fn abandon(&mut self, entry: &KeptEntry<'_>) {
        let (span, outcome) = match self.stage {
            Stage::Building { start } => {
                let span = start.until_now();
                self.polls.add_busy(span.ticks());
                (span, Outcome::Panic)
            }
            Stage::Polling { start, poll } => (self.end_poll(start, poll), Outcome::Panic),
            Stage::Waiting { start } => (start.until_now(), Outcome::Cancelled),
            Stage::Unpolled | Stage::Kept(_) | Stage::Over => return,
        };
        if entry.slot.keeps(span) {
            let site = CallSite::here();
            Ending::bare(outcome).commit(borrowed(entry), span, Some(&self.polls), &site);
        }
    }
}

/// The entry of any function, where its future keeps it.
type KeptEntry<'a> = Entry<dyn Fn(&mut Encoder<'_>) + 'a>;

#[inline(always)]
fn borrowed<'a>(entry: &'a KeptEntry<'_>) -> AnyEntry<'a> {
    Entry { slot: entry.slot, extras: entry.extras, fields: &entry.fields }
}
