//! Reads and writes JDK Flight Recorder (`.jfr`) files.
//!
//! The [`read`] module is public API. All else serves the `jfr` crate, is hidden from these docs,
//! and may change in any release.

#![forbid(unsafe_code)]

pub mod read;

#[doc(hidden)]
pub mod attach;
#[doc(hidden)]
pub mod buffer;
#[doc(hidden)]
pub mod cut;
#[doc(hidden)]
pub mod header;
#[doc(hidden)]
pub mod leftovers;
#[doc(hidden)]
pub mod module;
#[doc(hidden)]
pub mod small_file;
#[doc(hidden)]
pub mod varint;
#[doc(hidden)]
pub mod write;
