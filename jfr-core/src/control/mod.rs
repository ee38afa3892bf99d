//! Decides what is recorded, and drives the layers below.
//!
//! The [`recorder`] thread owns the state of all recordings, and other threads send it requests. A
//! [`recording`] is the handle through which they do that, and a [`subscription`] is a recording that
//! delivers its events to the program. [`features`] add events of their own, and the program's
//! periodic [`hooks`] run on a thread apart.

pub(crate) mod features;
pub(crate) mod hooks;
pub(crate) mod recorder;
pub(crate) mod recording;
mod rules;
pub(crate) mod subscription;
