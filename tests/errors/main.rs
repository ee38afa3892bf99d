//! Throttles, the error profiler and panics, through the public API.

#![cfg(feature = "recorder")]

mod counts;
mod hotspots;
mod jdk;
mod kinds;
mod limits;
mod messages;
mod panics;
mod question_marks;
mod specimens;
mod stacks;
mod throttles;
mod ways;
