//! Shared memory that is short, missing, removed or not wanted.

use std::ffi::CString;
use std::os::unix::process::ExitStatusExt;
use std::sync::Barrier;
use std::{fs, ptr, thread};

use jfr_testing::child::{Child, die, in_child};
use jfr_testing::wait_until;

use crate::specimens::{
    Account, BUFFERS, REPOSITORY, alone, alone_with, bytes_of, check, commit, entries, start_items,
};

const PRIVATE: &str = "Buffers are in private memory";

/// Records, and returns what `JFR.check` then says.
fn record_and_check(count: u64) -> String {
    let recording = start_items("overflow=block");
    commit(0..count);
    Account::of(&recording).assert_is(0..count);
    check()
}

#[test]
fn buffers_are_where_bufferpath_says_until_a_clean_exit() {
    alone(|| {
        in_child(|| {
            assert!(!record_and_check(100).contains(PRIVATE));
            assert_eq!(entries(BUFFERS).len(), 1);
        });
        assert_eq!(entries(BUFFERS).first(), None);
    });
}

#[test]
fn with_a_missing_bufferpath_memory_is_private_and_check_says_why() {
    alone_with("bufferpath=missing", || {
        let answer = record_and_check(100);
        assert!(answer.contains(PRIVATE) && answer.contains("missing"), "{answer}");
    });
}

#[test]
fn with_bufferpath_off_memory_is_private_and_check_says_so() {
    alone_with("bufferpath=off", || {
        let answer = record_and_check(100);
        assert!(answer.contains(PRIVATE) && answer.contains("is off"), "{answer}");
    });
}

#[test]
fn if_a_cleaner_removes_the_buffers_recording_goes_on_and_check_says_so() {
    alone(|| {
        let recording = start_items("");
        commit(0..100);
        fs::remove_file(&entries(BUFFERS)[0]).unwrap();
        wait_until(|| check().contains(PRIVATE));
        commit(100..200);
        Account::of(&recording).assert_is(0..200);
    });
}

#[test]
fn a_process_that_records_only_in_memory_leaves_nothing_when_it_is_killed() {
    alone(|| {
        let child = Child::fork(|| {
            let _recording = start_items("disk=false");
            commit(0..100);
            die();
        });
        assert_eq!(child.wait().signal(), Some(libc::SIGKILL));
        assert_eq!([entries(BUFFERS), entries(REPOSITORY)].concat().first(), None);
    });
}

/// Puts a file system with these options on `folder`, for this process alone.
pub(crate) fn mount(folder: &str, options: &str, flags: libc::c_ulong) {
    let [folder, options] = [folder, options].map(|text| CString::new(text).unwrap());
    let tmpfs = c"tmpfs".as_ptr();
    // SAFETY: the pointers are C strings that outlive the call.
    let status =
        unsafe { libc::mount(tmpfs, folder.as_ptr(), tmpfs, flags, options.as_ptr().cast()) };
    assert_eq!(status, 0, "{}", std::io::Error::last_os_error());
}

/// Runs `body` in a child whose mounts nobody else sees.
pub(crate) fn with_own_mounts(body: impl FnOnce()) {
    in_child(|| {
        // SAFETY: these take no pointers.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        // SAFETY: as above.
        assert_eq!(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) }, 0);
        fs::write("/proc/self/setgroups", "deny").unwrap();
        fs::write("/proc/self/uid_map", format!("{user} {user} 1")).unwrap();
        fs::write("/proc/self/gid_map", format!("{group} {group} 1")).unwrap();
        let flags = libc::MS_REC | libc::MS_PRIVATE;
        // SAFETY: the path is a C string, and a change of propagation reads no other pointer.
        let status =
            unsafe { libc::mount(ptr::null(), c"/".as_ptr(), ptr::null(), flags, ptr::null()) };
        assert_eq!(status, 0);
        body();
    });
}

#[test]
#[ignore = "needs a system that allows user namespaces"]
fn shared_memory_without_room_raises_no_signal_and_loses_nothing() {
    alone(|| {
        for kilobytes in [4, 64, 300, 600, 1100, 2200] {
            with_own_mounts(|| {
                mount(BUFFERS, &format!("size={kilobytes}k"), 0);
                let recording = start_items("overflow=block,test.Item#stackTrace=true");
                commit(0..3000);
                // Each live thread keeps a block, so they need more room than any of these has.
                let all_have_one = Barrier::new(600);
                thread::scope(|scope| {
                    for number in 3000..3600 {
                        let all_have_one = &all_have_one;
                        scope.spawn(move || (commit(number..number + 1), all_have_one.wait()));
                    }
                });
                Account::of(&recording).assert_is(0..3600);
                assert!(check().contains(PRIVATE), "with {kilobytes} kB");
            });
        }
    });
}

#[test]
#[ignore = "needs a system that allows user namespaces"]
fn on_a_real_disk_that_is_full_or_read_only_written_and_lost_add_up() {
    alone(|| {
        with_own_mounts(|| {
            mount(REPOSITORY, "size=1m", libc::MS_RDONLY);
            let refusal = jfr::Recording::builder().start().unwrap_err().to_string();
            assert!(refusal.contains("Read-only"), "{refusal}");
            mount(REPOSITORY, "size=1m", libc::MS_REMOUNT);
            let recording = start_items("overflow=block");
            commit(0..3000);
            let account = Account::of(&recording);
            assert!(account.lost > 0 && account.has(0..100) && account.total() == 3000);
            mount(REPOSITORY, "size=10m", libc::MS_REMOUNT);
            bytes_of(&recording);
            commit(3000..4000);
            let account = Account::of(&recording);
            assert!(account.has(3000..4000) && account.total() == 4000);
        });
    });
}
