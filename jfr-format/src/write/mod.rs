//! Turns types, events and stacks into the records of a chunk.

mod frame;

pub use frame::{Frame, FrameKind};
