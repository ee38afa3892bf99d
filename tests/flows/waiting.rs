//! Runs futures, and lets them wait.

use std::pin::Pin;
use std::task::{Context, Waker};

use tokio::runtime::Builder;

pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    Builder::new_multi_thread().worker_threads(4).enable_time().build().unwrap().block_on(future)
}

/// Returns whether it has finished.
pub(crate) fn poll_once(future: Pin<&mut impl Future>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

/// Is pending so many times.
pub(crate) async fn pause(times: usize) {
    for _ in 0..times {
        tokio::task::yield_now().await;
    }
}
