//! A call whose return type may be a `Pin<Box<dyn Future>>`, under whatever name.
//!
//! It begins as a sync call. [`ToFutureEnd`] then continues it in the returned future, and
//! [`ToReturn`] ends it. Generated code is the same for both, and the return type picks one.

use std::pin::Pin;

use super::ending::{Ending, Extras};
use super::future::{AsyncCall, Fields};
use super::{Call, Entry};
use crate::Scope;
use crate::errors::Described;
use crate::flow::future::{BegunMark, Mark};
use crate::flow::guard::{block_at, flow_at};
use crate::flow::{Block, Flow, Labels, Site};
use crate::runtime::{Encoded, Encoder};

/// What the options of a function put around one call.
#[derive(Debug)]
pub struct Surroundings<M> {
    /// The scope that it has opened.
    pub scope: Option<Scope>,
    /// The flow or block that it has begun.
    pub mark: Option<M>,
    /// Which fields its event has after `outcome`.
    pub extras: Extras,
    /// Whether its event has fields of the user's.
    pub has_fields: bool,
}

/// Times a call to its return.
#[derive(Clone, Copy, Debug)]
pub struct ToReturn;

/// The guard of a flow, or that of a block.
type Guard = (Option<Flow>, Option<Block>);

impl ToReturn {
    /// Begins the call's flow or block.
    #[inline(always)]
    pub fn mark(self, is_flow: bool, labels: &dyn Labels, site: Site) -> Guard {
        if is_flow {
            (Some(flow_at(labels, site)), None)
        } else {
            (None, Some(block_at(labels, site)))
        }
    }

    /// Runs the body, and ends the call.
    #[inline(always)]
    pub fn run<R>(
        self,
        around: Surroundings<Guard>,
        call: Call<'_>,
        body: impl FnOnce() -> R,
        describe: impl FnOnce(&R) -> Option<Ending>,
        count: impl FnOnce(&R) -> Option<Described>,
    ) -> R {
        // Without extra fields, dropping `call` records the event in fewer steps.
        if around.extras.any() { call.run(body, describe, count) } else { body() }
    }
}

/// Times a call to the end of the boxed future that it returns.
#[derive(Clone, Copy, Debug)]
pub struct ToFutureEnd;

impl ToFutureEnd {
    /// Begins the call's flow or block.
    #[inline(always)]
    pub fn mark(self, is_flow: bool, labels: &dyn Labels, site: Site) -> BegunMark {
        Mark::new(is_flow, labels, site).begin()
    }

    /// Runs the body, and continues the call in the future that it returns.
    #[inline(always)]
    pub fn run<R: BoxedFuture>(
        self,
        around: Surroundings<BegunMark>,
        call: Call<'_>,
        body: impl FnOnce() -> R,
        describe: fn(&R::Output) -> Option<Ending>,
        count: fn(&R::Output) -> Option<Described>,
    ) -> R {
        let future = body();
        let needs_wrapper = call.0.is_some()
            || around.scope.is_some()
            || around.mark.is_some()
            || around.extras.has_error();
        if !needs_wrapper {
            return future;
        }
        future.wrapped(continued(call, around.has_fields), around, describe, count)
    }
}

/// Takes over a running call. Its fields are encoded, since the future may outlive what they borrow.
fn continued(mut call: Call<'_>, has_fields: bool) -> AsyncCall<impl OwnedFields + use<>> {
    AsyncCall::since(call.0.take().and_then(|running| {
        let Entry { slot, extras, fields } = running.entry;
        let encoded = if has_fields { Some(Encoded::new(&fields)?) } else { None };
        let fields = move |out: &mut Encoder<'_>| {
            if let Some(encoded) = &encoded {
                encoded.write(out);
            }
        };
        Some((Entry { slot, extras, fields }, running.began.start))
    }))
}

/// Fields that fit into any boxed future.
pub trait OwnedFields: Fields + Send + Sync + 'static {}

impl<F: Fields + Send + Sync + 'static> OwnedFields for F {}

/// A `Pin<Box<dyn Future>>`, into which a wrapper around itself fits.
pub trait BoxedFuture: Future + Sized {
    /// The same future in a new box, which times it and keeps it in the call's scope and flow.
    fn wrapped(
        self,
        call: AsyncCall<impl OwnedFields>,
        around: Surroundings<BegunMark>,
        describe: fn(&Self::Output) -> Option<Ending>,
        count: fn(&Self::Output) -> Option<Described>,
    ) -> Self;
}

macro_rules! boxed_futures {
    ($([$($bound:ident),*])*) => {$(
        impl<'a, T> BoxedFuture for Pin<Box<dyn Future<Output = T> $(+ $bound)* + 'a>> {
            #[allow(unsafe_code, reason = "safe code would need `T: 'a`, which callers may lack")]
            fn wrapped(
                self,
                call: AsyncCall<impl OwnedFields>,
                around: Surroundings<BegunMark>,
                describe: fn(&T) -> Option<Ending>,
                count: fn(&T) -> Option<Described>,
            ) -> Self {
                let watched = call.run(|| self, describe, count);
                let boxed: Pin<Box<dyn Future<Output = T> $(+ $bound)* + '_>> =
                    match (around.scope, around.mark) {
                        (None, None) => Box::pin(watched),
                        (None, Some(mark)) => Box::pin(mark.wrap(watched)),
                        (Some(scope), None) => Box::pin(scope.wrap(watched)),
                        (Some(scope), Some(mark)) => Box::pin(scope.wrap(mark.wrap(watched))),
                    };
                // SAFETY: only the lifetime changes. The new box holds the old one, which is valid
                // for `'a`, two function pointers, and data that is `'static`. It never stores a
                // `T`, so it does not matter whether `T` outlives `'a`.
                unsafe {
                    std::mem::transmute::<Pin<Box<dyn Future<Output = T> $(+ $bound)* + '_>>, Self>(boxed)
                }
            }
        }
    )*};
}

boxed_futures! {
    [] [Send] [Sync] [Send, Sync]
    [Unpin] [Send, Unpin] [Sync, Unpin] [Send, Sync, Unpin]
}
