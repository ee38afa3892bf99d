//! What generated code needs. Nothing here is public API: it may change in any release.

pub use std::option::Option::{None, Some};

pub use jfr_annotations::{Declaration, TimeUnit, TypeName, Unit};

pub use crate::event::Event;
pub use crate::field::Field;
pub use crate::field::shape::{Shape, measured};
pub use crate::field::text::{DebugField, DisplayField};
pub use crate::field::time::time;
pub use crate::runtime::{CallSite, Encoder, Span, TypeSlot, list_type};
