//! Growable buffers for values that a thread prepares before it commits them.
//!
//! The memory does not come from the allocator, which a signal handler may have interrupted, and
//! which may itself be the code that commits. It comes from a [`pool`] of mapped memory, and each
//! thread caches a few pieces of the pool as its [`spares`].

mod buffer;
mod pool;
mod spares;

pub(crate) use buffer::ScratchBuffer;
pub(super) use spares::Spares;
