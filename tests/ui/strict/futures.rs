//! Async functions, whose body runs in a future of its own.

use std::cell::RefCell;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::future::{Future, ready};

/// Returns early.
#[jfr::instrument(fields(key, size: usize = key.len()), ret)]
pub async fn early(key: &str) -> usize {
    if key.is_empty() {
        return 1;
    }
    ready(()).await;
    key.len()
}

/// # Errors
/// If it is no number.
#[jfr::instrument(fields(text), ret, err)]
pub async fn question(text: &str) -> Result<u8, Box<dyn Error>> {
    ready(()).await;
    Ok(text.parse::<u8>()? + 1)
}

/// Returns a borrow.
#[jfr::instrument(fields(text))]
pub async fn borrowed(text: &str) -> &str {
    ready(()).await;
    text.trim()
}

/// Returns a unique borrow.
#[jfr::instrument(fields(?values))]
pub async fn unique(values: &mut [u8]) -> &mut u8 {
    ready(()).await;
    &mut values[0]
}

/// Returns a type without a name.
#[jfr::instrument(fields(%value))]
pub async fn opaque(value: &(impl Display + Sync)) -> impl Debug + Send {
    ready(()).await;
    value.to_string()
}

/// Coerces what it returns.
#[jfr::instrument]
pub async fn coerced(small: bool) -> Box<dyn Debug> {
    ready(()).await;
    if small { Box::new(1) } else { Box::new("large") }
}

/// Never returns.
#[jfr::instrument(fields(code))]
pub async fn never(code: i32) -> ! {
    ready(()).await;
    std::process::exit(code)
}

/// Returns nothing.
#[jfr::instrument]
pub async fn nothing() {
    ready(()).await;
    std::thread::yield_now();
}

/// Infers from the return type.
#[jfr::instrument]
pub async fn inferred(text: String) -> Vec<u8> {
    ready(()).await;
    text.into_bytes().into_iter().rev().collect()
}

/// Has a temporary in its last expression.
#[jfr::instrument]
#[allow(clippy::needless_pass_by_value, clippy::unused_async)]
pub async fn temporary(cell: RefCell<u8>) -> u8 {
    *cell.borrow()
}

/// Takes patterns.
#[jfr::instrument(fields(left: u8))]
pub async fn patterns((left, mut right): (u8, u8), &[first, ..]: &[u8; 2], _: u8, _idle: u8) -> u8 {
    ready(()).await;
    right += first;
    left + right
}

/// Has arguments that depend on the build.
#[jfr::instrument(fields(r#type))]
pub async fn conditional(
    #[cfg(any())] absent: NoSuchType,
    #[cfg(test)] _: u8,
    mut r#type: u8,
) -> u8 {
    ready(()).await;
    r#type += 1;
    r#type
}

/// Has lints of its own.
#[jfr::instrument]
pub async fn r#match(#[expect(unused_variables)] idle: u8) -> u8 {
    #![expect(non_snake_case)]
    ready(()).await;
    let Loud = 1;
    Loud + 1
}

/// Has arguments that are only recorded.
#[jfr::instrument(fields(id, %place = format_args!("{x}, {y:02}")))]
pub async fn recorded(id: u64, (x, y): (u8, u8)) {
    ready(()).await;
}

/// Hides a pinned box.
pub type Pinned<T> = std::pin::Pin<Box<T>>;

/// Returns an unnamed type behind an alias.
#[jfr::instrument]
#[must_use]
pub fn behind_an_alias() -> Pinned<impl Future<Output = u8>> {
    Box::pin(ready(1))
}
