//! All that the feature `recorder` adds to the public API.

mod recording;
mod subscription;
pub mod test;

pub use jfr_annotations::Overflow;
/// ```
/// jfr::Config::new().frame_names(jfr::FrameNames::Symbols).stack_depth(32).apply()?;
/// # Ok::<(), jfr::Error>(())
/// ```
///
pub use jfr_core::Config;
pub use jfr_core::{Error, FrameNames, Missed};
#[doc(inline)]
pub use jfr_format::read;
pub use recording::{Recording, RecordingBuilder};
pub use subscription::{Subscription, SubscriptionBuilder};
