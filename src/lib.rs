//! A flight recorder for Rust.
