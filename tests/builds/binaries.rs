//! Frames get their names from the file that was loaded, and from no other.

use std::path::{Path, PathBuf};

use crate::run::{Frame, output_of, record};
use crate::workshop::{Build, cc, link, scratch};

const WITH_AND_WITHOUT_BUILD_ID: [&str; 2] = ["-Wl,--build-id", "-Wl,--build-id=none"];

/// A library, with debug info, that calls back through a function of this name.
fn library(folder: &Path, name: &str, option: &str) -> PathBuf {
    let path = folder.join(format!("lib{name}.so"));
    let define = format!("-DNAME={name}");
    output_of(cc("library.c", &path).args(["-shared", "-fPIC", "-g", &define, option]));
    path
}

/// The frames in `libfirst.so`, of a run that is given these libraries.
fn frames_in_first(libraries: &[PathBuf]) -> Vec<Frame> {
    let mut arguments = vec!["library"];
    arguments.extend(libraries.iter().map(|path| path.to_str().unwrap()));
    let event = record(&Build::Debug.app(), "framenames=lines", &arguments).only("marked.Work");
    event.stack.into_iter().filter(|frame| frame.class == "libfirst.so").collect()
}

#[test]
#[ignore = "builds a program"]
fn a_library_is_named_from_its_symbol_table_alone() {
    for option in WITH_AND_WITHOUT_BUILD_ID {
        let folder = scratch();
        let frames = frames_in_first(&[library(folder.path(), "first", option)]);
        let frames: Vec<_> = frames.iter().map(|it| (&*it.method, it.line, &*it.kind)).collect();
        assert_eq!(frames, [("first", None, "Native"), ("enter", None, "Native")]);
    }
}

#[test]
#[ignore = "builds a program"]
fn a_stripped_library_names_only_what_it_exports() {
    let folder = scratch();
    let frames = frames_in_first(&[library(folder.path(), "first", "-s")]);
    assert!(frames[0].method.starts_with("0x") && frames[1].method == "enter", "{frames:?}");
}

#[test]
#[ignore = "builds a program"]
fn a_library_that_was_replaced_gives_no_names() {
    for option in WITH_AND_WITHOUT_BUILD_ID {
        let folder = scratch();
        let frames =
            frames_in_first(&["first", "other"].map(|it| library(folder.path(), it, option)));
        assert_eq!(frames.len(), 2);
        assert!(frames.iter().all(|frame| frame.method.starts_with("0x")), "{frames:?}");
    }
}

#[test]
#[ignore = "builds a program"]
fn a_program_whose_file_was_deleted_keeps_its_names() {
    let folder = scratch();
    let program = folder.path().join("doomed");
    link(&Build::Debug.app(), &program);
    let stack = record(&program, "framenames=lines", &["deleted"]).only("marked.Work").stack;
    assert_eq!(stack[0].path(), "marked::work");
    assert!(stack[0].line.is_some());
    assert_eq!(stack.last().unwrap().path(), "doomed::_start");
}
