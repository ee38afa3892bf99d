//! Buffers for values that are prepared before their commit.
//!
//! They do not come from the allocator, which a signal handler may have interrupted, and which may
//! itself be what commits. They come from a [`pool`] of mapped memory, by way of each thread's
//! [`spares`].

mod buffer;
mod encoded;
mod pool;
mod spares;
mod text;

pub(crate) use buffer::Buffer;
pub use encoded::Encoded;
pub use text::Text;
