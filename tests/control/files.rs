//! The socket's file and the listing.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use jfr_format::attach::listing;
use jfr_testing::wait_until;

use crate::program::OBSTACLE;
use crate::target::{Target, assert_has};

fn mode(path: &Path) -> Option<u32> {
    Some(fs::metadata(path).ok()?.mode() & 0o777)
}

#[test]
fn they_are_the_owners_alone_and_go_at_exit() {
    let mut target = Target::start(&[]);
    assert_eq!([mode(&target.socket()), mode(&target.listing())], [Some(0o600); 2]);
    let name = listing::program_name(&fs::read(target.listing()).unwrap()).unwrap();
    assert_eq!(*name, *std::env::current_exe().unwrap().file_name().unwrap());
    target.exit();
    assert!(!target.socket().exists() && !target.listing().exists());
}

#[test]
fn a_stale_socket_is_replaced() {
    assert_has(&Target::start(&[(OBSTACLE, "stale")]).done("help"), "JFR.start");
}

#[test]
fn they_come_back_after_a_cleaner() {
    let target = Target::start(&[]);
    for _ in 0..3 {
        fs::remove_file(target.listing()).unwrap();
        fs::remove_file(target.socket()).unwrap();
        wait_until(|| target.socket().exists() && target.listing().exists());
        assert_has(&target.done("help"), "JFR.start");
    }
}

#[test]
fn a_socket_that_was_opened_to_all_is_closed_again() {
    let target = Target::start(&[]);
    fs::set_permissions(target.socket(), Permissions::from_mode(0o666)).unwrap();
    wait_until(|| mode(&target.socket()) == Some(0o600));
    assert_has(&target.done("help"), "JFR.start");
}

#[test]
fn children_neither_remove_nor_inherit_them() {
    let mut target = Target::start(&[]);
    let made = |target: &Target| fs::metadata(target.socket()).unwrap().ino();
    let before = made(&target);
    let _stalled = target.connect();
    target.done("help");
    let descriptors = target.order("descriptors");
    assert_has(&descriptors, "pipe:");
    // Whatever runs the tests may hand down descriptors of its own.
    let handed_down = crate::program::descriptors_of_a_child();
    for ours in ["socket:", "inotify", "hsperfdata"] {
        assert_eq!(
            descriptors.matches(ours).count(),
            handed_down.matches(ours).count(),
            "{descriptors}"
        );
    }
    target.order("fork");
    assert_eq!(made(&target), before);
}
