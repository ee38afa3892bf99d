//! Finds `rjfr` and the examples, which `cargo test` builds beside the tests.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The program at this path within the target folder of the running test.
pub(crate) fn built(name: &str) -> PathBuf {
    let test = env::current_exe().unwrap();
    let path = test.ancestors().nth(2).unwrap().join(name);
    let path = path.with_extension(env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{path:?} is missing: run `cargo test --workspace --no-run` first");
    path
}

/// A command that runs the example in `folder`, with its repository there too.
pub fn example(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(built(&format!("examples/{name}")));
    command.current_dir(folder).env("JFR_REPOSITORY", folder).env("RUST_BACKTRACE", "0");
    command
}
