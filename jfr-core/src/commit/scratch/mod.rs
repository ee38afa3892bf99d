//! Values that are prepared before their commit: formatted text, and fields that are encoded early.
//!
//! Both live in a scratch buffer of the thread, so preparing them does not call the allocator.

mod encoded;
mod text;

pub use encoded::Encoded;
pub use text::Text;
