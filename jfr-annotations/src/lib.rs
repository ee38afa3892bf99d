//! The vocabulary that the macros, the runtime and the reader of [`jfr`] share: descriptors of
//! event types, units, setting values and options. There is no I/O and no state here.
//!
//! This crate is internal, and may change in any release. Use what `jfr` re-exports.
//!
//! [`jfr`]: https://docs.rs/jfr

mod calendar;
mod common_fields;
mod declaration;
mod dump;
mod escaped;
mod event_type;
mod feature_options;
mod field;
mod flows;
mod function_path;
pub mod histogram;
mod invalid;
#[cfg(feature = "jfc")]
pub mod jfc;
mod listing;
pub mod name;
#[cfg(feature = "jfc")]
pub mod nearest;
pub mod options;
pub mod quantity;
mod recording;
#[cfg(feature = "serde")]
mod serialize;
pub mod settings;
mod unit;
mod when;

pub use calendar::DateTime;
pub use declaration::{Declaration, FieldDeclaration, FieldKind, TypeName};
pub use dump::DumpOptions;
pub use escaped::{Escaped, needs_escape};
pub use event_type::{EventSpec, EventType, SourceLocation};
pub use feature_options::{FeatureOptions, FlowOptions};
pub use field::{FieldDescriptor, FieldSpec};
pub use flows::Flows;
pub use invalid::Invalid;
pub use recording::{Overflow, RecordingOptions, SettingsSource};
pub use unit::{TimeUnit, Unit};
pub use when::When;
