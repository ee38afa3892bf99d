//! The flow profiler, through the public API. It serves the whole process, so the tests take turns.

#![cfg(feature = "recorder")]

mod callers;
mod events;
mod futures;
mod guards;
mod identity;
mod instrument;
mod limits;
mod model;
mod monitoring;
mod outline;
mod output;
mod scopes;
mod waiting;
