//! Systems other than Linux, where the standard library's ways are used. See `linux/` for what each
//! function is for.

pub(crate) fn learn_from_this_thread() {}

pub(crate) fn has_std_handle() -> bool {
    true
}

pub(crate) fn system_name(_: &mut [u8; 16]) -> &str {
    ""
}

pub(super) fn watch_exit() -> bool {
    struct Watcher;

    impl Drop for Watcher {
        fn drop(&mut self) {
            super::on_exit();
        }
    }

    thread_local!(static WATCHER: Watcher = const { Watcher });
    WATCHER.try_with(|_| ()).is_ok()
}
