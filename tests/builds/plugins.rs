//! Plugins that each hold a copy of the runtime, in a host that unloads them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::run::{Run, output_of};
use crate::workshop::{Build, cc, scratch};

/// What a host with two plugins has done.
struct Hosted {
    folder: TempDir,
    /// For each plugin, the inodes of the socket and the listing after its `init`.
    inodes: Vec<String>,
    log: String,
}

impl Hosted {
    fn run(variables: &[(&str, &str)]) -> Self {
        let folder = scratch();
        let [host, second, work, repository] =
            ["host", "second.so", "work", "repository"].map(|name| folder.path().join(name));
        output_of(cc("unloading.c", &host).args(["-lpthread", "-ldl"]));
        let first = Build::Debug.artifact("plugin", "libplugin.so");
        fs::copy(&first, &second).unwrap();
        fs::create_dir(&work).unwrap();
        let output = Command::new(host)
            .args([first, second])
            .current_dir(work)
            .env("JFR_REPOSITORY", repository)
            .env("JFR_CONFIGURE", "framenames=off")
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{}\n{log}", output.status);
        let inodes = String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect();
        Self { folder, inodes, log }
    }

    /// The names of the recordings, sorted. Each must hold the one event of its plugin.
    fn recordings(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path().join("work")).unwrap();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        for path in &paths {
            assert_eq!(Run::of_file(path, String::new()).events("marked.Work").len(), 1);
        }
        paths.iter().map(|path| path.file_name().unwrap().to_string_lossy().into()).collect()
    }
}

#[test]
#[ignore = "builds a program"]
fn a_plugin_that_has_started_a_thread_stays_loaded() {
    // The host checks that. Without a socket or a recording, no thread is left that would hold it.
    assert_eq!(Hosted::run(&[("JFR_CONTROL", "off")]).inodes, ["0 0 ", "0 0 "]);
}

#[test]
#[ignore = "builds a program"]
fn a_second_copy_leaves_the_socket_the_file_and_the_repository_to_the_first() {
    let hosted = Hosted::run(&[("JFR_START", "filename=out.jfr")]);
    assert!(hosted.inodes[0].split_whitespace().all(|inode| inode != "0"), "{:?}", hosted.inodes);
    assert_eq!(hosted.inodes[0], hosted.inodes[1]);
    assert_eq!(hosted.recordings(), ["out-copy-2.jfr", "out.jfr"]);
    let [file, socket] = hosted.log.lines().collect::<Vec<_>>()[..] else {
        panic!("{}", hosted.log)
    };
    assert!(file.ends_with("this copy writes \"out-copy-2.jfr\""), "{file}");
    assert!(socket.contains("opens no control socket"), "{socket}");
    assert_eq!(fs::read_dir(hosted.folder.path().join("repository")).unwrap().count(), 0);
}

#[test]
#[ignore = "builds a program"]
fn default_names_differ_between_copies() {
    let names = Hosted::run(&[("JFR_START", "dumponexit=true")]).recordings();
    let is_second = Vec::from_iter(names.iter().map(|name| name.contains("-copy-2-")));
    assert_eq!(is_second, [true, false], "{names:?}");
}
