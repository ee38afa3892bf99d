//! A flight recorder for Rust: cheap typed events, written as JDK Flight Recorder files.
//!
//! Derive [`Event`] on a struct, and commit values of it. While no recording wants them, that costs
//! a load and a branch.
//!
//! ```
//! use jfr::Event;
//!
//! /// One request to the store.
//! #[derive(Event)]
//! #[name("demo.RestCall")]
//! struct RestCall<'a> {
//!     path: &'a str,
//!     #[data_amount]
//!     size: u64,
//! }
//!
//! let mut call = RestCall { path: "/cart", size: 0 }.begin();
//! call.size = 2048;
//! call.commit();
//! ```
//!
//! # In a library
//!
//! Depend on this crate with `default-features = false`. Events then compile to nothing, until the
//! program that uses the library switches on the default feature, `recorder`.

// Lets this crate derive events as its users do.
extern crate self as jfr;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod call;
mod event;
mod field;
#[cfg(not(feature = "recorder"))]
mod inert;
mod periodic;
#[cfg(feature = "recorder")]
mod recorder;
mod scope;
mod timed;

// The one seam between the marking API and the recorder.
#[cfg(not(feature = "recorder"))]
use inert as runtime;
#[cfg(feature = "recorder")]
use jfr_core as runtime;

pub use event::{Event, event_types};
pub use field::Field;
pub use jfr_annotations::{EventType, FieldDescriptor, SourceLocation, TimeUnit, Unit};
pub use jfr_derive::{Event, Field, instrument};
pub use periodic::PeriodicHook;
#[cfg(feature = "recorder")]
pub use recorder::*;
pub use scope::{Scope, Scoped};
pub use timed::{Timed, Timer};

#[cfg(doctest)]
#[doc = include_str!("../docs/events.md")]
struct EventsPage;

#[cfg(all(doctest, feature = "recorder"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/recordings.md")]
struct RecorderPages;
