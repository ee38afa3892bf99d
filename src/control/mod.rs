//! Control of recordings from outside the process.
//!
//! Each way in turns its request into a [`Command`], runs it, and renders the [`Outcome`] or
//! [`Failure`] in its own form.

#![cfg_attr(not(unix), allow(dead_code, unused_imports, reason = "there is no socket to use them"))]

mod command;
mod failure;
mod flows;
mod init;
mod jfr_start;
mod limits;
mod outcome;
#[cfg(unix)]
mod socket;
#[cfg(unix)]
mod text;

#[cfg(feature = "http")]
pub(crate) use command::allow_only;
pub(crate) use command::{Caller, Command, Verb};
pub(crate) use failure::{Failure, FailureKind};
pub use init::init;
pub(crate) use outcome::Outcome;
