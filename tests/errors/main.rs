//! Throttles, the error profiler and panics, through the public API.

#![cfg(feature = "recorder")]

mod counts;
mod hotspots;
#[path = "../support/isolated.rs"]
mod isolated;
mod jdk;
mod limits;
mod messages;
mod panics;
mod question_marks;
mod specimens;
mod stacks;
#[path = "../support/mod.rs"]
mod support;
mod throttles;
#[path = "../jdk/tools.rs"]
#[allow(dead_code, reason = "only the command `jfr` is needed here")]
mod tools;
mod ways;
