//! Finds the examples, which `cargo test` builds beside the tests.

use std::env;
use std::path::Path;
use std::process::Command;

/// A command that runs the example in `folder`, with its repository there too.
pub(crate) fn example(name: &str, folder: &Path) -> Command {
    let test = env::current_exe().unwrap();
    let path = test.ancestors().nth(2).unwrap().join("examples").join(name);
    let path = path.with_extension(env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{path:?} is missing: run `cargo build --examples` first");
    let mut command = Command::new(path);
    command.current_dir(folder).env("JFR_REPOSITORY", folder).env("RUST_BACKTRACE", "0");
    command
}
