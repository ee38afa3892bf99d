//! The runtime of the [`jfr`] crate.
//!
//! This crate is internal, and may change in any release.
//!
//! [`jfr`]: https://docs.rs/jfr

pub mod names;
pub mod stack;
