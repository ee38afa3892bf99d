//! Event types are found however the program is linked.

use std::path::Path;

use crate::run::{Run, output_of, record};
use crate::workshop::{Build, cargo, cc, scratch};

#[test]
#[ignore = "builds a program"]
fn types_that_nothing_uses_are_listed_and_declared() {
    for build in [Build::Debug, Build::Release, Build::LtoAbort] {
        let run = record(&build.app(), "framenames=lines", &["types"]);
        for name in ["unused.Never", "marked.Work", "demo.Probe"] {
            assert_eq!(
                run.printed.lines().filter(|it| *it == name).count(),
                1,
                "{name}, {build:?}"
            );
            assert!(run.declares(name), "{name}, {build:?}");
        }
        assert_eq!(run.events("marked.Work").len(), 1);
    }
}

fn assert_c_program_records_with(library: &Path) {
    let folder = scratch();
    let host = folder.path().join("host");
    output_of(cc("host.c", &host).arg(library).args(["-lpthread", "-ldl", "-lm"]));
    let stack = record(&host, "framenames=lines", &[]).only("marked.Work").stack;
    assert_eq!(stack[0].path(), "marked::work");
    assert!(stack[0].line.is_some());
    assert_eq!(stack[1].method, "plugin_record");
    assert_eq!(stack[2].path(), "host::main");
}

#[test]
#[ignore = "builds a program"]
fn a_shared_library_records_with_lines() {
    assert_c_program_records_with(&Build::Debug.artifact("plugin", "libplugin.so"));
}

#[test]
#[ignore = "builds a program"]
fn a_static_library_records_with_lines() {
    assert_c_program_records_with(&Build::Debug.artifact("plugin", "libplugin.a"));
}

#[test]
#[ignore = "builds a program"]
fn two_versions_in_one_program_each_record_their_own_types() {
    let folder = scratch();
    let second_file = folder.path().join("new.jfr");
    let program = Build::Debug.artifact("two-versions", "two-versions");
    let old = record(&program, "framenames=lines", &[second_file.to_str().unwrap()]);
    let new = Run::of_file(&second_file, String::new());
    for (run, own, other) in [(old, "two.Old", "two.New"), (new, "two.New", "two.Old")] {
        assert_eq!(run.only(own).stack[0].path(), "two_versions::main");
        assert!(!run.declares(other), "{other}");
    }
}

#[test]
#[ignore = "builds a program"]
fn a_library_without_default_features_gets_nothing_of_the_recorder() {
    let options = ["--package=marked", "--edges=normal,build,no-proc-macro", "--prefix=none"];
    let tree = output_of(cargo("tree").args(options));
    let crates: Vec<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(crates, ["marked", "jfr", "jfr-annotations", "pin-project-lite"]);
    assert!(Build::Debug.artifact("marked", "libmarked.rlib").is_file());
}
