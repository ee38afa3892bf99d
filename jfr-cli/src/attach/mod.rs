//! Talks to a running program that has called `jfr::init()`. It needs Linux's `/proc`, and sends no signal.
//!
//! A [`Process`] finds the program's control socket, also in another namespace. A [`Connection`]
//! sends one command to that socket and reads the reply.

mod connection;
mod options;
mod process;
mod repository;
mod system;

use std::path::Path;

use anyhow::{Context, Result};

pub(crate) use self::connection::{Connection, DEFAULT_TIMEOUT};
pub(crate) use self::options::CommandOptions;
pub(crate) use self::process::Process;
pub(crate) use self::repository::follow;

/// The process that an argument means: it is a number, and no file or folder has that name.
pub(crate) fn process_named(argument: &Path) -> Result<Option<Process>> {
    let digits = argument.to_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
    let pid = digits.and_then(|digits| digits.parse().ok());
    let pid = pid.filter(|_| argument.symlink_metadata().is_err());
    pid.map(|pid| Process::find(pid).with_context(|| format!("no file or folder is named {pid}")))
        .transpose()
}
