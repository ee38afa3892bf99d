//! Systems other than Linux, where the standard library serves and stack bounds are not known.
//! `linux/` documents each function.

use std::ops::Range;

use super::ThreadState;

pub(crate) fn learn_from_this_thread() {}

pub(super) fn has_std_handle() -> bool {
    true
}

pub(super) fn system_name(_: &mut [u8; 16]) -> &str {
    ""
}

pub(super) fn has_signal_safe_stack_bounds() -> bool {
    false
}

pub(super) fn stack_bounds(_sp: usize) -> Option<Range<usize>> {
    None
}

pub(super) fn stack_may_reach(_sp: usize, _known: &Range<usize>) -> bool {
    false
}

pub(super) fn watch_exit() -> bool {
    struct Watcher;

    impl Drop for Watcher {
        fn drop(&mut self) {
            super::with(ThreadState::exit);
        }
    }

    thread_local!(static WATCHER: Watcher = const { Watcher });
    WATCHER.try_with(|_| ()).is_ok()
}
