//! The child processes of the always-on table, which leave a recording running.

pub mod crash;
pub mod dump;
pub mod tail;
pub mod upkeep;
