//! Not even a first commit calls the C library's allocator or takes the loader's lock, so a signal
//! handler may make one. This program replaces those functions, to count the calls.

#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::{fmt, mem, process, ptr, thread};

use jfr::read::Event as Recorded;
use jfr_testing::{isolated, record, wait_until};

use crate::{Event, call_plain, commit_plain, commit_shown};

thread_local!(static CALLS: Cell<u64> = const { Cell::new(0) });

macro_rules! counted {
    ($($name:ident => $real:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            unsafe extern "C" {
                fn $real($($argument: $type),*) -> $result;
            }
            CALLS.set(CALLS.get() + 1);
            // SAFETY: the caller's promise is passed on.
            unsafe { $real($($argument),*) }
        }
    )*};
}

counted! {
    malloc => __libc_malloc(size: usize) -> *mut c_void;
    calloc => __libc_calloc(count: usize, size: usize) -> *mut c_void;
    realloc => __libc_realloc(old: *mut c_void, size: usize) -> *mut c_void;
    free => __libc_free(old: *mut c_void) -> ();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dl_iterate_phdr(callback: *mut c_void, data: *mut c_void) -> c_int {
    type Real = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    CALLS.set(CALLS.get() + 1);
    // SAFETY: the C library has this function, with this type. The caller's promise is passed on.
    unsafe {
        let real = libc::dlsym(libc::RTLD_NEXT, c"dl_iterate_phdr".as_ptr());
        mem::transmute::<*mut c_void, Real>(real)(callback, data)
    }
}

/// The calls that `action` makes, with those of Rust's allocator.
fn calls_in(action: impl FnOnce()) -> u64 {
    let before = CALLS.get() + crate::CALLS.get();
    action();
    CALLS.get() + crate::CALLS.get() - before
}

#[derive(Event)]
#[name("test.Long")]
struct Long<T: fmt::Display> {
    #[jfr(display)]
    text: T,
}

#[jfr::instrument(name = "test.FormattingCall", fields(%size))]
fn call_formatting(size: usize) {}

const EVENTS_OF_EACH_KIND: usize = 5;

#[inline(never)]
fn commit_each_kind() {
    commit_plain(1);
    commit_shown(1);
    Long { text: fmt::from_fn(|out| write!(out, "{:60000}", "")) }.commit();
    call_plain(1);
    call_formatting(1);
    // Keeps this frame on the stack.
    black_box(());
}

/// Checks that the events are all there, with this thread's name, and with stacks that reach
/// beyond `commit_each_kind`.
fn check_each_kind(events: &[Recorded], thread: &str) {
    let own: Vec<_> = events.iter().filter(|event| event.name().starts_with("test.")).collect();
    assert_eq!(own.len(), EVENTS_OF_EACH_KIND);
    for event in own {
        assert_eq!(event.thread().unwrap().name().unwrap(), thread);
        assert!(event.stack_trace().unwrap().frames().count() >= 2, "{}", event.name());
    }
}

/// Runs `work` on a thread that the standard library knows nothing of.
fn on_c_thread(work: fn() -> u64) -> u64 {
    extern "C" fn run(work: *mut c_void) -> *mut c_void {
        // SAFETY: the name is a short C string, and the argument is the function from below.
        let work = unsafe {
            libc::pthread_setname_np(libc::pthread_self(), c"from C".as_ptr());
            mem::transmute::<*mut c_void, fn() -> u64>(work)
        };
        ptr::without_provenance_mut(work() as usize)
    }
    let (mut thread, mut result) = (0, ptr::null_mut());
    // SAFETY: the pointers are valid, and the thread is joined once.
    unsafe {
        assert_eq!(libc::pthread_create(&raw mut thread, ptr::null(), run, work as *mut _), 0);
        libc::pthread_join(thread, &raw mut result);
    }
    result.addr() as u64
}

#[test]
fn calls_from_inside_the_c_library_are_counted() {
    // SAFETY: the argument is a C string, and its copy is freed once.
    let calls = calls_in(|| unsafe { libc::free(black_box(libc::strdup(c"x".as_ptr())).cast()) });
    assert_eq!(calls, 2);
    assert!(on_c_thread(|| calls_in(|| drop(thread::current()))) > 0);
}

#[test]
fn no_types_first_use_before_any_recording_makes_a_call() {
    isolated("", || assert_eq!(on_c_thread(|| calls_in(commit_each_kind)), 0));
}

#[test]
fn the_first_commits_of_a_rust_thread_make_no_call() {
    const NAME: &str = "a name that is too long for the kernel";
    isolated("framenames=off", || {
        let events = record("", || {
            let thread = thread::Builder::new().name(NAME.to_owned());
            assert_eq!(thread.spawn(|| calls_in(commit_each_kind)).unwrap().join().unwrap(), 0);
        });
        check_each_kind(&events, NAME);
    });
}

#[test]
fn the_first_commits_of_a_c_thread_make_no_call_however_many_keys_the_program_has() {
    isolated("framenames=off", || {
        for _ in 0..40 {
            // SAFETY: the pointer is valid for a write.
            assert_eq!(unsafe { libc::pthread_key_create(&mut 0, None) }, 0);
        }
        let events = record("", || assert_eq!(on_c_thread(|| calls_in(commit_each_kind)), 0));
        check_each_kind(&events, "from C");
    });
}

#[test]
fn the_first_commits_of_the_main_thread_make_no_call_in_a_signal_handler() {
    static CALLS_IN_HANDLER: AtomicU64 = AtomicU64::new(u64::MAX);
    extern "C" fn handler(_: c_int) {
        CALLS_IN_HANDLER.store(calls_in(commit_each_kind), SeqCst);
    }
    isolated("framenames=off", || {
        let events = record("", || {
            // SAFETY: the handler only commits, which is under test.
            unsafe {
                libc::signal(libc::SIGUSR1, handler as *const () as usize);
                libc::syscall(libc::SYS_tgkill, process::id(), process::id(), libc::SIGUSR1);
            }
            wait_until(|| CALLS_IN_HANDLER.load(SeqCst) != u64::MAX);
        });
        assert_eq!(CALLS_IN_HANDLER.load(SeqCst), 0);
        check_each_kind(&events, "main");
    });
}

#[test]
fn no_field_type_makes_a_call_in_a_threads_first_commit() {
    isolated("framenames=off", || {
        record("", || {
            for index in 0..jfr_specimens::all().len() {
                let first_commit = move || {
                    let specimen = &jfr_specimens::all()[index];
                    assert_eq!(calls_in(&specimen.commit), 0, "{}", specimen.event_type.name());
                };
                thread::spawn(first_commit).join().unwrap();
            }
        });
    });
}

/// The arena has room for 256 threads' blocks, so these fit only if every block comes back.
#[test]
fn c_threads_give_their_blocks_back_and_are_told_apart() {
    const THREADS: usize = 600;
    isolated("memorysize=1m,framenames=off", || {
        let events = record("overflow=block", || {
            for _ in 0..THREADS {
                assert_eq!(on_c_thread(|| calls_in(|| commit_shown(1))), 0);
            }
            let is_from_c = |thread: jfr_core::LiveThread| thread.identity.name() == "from C";
            wait_until(|| !jfr_core::live_threads().any(is_from_c));
        });
        let own = events.iter().filter(|event| event.name() == "test.Shown");
        let id = |event: &Recorded| event.get::<i64>("eventThread.javaThreadId").unwrap();
        assert_eq!(own.map(id).collect::<std::collections::HashSet<_>>().len(), THREADS);
    });
}
