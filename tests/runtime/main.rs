//! The recorder under load, at its limits and on bad input, through the public API.

#![cfg(feature = "recorder")]

mod events;
mod files;
#[path = "../support/isolated.rs"]
mod isolated;
mod limits;
mod nesting;
#[cfg(target_os = "linux")]
mod process;
mod recordings;
mod settings_files;
#[path = "../support/mod.rs"]
mod support;
mod threads;
mod time;
mod types;
