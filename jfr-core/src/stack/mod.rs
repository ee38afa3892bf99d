//! Captures stack traces.
