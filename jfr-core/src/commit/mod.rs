//! The way of an event on the thread that commits it.
//!
//! Each event type has a static [`slot`], which says whether the type is enabled. The [`registry`]
//! knows all types, and writes the recordings' settings into their slots. An event that is wanted is
//! encoded into the thread's own block in the [`buffer`], where the recorder thread finds it later.
//! None of this takes a lock or allocates.

pub(crate) mod buffer;
pub(crate) mod builtin;
pub(crate) mod capture;
pub(crate) mod registry;
pub(crate) mod scope;
pub(crate) mod scratch;
pub(crate) mod slot;
pub(crate) mod span;
mod throttle;
