//! What JDK Mission Control and the JDK demand of a file, checked on the bytes of a recording. Each
//! test is one rule, and its comment says what a reader does when the rule is broken.

mod chunks;
#[path = "../support/late.rs"]
mod late;
mod metadata;
mod pools;
mod sample;
#[path = "../events/specimens.rs"]
#[allow(dead_code, reason = "the values are checked elsewhere")]
mod specimens;
#[path = "../support/mod.rs"]
mod support;
