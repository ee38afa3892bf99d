//! Turns committed events into chunks, on the recorder thread.
//!
//! A chunk is a piece of a `.jfr` file that can be read alone. There is one open chunk at a time,
//! and it serves all recordings. The [`stream`] appends the drained events to it, adds the threads
//! and stacks that they refer to, flushes it each second, and ends it when it is full. The [`store`]
//! holds its bytes, in the repository or in memory.

mod grace;
mod modules;
mod naming;
mod open_chunk;
pub(crate) mod own_events;
pub(crate) mod store;
pub(crate) mod stream;
mod types;

use std::time::Duration;

/// How often the open chunk is made readable up to its end.
pub(crate) const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
