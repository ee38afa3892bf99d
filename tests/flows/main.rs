//! The flow profiler, through the public API. It serves the whole process, so the tests take turns.

#![cfg(feature = "recorder")]

mod callers;
mod events;
mod futures;
mod guards;
mod identity;
mod instrument;
#[path = "../support/isolated.rs"]
mod isolated;
mod limits;
mod model;
mod monitoring;
mod outline;
mod output;
mod scopes;
#[path = "../support/mod.rs"]
mod support;
#[path = "../jdk/tools.rs"]
#[allow(dead_code, reason = "only the command `jfr` is needed here")]
mod tools;
mod waiting;
