//! The child processes of the always-on table: one dumps a recording, the other just has one.

pub mod crash;
pub mod dump;
pub mod upkeep;
