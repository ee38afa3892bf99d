//! Events as they happen: subscriptions in the process, and followers of a repository outside it.

#![cfg(feature = "recorder")]

mod damage;
mod events;
mod follower;
#[path = "../support/isolated.rs"]
mod isolated;
mod jdk;
#[path = "../support/late.rs"]
mod late;
mod program;
mod subscription;
#[path = "../support/mod.rs"]
mod support;
