//! The program of the marks table. It calls each function of `functions.rs` once, and prints how
//! many events and spans `tracing` gave. Those of `jfr` are in its recording.
//!
//! It has one mark of each kind by itself, so that what they all share is in the baseline too.

use std::fmt::Error;
use std::hint::black_box;
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Waker};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

mod functions;

static SEEN: AtomicU64 = AtomicU64::new(0);

struct Counter;

impl Subscriber for Counter {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(SEEN.fetch_add(1, Relaxed) + 1)
    }

    fn event(&self, _: &Event<'_>) {
        SEEN.fetch_add(1, Relaxed);
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing::subscriber::set_global_default(Counter)?;
    let recording = jfr::Recording::builder().destination("recording.jfr").start()?;
    _ = shared(black_box("get"), black_box(4096));
    poll(shared_async(black_box("get")));
    SEEN.store(0, Relaxed);

    for function in black_box(functions::ALL) {
        function("get", "ABC-123456", 4096);
    }
    recording.stop()?;
    println!("{}", SEEN.load(Relaxed));
    Ok(())
}

/// Polls as an executor does, without knowing the future's type.
fn poll(future: impl Future<Output = u64>) {
    let future: std::pin::Pin<&mut dyn Future<Output = u64>> = pin!(future);
    _ = black_box(future).poll(&mut Context::from_waker(Waker::noop()));
}

#[derive(jfr::Event)]
#[name("shared.Event")]
struct Shared<'a> {
    key: &'a str,
    data_size: u64,
}

#[jfr::instrument(name = "shared.Function", fields(key, data_size), err)]
#[tracing::instrument(err)]
fn shared(key: &str, data_size: u64) -> Result<u64, Error> {
    jfr::Event::commit(&Shared { key, data_size });
    tracing::info!(key, data_size);
    black_box(Ok(data_size))
}

#[jfr::instrument(name = "shared.Async", fields(key))]
#[tracing::instrument]
async fn shared_async(key: &str) -> u64 {
    key.len() as u64
}
