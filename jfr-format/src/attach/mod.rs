//! How `jcmd` and `rjfr` talk to a running program.
//!
//! The program listens on the Unix socket at [`socket_path`], and takes one [`Request`] on each
//! connection. `jcmd` gets the JDK's reply, a status and a text. `rjfr` gets a [`Reply`], which says
//! whether the command failed and can carry a file.
//!
//! | Command line | Bytes | Closing text |
//! |---|---|---|
//! | `JFR.start`, `.check`, `.dump`, `.stop`, `.change`, `.configure`, `help`, with options | none | what `jcmd` prints |
//! | [`DOWNLOAD`], with the options of `JFR.dump` but `filename` | the dump | warnings, if any |
//! | [`METADATA`] | a recording that declares every type and has no events | none |
//! | [`REPOSITORY`] | the path of the folder of chunks, as the program sees it | none |
//!
//! A JVM has a socket of the same name. The [`listing`] tells the two apart without connecting.
//!
//! This module is internal, and may change in any release.

pub mod listing;
mod reply;
mod request;

use std::path::{Path, PathBuf};

pub use reply::{Reply, ReplyWriter, write_jcmd_reply};
pub use request::{Client, MAX_REQUEST, Request};

/// Sends a dump to the caller. Only for [`Client::Rjfr`].
pub const DOWNLOAD: &str = "rjfr.download";
/// Sends the program's event types. Only for [`Client::Rjfr`].
pub const METADATA: &str = "rjfr.metadata";
/// Sends the path of the program's folder of chunks, or fails if it has none. Only for [`Client::Rjfr`].
pub const REPOSITORY: &str = "rjfr.repository";

/// The name of the thread that serves the socket. Unlike the files, it cannot outlive its process.
pub const CONTROL_THREAD: &str = "jfr-control";

/// Where a program keeps its socket and listing. `jcmd` ignores `TMPDIR`.
pub const FOLDER: &str = "/tmp";

/// The socket of a process. `folder` is its [`FOLDER`], perhaps seen through `/proc/PID/root`, and
/// `pid` is its id in its own namespace.
pub fn socket_path(folder: &Path, pid: u32) -> PathBuf {
    folder.join(format!(".java_pid{pid}"))
}
