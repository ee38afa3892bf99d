//! The body of an async function, which stays where it was made.

use std::pin::Pin;
use std::task::{Context, Poll};

/// Polls a future that is pinned elsewhere, and drops that future in its own destructor.
///
/// The wrappers around this pointer stay small, and the body is still dropped inside their scope
/// and flow.
#[derive(Debug)]
pub struct PinnedBody<'a, F>(pub Pin<&'a mut Option<F>>);

impl<F: Future> Future for PinnedBody<'_, F> {
    type Output = F::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        match self.get_mut().0.as_mut().as_pin_mut() {
            Some(body) => body.poll(context),
            None => unreachable!("the body is there until this is dropped"),
        }
    }
}

impl<F> Drop for PinnedBody<'_, F> {
    #[inline]
    fn drop(&mut self) {
        self.0.set(None);
    }
}
