//! Runs a closure in a child of `fork`.

use std::os::unix::process::ExitStatusExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::{self, ExitStatus};

pub struct Child(libc::pid_t);

impl Child {
    /// It ends by `exit`, and so runs the recorder's handler. If it hangs, an alarm ends it.
    pub fn fork(body: impl FnOnce()) -> Self {
        // SAFETY: the recorder promises that its part in the child is sound, which is under test.
        let pid = unsafe { libc::fork() };
        assert!(pid >= 0);
        if pid == 0 {
            // SAFETY: it takes no pointers.
            unsafe { libc::alarm(90) };
            process::exit(if panic::catch_unwind(AssertUnwindSafe(body)).is_ok() {
                0
            } else {
                101
            });
        }
        Self(pid)
    }

    pub fn wait(self) -> ExitStatus {
        let mut status = 0;
        // SAFETY: the pointer is valid for a write.
        assert_eq!(unsafe { libc::waitpid(self.0, &raw mut status, 0) }, self.0);
        ExitStatus::from_raw(status)
    }
}

#[track_caller]
pub fn in_child(body: impl FnOnce()) {
    let status = Child::fork(body).wait();
    assert!(status.success(), "the child has ended with {status}");
}

/// As `kill -9` does.
pub fn die() {
    // SAFETY: it takes no pointers.
    unsafe { libc::raise(libc::SIGKILL) };
}
