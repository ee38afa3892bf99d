//! The limit on the process's address space (`ulimit -v`), which only Linux enforces.

#![allow(unsafe_code)]

/// The limit in bytes, if there is one.
#[cfg(target_os = "linux")]
pub(crate) fn limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is valid for a write.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as _)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn limit() -> Option<u64> {
    None
}

/// How many more bytes the process may map, if there is a limit. This does not allocate.
pub(crate) fn free() -> Option<u64> {
    Some(limit()?.saturating_sub(used().unwrap_or(0)))
}

#[cfg(target_os = "linux")]
fn used() -> Option<u64> {
    use std::io::Read;

    let mut text = [0; 32];
    let read = || std::fs::File::open("/proc/self/statm")?.read(&mut text);
    let len = crate::base::descriptors::run_without_new_thread(read).ok()?;
    let pages: u64 = str::from_utf8(&text[..len]).ok()?.split(' ').next()?.parse().ok()?;
    // SAFETY: the call takes no pointers.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    Some(pages * u64::try_from(page_size).ok()?)
}

#[cfg(not(target_os = "linux"))]
fn used() -> Option<u64> {
    None
}

/// Has the threads of the process share `count` arenas of glibc's `malloc`, unless the environment
/// sets that number. glibc has no such setting for a single thread.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn limit_malloc_arenas(count: u64) {
    let tunables = std::env::var("GLIBC_TUNABLES").unwrap_or_default();
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() && !tunables.contains("arena_max") {
        // SAFETY: the call takes no pointers, and makes its change under the allocator's lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, count as libc::c_int) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn limit_malloc_arenas(_: u64) {}
