//! What is recorded is the owner's alone, and holds nothing that was not asked for.

use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use jfr_testing::child::in_child;
use jfr_testing::start;

use crate::specimens::{BUFFERS, REPOSITORY, alone, bytes_of, chunks, commit, entries, own_socket};

fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o777
}

#[test]
fn folders_and_files_are_the_owners_alone_under_any_umask() {
    alone(|| {
        for umask in [0, 0o022, 0o277, 0o777] {
            fs::remove_dir(REPOSITORY).unwrap();
            in_child(|| {
                // SAFETY: it takes no pointers.
                unsafe { libc::umask(umask) };
                start("").dump("out.jfr").unwrap();
                let _recording = start("");
                assert_eq!([mode(REPOSITORY), mode(&entries(REPOSITORY)[0])], [0o700; 2]);
                let files = [entries(&entries(REPOSITORY)[0]), entries(BUFFERS), entries(".")];
                assert_eq!(Vec::from_iter(files.concat().iter().map(mode)), [0o600; 4]);
            });
        }
    });
}

#[test]
fn the_control_socket_is_the_owners_alone_without_a_umask() {
    alone(|| {
        // SAFETY: it takes no pointers.
        unsafe { libc::umask(0) };
        jfr::init().unwrap();
        assert_eq!(mode(own_socket()), 0o600);
    });
}

#[test]
fn nothing_that_is_written_holds_the_environment_or_the_command_line() {
    alone(|| {
        let recording = start("settings=all");
        commit(0..1);
        let dump = bytes_of(&recording);
        let files: Vec<PathBuf> = [entries(&entries(REPOSITORY)[0]), entries(BUFFERS)].concat();
        assert!(files.len() > chunks().len() + 1);
        assert!(env::var_os("JFR_TEST_IS_ISOLATED").is_some());
        for bytes in files.iter().map(|file| fs::read(file).unwrap()).chain([dump]) {
            for secret in ["JFR_TEST_IS_ISOLATED", "--nocapture"] {
                // SAFETY: both pointers come with their lengths.
                let found = unsafe {
                    libc::memmem(
                        bytes.as_ptr().cast(),
                        bytes.len(),
                        secret.as_ptr().cast(),
                        secret.len(),
                    )
                };
                assert!(found.is_null(), "{secret}");
            }
        }
    });
}

#[test]
fn names_that_are_taken_in_the_base_are_left_alone() {
    alone(|| {
        let taken = {
            let _recording = start("");
            entries(REPOSITORY).remove(0)
        };
        fs::create_dir("other").unwrap();
        symlink(fs::canonicalize("other").unwrap(), &taken).unwrap();
        // So that the next folder would have the same name.
        crate::shim::step_wall_clock(-3600);
        let recording = start("");
        assert_eq!((entries("other").len(), chunks().len()), (0, 1));
        drop(recording);
        fs::remove_file(taken).unwrap();
    });
}

#[test]
fn a_base_may_be_the_users_own_link_in_a_shared_folder() {
    alone(|| {
        fs::set_permissions("..", fs::Permissions::from_mode(0o1777)).unwrap();
        fs::remove_dir(REPOSITORY).unwrap();
        fs::create_dir("target").unwrap();
        symlink("work/target", REPOSITORY).unwrap();
        let _recording = start("");
        assert_eq!(entries("target").len(), 1);
    });
}
