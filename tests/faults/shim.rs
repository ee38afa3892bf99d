//! Takes the place of some functions of libc in this program, to fail writes and shift the wall clock.

use std::ffi::{c_char, c_int, c_long, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

static COUNT: AtomicU64 = AtomicU64::new(0);
static FAILING: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
static FAILURES: AtomicU64 = AtomicU64::new(0);
static STALLS: AtomicBool = AtomicBool::new(false);
static HAS_STALLED: AtomicBool = AtomicBool::new(false);
static STEPS_TO_LIVE: AtomicI64 = AtomicI64::new(-1);
static WALL_SHIFT: AtomicI64 = AtomicI64::new(0);

/// Of the operations from now on that need room on a disk, these find none.
pub(crate) fn fail(operations: Range<u64>) {
    COUNT.store(0, SeqCst);
    FAILING[0].store(operations.start, SeqCst);
    FAILING[1].store(operations.end, SeqCst);
}

pub(crate) fn fill_disk() {
    fail(0..u64::MAX);
}

pub(crate) fn free_disk() {
    fail(0..0);
}

/// How many operations have been made to fail.
pub(crate) fn failures() -> u64 {
    FAILURES.load(SeqCst)
}

/// From now on, a dump's write to its file never returns.
pub(crate) fn stall_writes() {
    STALLS.store(true, SeqCst);
}

pub(crate) fn has_stalled() -> bool {
    HAS_STALLED.load(SeqCst)
}

fn is_done_stalling() -> bool {
    while STALLS.load(SeqCst) {
        HAS_STALLED.store(true, SeqCst);
        std::thread::park();
    }
    true
}

/// Kills the process at a `pwrite`. Each has two steps, before it and after it, which count from 0.
pub(crate) fn die_at_step_of_writing(step: i64) {
    STEPS_TO_LIVE.store(step, SeqCst);
}

fn take_step() {
    if STEPS_TO_LIVE.fetch_sub(1, SeqCst) == 0 {
        jfr_testing::child::die();
    }
}

pub(crate) fn step_wall_clock(seconds: i64) {
    WALL_SHIFT.fetch_add(seconds, SeqCst);
}

fn is_to_fail() -> bool {
    (FAILING[0].load(SeqCst)..FAILING[1].load(SeqCst)).contains(&COUNT.fetch_add(1, SeqCst))
}

fn no_room() -> c_long {
    FAILURES.fetch_add(1, SeqCst);
    // SAFETY: the pointer is to this thread's own `errno`.
    unsafe { *libc::__errno_location() = libc::ENOSPC };
    -1
}

fn is_file(descriptor: c_int) -> bool {
    // SAFETY: zeros are a valid `stat`, and the pointer is valid for a write.
    unsafe {
        let mut found: libc::stat = std::mem::zeroed();
        libc::fstat(descriptor, &raw mut found) == 0
            && found.st_mode & libc::S_IFMT == libc::S_IFREG
    }
}

macro_rules! replace {
    ($($name:ident($($argument:ident: $type:ty),*) if $needs_room:expr => $call:ident($($passed:expr),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> c_long {
            if $needs_room && is_to_fail() {
                return no_room();
            }
            // SAFETY: it is the call that libc makes, with the caller's arguments.
            unsafe { libc::syscall(libc::$call, $($passed),*) }
        }
    )*};
}

type Name = *const c_char;
type Data = *const c_void;
const HERE: c_int = libc::AT_FDCWD;

replace! {
    open64(path: Name, flags: c_int, mode: u32)
        if flags & libc::O_CREAT != 0 || flags & libc::O_TMPFILE == libc::O_TMPFILE
        => SYS_openat(HERE, path, flags, mode);
    mkdir(path: Name, mode: u32) if true => SYS_mkdirat(HERE, path, mode);
    rename(from: Name, to: Name) if true => SYS_renameat2(HERE, from, HERE, to, 0);
    linkat(from_in: c_int, from: Name, to_in: c_int, to: Name, flags: c_int)
        if true => SYS_linkat(from_in, from, to_in, to, flags);
    ftruncate64(file: c_int, size: i64) if true => SYS_ftruncate(file, size);
    madvise(start: Data, size: usize, advice: c_int)
        if advice == libc::MADV_POPULATE_WRITE => SYS_madvise(start, size, advice);
    write(file: c_int, data: Data, size: usize)
        if file > 2 && is_file(file) && is_done_stalling() => SYS_write(file, data, size);
    copy_file_range(from: c_int, from_at: Data, to: c_int, to_at: Data, size: usize, flags: u32)
        if true => SYS_copy_file_range(from, from_at, to, to_at, size, flags);
}

/// As on a real disk, the write that fails has written a part.
#[unsafe(no_mangle)]
unsafe extern "C" fn pwrite64(file: c_int, data: Data, size: usize, at: i64) -> c_long {
    take_step();
    let fails = is_to_fail();
    let size = if fails { size / 2 } else { size };
    // SAFETY: it is the call that libc makes, with no more bytes than the caller has.
    let written = unsafe { libc::syscall(libc::SYS_pwrite64, file, data, size, at) };
    take_step();
    if fails { no_room() } else { written }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> c_int {
    // SAFETY: the caller's pointer is valid for a write, and the call has filled it in.
    unsafe {
        let status = libc::syscall(libc::SYS_clock_gettime, clock, time);
        if status == 0 && clock == libc::CLOCK_REALTIME {
            (*time).tv_sec += WALL_SHIFT.load(SeqCst);
        }
        status as c_int
    }
}
