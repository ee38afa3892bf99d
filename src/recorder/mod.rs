//! All that the feature `recorder` adds to the public API.

mod recording;

pub use jfr_annotations::Overflow;
/// ```
/// jfr::Config::new().frame_names(jfr::FrameNames::Symbols).stack_depth(32).apply()?;
/// # Ok::<(), jfr::Error>(())
/// ```
///
pub use jfr_core::Config;
pub use jfr_core::{Error, FrameNames};
pub use recording::{Recording, RecordingBuilder};
