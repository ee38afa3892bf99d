//! Functions with `ret` or `err`, whose body runs in a closure.

use std::cell::RefCell;
use std::error::Error;
use std::fmt::{Debug, Display};

/// Returns early.
#[jfr::instrument(fields(key, size: usize = key.len()), ret)]
#[must_use]
pub fn early(key: &str) -> usize {
    if key.is_empty() {
        return 1;
    }
    key.len()
}

/// # Errors
/// If it is no number.
#[jfr::instrument(fields(text), ret, err)]
pub fn question(text: &str) -> Result<u8, Box<dyn Error>> {
    Ok(text.parse::<u8>()? + 1)
}

/// Returns a borrow.
#[jfr::instrument(fields(text), ret)]
#[must_use]
pub fn borrowed(text: &str) -> &str {
    text.trim()
}

/// Returns a unique borrow.
#[jfr::instrument(fields(?values), ret)]
pub fn unique(values: &mut [u8]) -> &mut u8 {
    &mut values[0]
}

/// Returns a type without a name.
#[jfr::instrument(fields(%value), ret)]
pub fn opaque(value: &(impl Display + Sync)) -> impl Debug + Send {
    value.to_string()
}

/// Coerces what it returns.
#[jfr::instrument(ret)]
#[must_use]
pub fn coerced(small: bool) -> Box<dyn Debug> {
    if small { Box::new(1) } else { Box::new("large") }
}

/// Never returns.
#[jfr::instrument(fields(code), ret)]
pub fn never(code: i32) -> ! {
    std::process::exit(code)
}

/// Returns nothing.
#[jfr::instrument(ret)]
pub fn nothing() {
    std::thread::yield_now();
}

/// Infers from the return type.
#[jfr::instrument(ret)]
#[must_use]
pub fn inferred(text: String) -> Vec<u8> {
    text.into_bytes().into_iter().rev().collect()
}

/// Has a temporary in its last expression.
#[jfr::instrument(ret)]
#[must_use]
#[allow(clippy::needless_pass_by_value, clippy::unused_async)]
pub fn temporary(cell: RefCell<u8>) -> u8 {
    *cell.borrow()
}

/// Takes patterns.
#[jfr::instrument(fields(left: u8), ret)]
#[must_use]
pub fn patterns((left, mut right): (u8, u8), &[first, ..]: &[u8; 2], _: u8, _idle: u8) -> u8 {
    right += first;
    left + right
}

/// Has arguments that depend on the build.
#[jfr::instrument(fields(r#type), ret)]
#[must_use]
pub fn conditional(#[cfg(any())] absent: NoSuchType, #[cfg(test)] _: u8, mut r#type: u8) -> u8 {
    r#type += 1;
    r#type
}

/// Has lints of its own.
#[jfr::instrument(ret)]
#[must_use]
pub fn r#match(#[expect(unused_variables)] idle: u8) -> u8 {
    #![expect(non_snake_case)]
    let Loud = 1;
    Loud + 1
}

/// Has arguments that are only recorded.
#[jfr::instrument(fields(id, %place = format_args!("{x}, {y:02}")), ret)]
pub fn recorded(id: u64, (x, y): (u8, u8)) {
    std::thread::yield_now();
}
