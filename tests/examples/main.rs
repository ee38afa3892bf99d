//! The examples do what the manual says of them.

#![cfg(feature = "recorder")]

#[cfg(unix)]
mod always_on;
mod black_box;
mod errors;
mod flows;
