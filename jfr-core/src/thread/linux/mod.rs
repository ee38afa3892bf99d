//! Linux.

mod exit;
mod identity;
mod stack_bounds;

pub(super) use self::exit::watch_exit;
pub(crate) use self::identity::{has_std_handle, system_name};
#[allow(unused_imports, reason = "only the tuned unwinder asks for them")]
pub(crate) use self::stack_bounds::{stack_bounds, stack_may_reach};

/// Finds out, by the ways that allocate, where the C library and the standard library keep what they
/// know of any thread. The caller must have been started by `std::thread`.
///
/// Until this has been called, or if it finds nothing, each thread asks in the ways that allocate.
pub(crate) fn learn_from_this_thread() {
    identity::find_std_key();
    stack_bounds::learn_layout();
}
