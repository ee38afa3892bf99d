//! Where events wait between a commit and the recorder thread.
//!
//! Each thread encodes into a block of its own, taken from one arena. The recorder thread reads
//! what has been published in every block, and frees those that their threads have sealed.

mod arena;
mod direct_write;
#[cfg(all(test, feature = "loom"))]
mod interleavings;
pub(crate) mod loss;
mod other_thread;
mod pages;
mod supply;
mod undrained;
mod writer;

pub(crate) use arena::{Drain, Owner};
pub(crate) use direct_write::{append, diverted};
pub use other_thread::OtherThread;
pub use supply::patiently;
pub(crate) use supply::{create_arena, set_blocking};
pub(crate) use undrained::Undrained;
pub(crate) use writer::{commit, commit_with_stack, forget_block, this_thread};
