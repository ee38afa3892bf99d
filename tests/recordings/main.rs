//! Recordings that run side by side for a long time, and their dumps, through the public API.

#![cfg(feature = "recorder")]

mod concurrent;
mod context;
#[cfg(unix)]
mod endings;
mod failures;
mod faults;
mod file_names;
#[path = "../support/isolated.rs"]
mod isolated;
mod jdk;
mod memory;
mod repository;
mod schedule;
mod sizes;
mod specimens;
#[path = "../support/mod.rs"]
mod support;
#[path = "../jdk/tools.rs"]
#[allow(dead_code, reason = "only the command `jfr` is needed here")]
mod tools;
mod windows;
