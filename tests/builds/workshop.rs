//! Compiles the programs of `tests/fixtures/builds`, all in one target folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::run::output_of;

pub(crate) const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// The folder that holds `jfr`, `jfr-next`, `programs`, `target` and `out`.
pub(crate) static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("builds");
    copy_jfr(&root.join("jfr"), env!("CARGO_PKG_VERSION"));
    copy_jfr(&root.join("jfr-next"), "99.0.0");
    let programs = root.join("programs");
    copy(&Path::new(REPOSITORY).join("tests/fixtures/builds"), &programs);
    // With our lock file, no crate is needed that has not been fetched.
    copy(&Path::new(REPOSITORY).join("Cargo.lock"), &programs.join("Cargo.lock"));
    root
});

/// A way to compile a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Build {
    Debug,
    /// As `Debug`, with the other scheme for symbol names.
    DebugV0,
    Release,
    /// As `Release`, with frame pointers in the program's own functions.
    FramePointers,
    LineTables,
    /// With fat LTO and `panic = "abort"`.
    LtoAbort,
}

impl Build {
    fn settings(self) -> Vec<String> {
        let (each_package, whole_program): ([&str; 3], &[&str]) = match self {
            Self::Debug | Self::DebugV0 => {
                (["opt-level=0", "debug=true", "debug-assertions=true"], &[])
            }
            Self::Release | Self::FramePointers => {
                (["opt-level=3", "debug=false", "debug-assertions=false"], &[])
            }
            Self::LineTables => {
                (["opt-level=3", "debug='line-tables-only'", "debug-assertions=false"], &[])
            }
            Self::LtoAbort => (
                ["opt-level=3", "debug=false", "debug-assertions=false"],
                &["lto=true", "codegen-units=1", "panic='abort'"],
            ),
        };
        let scopes = ["", "package.jfr.", "package.jfr-core."];
        let scoped = scopes.iter().flat_map(|scope| each_package.map(|it| format!("{scope}{it}")));
        // A commit's instructions are counted, and the encoder has its share. LTO would build it anew.
        let encoder = (self != Self::LtoAbort).then_some("package.jfr-format.opt-level=3");
        let all = scoped.chain(whole_program.iter().copied().chain(encoder).map(String::from));
        all.map(|setting| format!("--config=profile.release.{setting}")).collect()
    }

    /// Builds a package, and gives the path of one of the files that this makes.
    pub(crate) fn artifact(self, package: &str, file: &str) -> PathBuf {
        static BUILT: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = ROOT.join(format!("out/{self:?}/{file}"));
        if !built.contains(&kept) {
            let mut cargo = cargo("rustc");
            cargo.args(["--release", "--package", package]).args(self.settings());
            if self == Self::DebugV0 {
                cargo.args(["--", "-Csymbol-mangling-version=v0"]);
            }
            if self == Self::FramePointers {
                cargo.args(["--", "-Cforce-frame-pointers=yes"]);
            }
            output_of(&mut cargo);
            // The next build puts its own file in the same place.
            fs::create_dir_all(kept.parent().unwrap()).unwrap();
            link(&ROOT.join("target/release").join(file), &kept);
            built.push(kept.clone());
        }
        kept
    }

    /// Builds the program that has most of the scenarios.
    pub(crate) fn app(self) -> PathBuf {
        self.artifact("jfr_demo", "jfr_demo")
    }
}

pub(crate) fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([subcommand, "--offline"]).current_dir(ROOT.join("programs"));
    cargo.env("CARGO_TARGET_DIR", ROOT.join("target"));
    cargo
}

/// The command that compiles one of the C files.
pub(crate) fn cc(source: &str, output: &Path) -> Command {
    let mut cc = Command::new("cc");
    cc.arg(ROOT.join("programs/c").join(source)).arg("-o").arg(output);
    cc
}

/// A temporary folder on the same file system as the programs.
pub(crate) fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(&*ROOT).unwrap()
}

/// Gives a program a second name. A copy could be busy, if another thread forks while it is open.
pub(crate) fn link(from: &Path, to: &Path) {
    let _ = fs::remove_file(to);
    fs::hard_link(from, to).unwrap();
}

fn copy_jfr(to: &Path, version: &str) {
    let from = Path::new(REPOSITORY);
    for entry in fs::read_dir(from).unwrap() {
        let name = entry.unwrap().file_name().to_string_lossy().into_owned();
        if name.starts_with("jfr-") || ["src", "docs", "README.md"].contains(&&*name) {
            copy(&from.join(&name), &to.join(&name));
        }
    }
    let ours = env!("CARGO_PKG_VERSION");
    let manifest = fs::read_to_string(from.join("Cargo.toml")).unwrap();
    let manifest = manifest
        .replace(&format!("\nversion = \"{ours}\""), &format!("\nversion = \"{version}\""))
        .replace(&format!("\"={ours}\""), &format!("\"={version}\""));
    // Cargo wants the files of the examples and tests that the manifest names.
    for folder in ["examples", "tests"] {
        copy(&from.join(folder), &to.join(folder));
    }
    write_if_changed(&to.join("Cargo.toml"), manifest.as_bytes());
}

fn copy(from: &Path, to: &Path) {
    if !from.is_dir() {
        return write_if_changed(to, &fs::read(from).unwrap());
    }
    for entry in fs::read_dir(from).unwrap() {
        let name = entry.unwrap().file_name();
        if name != "node_modules" && name != "target" {
            copy(&from.join(&name), &to.join(&name));
        }
    }
}

/// Leaves the file's time alone if it can, so that Cargo does not build again.
fn write_if_changed(path: &Path, content: &[u8]) {
    if fs::read(path).ok().as_deref() != Some(content) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
}
