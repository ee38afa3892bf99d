//! The runtime of the [`jfr`] crate. Its `docs/architecture.md` says how the parts fit together.
//!
//! This crate is internal, and may change in any release.
//!
//! [`jfr`]: https://docs.rs/jfr

mod buffer;
mod builtin;
mod capture;
mod clock;
mod config;
pub mod descriptors;
mod dump;
mod error;
mod features;
#[cfg(unix)]
mod folding;
mod fork;
mod hooks;
mod lock;
pub mod names;
mod os;
mod recorder;
mod recording;
mod registry;
mod rules;
mod scope;
mod scratch;
mod shared;
mod slot;
mod span;
pub mod stack;
mod store;
mod subscription;
mod sync;
mod thread;
mod throttle;

pub use buffer::loss::events_lost;
pub use buffer::{OtherThread, patiently};
pub use capture::{Capture, is_any_capture, is_captured};
pub use clock::{nanos_per_tick, start_clock, ticks};
pub use config::budget::is_address_space_exhausted;
pub use config::{Config, configuration, configure};
pub use descriptors::spawn_for_programs_code as spawn;
pub use dump::file_name::{name_for_copy, note_start_folder};
pub use dump::{Dumped, PreparedDump};
pub use error::{Error, ErrorKind, remove_own_file};
pub use features::{ChunkEnd, Feature, install_features};
#[cfg(unix)]
pub use folding::fold_dead_runs;
pub use fork::{Lazy, PerProcess, Process, SetOnce, without_forks};
pub use hooks::{BlockedHook, HookId, blocked_hooks, defer, warn};
pub use jfr_format::write::Encoder;
#[doc(hidden)]
pub use linkme;
pub use lock::{Lock, inside_recorder};
pub use names::FrameNames;
pub use os::copies::number_at_init;
#[cfg(unix)]
pub use os::without_size_signal;
pub use recorder::repository_folder;
pub use recording::fault::trigger;
pub use recording::{Recording, RecordingInfo, RecordingState, TypeUsage, settings_of};
pub use registry::{event_types, metadata_chunk, running_rules};
pub use scope::Context;
pub use scratch::{Encoded, Text};
pub use shared::{Buffers, buffers};
pub use slot::TypeSlot;
pub use span::{Span, Start};
pub use stack::{Anchor, CallPath, CallSite};
pub use subscription::{Missed, Subscriber, Subscription};

jfr_derive::declare_type_list!();

/// Adds a static [`TypeSlot`] to the list that the linker collects.
#[macro_export]
macro_rules! list_type {
    ($slot:expr) => {
        #[$crate::linkme::distributed_slice($crate::LISTED_TYPES)]
        #[linkme(crate = $crate::linkme)]
        static __LISTED: &'static $crate::TypeSlot = &$slot;
    };
}
