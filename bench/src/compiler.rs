//! Compiles programs against the libraries that this one was built with, which saves building them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::harness::stdout_of;

pub struct Compiler {
    /// The name and the file of each library that a program may use.
    libraries: Vec<(&'static str, PathBuf)>,
}

impl Compiler {
    /// Asks Cargo where the libraries are. It has nothing to build, unless a source has changed.
    pub fn new() -> Result<Self> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args(["build", "--release", "--quiet"]);
        let messages = stdout_of(cargo.arg("--message-format=json-render-diagnostics"))?;
        let messages: Vec<Value> =
            messages.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        let find = |name| {
            let file = (messages.iter().filter(|message| message["target"]["name"] == name))
                .find_map(|message| message["filenames"][0].as_str())
                .with_context(|| format!("cargo built no library named {name}"))?;
            Ok((name, file.into()))
        };
        Ok(Self { libraries: ["jfr", "tracing"].map(find).into_iter().collect::<Result<_>>()? })
    }

    /// The compiler in `folder`, with the optimizations of `cargo build --release`.
    pub fn command(&self, folder: &Path) -> Command {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.current_dir(folder).args(["--edition=2024", "-Copt-level=3", "-Cembed-bitcode=no"]);
        for (name, file) in &self.libraries {
            rustc.arg(format!("--extern={name}={}", file.display()));
            rustc.args(file.parent().map(|folder| format!("-Ldependency={}", folder.display())));
        }
        rustc
    }
}
