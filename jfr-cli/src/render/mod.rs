//! The formats in which events are printed.

pub(crate) mod text;
