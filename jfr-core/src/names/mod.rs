//! Names stack frames.
