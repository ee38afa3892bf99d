//! Functions whose errors are counted.

#![deny(clippy::absolute_paths)]
#![allow(clippy::missing_errors_doc)]

use std::error::Error;
use std::future::ready;
use std::num::ParseIntError;

use jfr::errors::RecordErr;

/// By a method.
#[must_use]
pub fn port(text: &str) -> u16 {
    text.parse().record_err().unwrap_or(80)
}

/// In a chain, in parentheses, and on a block.
#[jfr::record_errors]
pub fn chain(text: &str) -> Result<u8, Box<dyn Error>> {
    let first = text.parse::<u32>()?.to_string().parse::<u8>()?;
    let second = (if first > 1 { text.parse() } else { Ok(0) })?;
    let third: u8 = {
        let trimmed = text.trim();
        trimmed.parse()
    }?;
    if third == 0 {
        Err("zero")?;
    }
    Ok(first.max(second))
}

/// On an option.
#[jfr::record_errors]
#[must_use]
pub fn digit(text: &str) -> Option<u32> {
    text.chars().next()?.to_digit(10)
}

/// With nothing to mark.
#[jfr::record_errors(opaque)]
pub const fn nothing() {}

/// Has methods.
#[derive(Debug)]
pub struct Parser(pub u8);

#[jfr::record_errors(debug)]
impl Parser {
    /// Beside `instrument`.
    #[jfr::instrument(err, throttle = "10/s")]
    pub async fn parse(&self, text: &str) -> Result<u8, ParseIntError> {
        Ok(ready(text.parse::<u8>()).await? + self.0)
    }
}
