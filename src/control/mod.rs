//! Control of recordings from outside the process.
//!
//! There are two transports: the Unix socket in `socket`, for `jcmd` and `rjfr`, and the module
//! `http`. Each parses its request into a [`Command`], runs it, and renders the [`Outcome`] or the
//! [`Failure`] in its own form. The socket's form is in `text`.
//!
//! [`init()`] opens the socket, and starts the recording that `JFR_START` describes.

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
