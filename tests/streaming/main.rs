//! Events as they happen: subscriptions in the process, and followers of a repository outside it.

#![cfg(feature = "recorder")]

mod damage;
mod events;
mod follower;
mod jdk;
mod program;
mod subscription;
