//! Runs the other tests again, with other options and in optimised builds.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::probe::{DEPTH, PORTABLE};

fn run_the_others(program: &Path, variables: &[(&str, &str)], arguments: &[&str]) {
    let mut command = Command::new(program);
    command.envs(variables.iter().copied()).args(["--skip", "builds::"]).args(arguments);
    let output = command.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{command:?}: {output:?}\n{report}");
    assert!(report.contains("random_stacks_match_and_have_one_id_on_all_threads ... ok"));
}

#[test]
fn the_portable_unwinder_passes_too() {
    run_the_others(&env::current_exe().unwrap(), &[(PORTABLE, "1")], &[]);
}

#[test]
fn the_greatest_depth_passes_too() {
    run_the_others(&env::current_exe().unwrap(), &[(DEPTH, "2048")], &[]);
}

/// Writes a package of only the `stack` module and these tests, which builds in seconds.
fn write_package(folder: &Path) {
    let core = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (module, tests) = (core.join("src/stack/mod.rs"), core.join("tests/stack/main.rs"));
    let manifest = format!(
        r#"
        package = {{ name = "jfr-core", edition = "2024" }}
        lib = {{ path = "lib.rs" }}
        test = [{{ name = "stack", path = {tests:?} }}]
        workspace = {{}}

        [dependencies]
        backtrace = "*"
        gimli = {{ version = "*", default-features = false, features = ["read"] }}
        libc = "0.2"
        memmap2 = "*"
        "#
    );
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("lib.rs"), format!("#[path = {module:?}] pub mod stack;")).unwrap();
    fs::copy(core.join("../Cargo.lock"), folder.join("Cargo.lock")).unwrap();
}

#[test]
#[ignore = "builds the tests in four profiles, and needs a C compiler"]
fn optimised_builds_pass_too() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stack-builds");
    write_package(&folder);
    for flag in ["-Copt-level=3", "-Clto=fat", "-Cstrip=symbols", "-Cforce-frame-pointers=yes"] {
        let output = Command::new(env!("CARGO"))
            .args(["rustc", "--offline", "--release", "--test=stack", "--target-dir=target"])
            .args(["--message-format=json-render-diagnostics", "--", flag])
            .env("RUSTFLAGS", "-Cembed-bitcode=yes")
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let messages = String::from_utf8(output.stdout).unwrap();
        let (_, rest) = messages.rsplit_once(r#""executable":""#).unwrap();
        let program = Path::new(rest.split_once('"').unwrap().0);
        run_the_others(program, &[], &["--include-ignored"]);
        run_the_others(program, &[(PORTABLE, "1")], &["--include-ignored"]);
    }
}
