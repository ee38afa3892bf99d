//! What depending on `jfr` adds to a clean release build, beside its six base packages.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;

use crate::harness::{Harness, stdout_of};
use crate::machine::children_cpu;
use crate::markdown::{self, Column, figure};
use crate::options::Options;
use crate::recorders::{Contender, Jfr};
use crate::target::{Bound, Target};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The repository's lock file settles the versions.
const BASE: &str = r#"
backtrace = "*"
once_cell = "*"
proc-macro2 = "*"
quote = "*"
serde = { version = "*", features = ["derive"] }
syn = "3"
"#;

pub fn print(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    // No build is short enough for a smoke run.
    if options.quick || !options.includes(&Contender::of::<Jfr>()) {
        return Ok(Vec::new());
    }
    let base = build(harness, BASE)?;
    let jfr = build(harness, &format!("jfr.path = {REPOSITORY:?}"))?;

    let row = |label: &str, cpu: Duration| [label.into(), figure(cpu.as_secs_f64())];
    let rows = [row("the six base packages", base), row("jfr, with default features", jfr)];
    let columns = [Column::Text("dependencies"), Column::Number("CPU s")];
    markdown::print("A clean release build", columns, &rows);
    Ok(vec![Target {
        what: "a clean release build: times the CPU of the base packages".into(),
        bound: Bound::AtMost(2.0),
        measured: jfr.div_duration_f64(base),
        lossy: false,
    }])
}

/// The CPU time that it takes to build an empty library with these dependencies.
fn build(harness: &Harness, dependencies: &str) -> Result<Duration> {
    let folder = harness.folder()?;
    let folder = folder.path();
    let manifest = format!(
        r#"
        package = {{ name = "empty", edition = "2024" }}
        lib.path = "lib.rs"
        workspace = {{}}

        [dependencies]
        {dependencies}
        "#
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("lib.rs"), "")?;
    fs::copy(Path::new(REPOSITORY).join("Cargo.lock"), folder.join("Cargo.lock"))?;
    stdout_of(cargo(folder).arg("fetch"))?;

    let before = children_cpu()?;
    stdout_of(cargo(folder).args(["build", "--release", "--frozen", "--target-dir=target"]))?;
    Ok(children_cpu()? - before)
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // A wrapper such as sccache would skip the work, or do it in a process that is not our child.
    cargo.current_dir(folder).env("RUSTC_WRAPPER", "").arg("--quiet");
    cargo
}
