//! Internal to the jfr crate: its macros.
