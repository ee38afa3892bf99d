//! Names stack frames, for the recorder of the [`jfr`] crate and for `rjfr`. It knows no process.
//!
//! This crate is internal, and may change in any release.
//!
//! [`jfr`]: https://docs.rs/jfr

mod async_names;
#[cfg(feature = "elf")]
mod binary;
#[cfg(feature = "elf")]
mod elf;
mod function;
mod generics;
mod panic_code;
mod recorder_code;
mod tracing_code;

pub use async_names::name_async_bodies;
#[cfg(feature = "elf")]
pub use binary::{Binary, Originals};
#[cfg(feature = "elf")]
pub use elf::{Descriptors, ElfNames, Identity, Limits, build_id_in_notes};
pub use function::{Function, NamedFrame, frames};
pub use recorder_code::RecorderCode;
