//! Lints that are forbidden, so that an `#[allow]` in generated code would be an error.

#![forbid(deprecated, unreachable_code, unused_braces, unused_mut)]
#![forbid(clippy::diverging_sub_expression, clippy::used_underscore_binding)]

use std::convert::Infallible;
use std::future::{Future, Ready, pending, ready};

/// An event that is deprecated, with such a field.
#[derive(jfr::Event)]
#[deprecated]
pub struct Old {
    #[deprecated]
    value: u8,
}

/// A field type with a deprecated variant.
#[derive(jfr::Field)]
pub enum Mode {
    /// Not to be used.
    #[deprecated]
    Slow,
}

/// Has a body of one line.
#[jfr::instrument]
#[must_use]
#[rustfmt::skip]
pub fn short() -> u8 { std::hint::black_box(1) }

/// Takes a pattern.
#[jfr::instrument(ret)]
#[must_use]
pub fn pattern((first, _): (u8, u8)) -> u8 {
    first
}

/// Never returns.
#[jfr::instrument(ret)]
pub fn exit() -> ! {
    std::process::exit(0)
}

/// Has no value to return.
#[jfr::instrument]
#[must_use]
pub fn stop() -> Infallible {
    std::process::exit(0)
}

/// Never ends.
#[jfr::instrument]
pub async fn serve() -> ! {
    loop {
        ready(()).await;
    }
}

/// Has no value to end with.
#[jfr::instrument]
pub async fn hang() -> Infallible {
    pending().await
}

/// Gives another future.
#[jfr::instrument]
pub async fn prepare() -> Ready<u8> {
    let value = ready(1).await;
    ready(value)
}

/// Returns a future.
#[jfr::instrument(flow("GET", route.trim()), scope)]
pub fn delegate(route: &str) -> impl Future<Output = usize> + use<> {
    ready(route.len())
}
