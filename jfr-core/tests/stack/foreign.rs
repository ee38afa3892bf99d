//! Frames and stacks that Rust did not make: at worst a shorter stack, never a wrong frame.

use std::cell::RefCell;
use std::ffi::{CString, c_int, c_void};
use std::path::Path;
use std::process::Command;
use std::{env, fs, mem, ptr};

use crate::probe::{Sighting, init, probe};

thread_local!(static SEEN: RefCell<Vec<Sighting>> = const { RefCell::new(Vec::new()) });

extern "C" fn look() {
    let sighting = probe();
    SEEN.with_borrow_mut(|seen| seen.push(sighting));
}

/// Checks the sightings so far, of which there must be `count`.
fn assert_seen(count: usize, check: impl Fn(&Sighting)) {
    let seen = SEEN.take();
    assert_eq!(seen.len(), count);
    seen.iter().for_each(check);
}

#[test]
fn frames_in_libc_are_crossed() {
    extern "C" fn compare(_: *const c_void, _: *const c_void) -> c_int {
        look();
        0
    }
    let depth = init().depth;
    for _ in 0..2 {
        let mut pair = [1_u32, 2];
        // SAFETY: The length and size are the array's.
        unsafe { libc::qsort(pair.as_mut_ptr().cast(), 2, 4, Some(compare)) };
    }
    assert_seen(2, |sighting| sighting.assert_whole(depth));
}

fn look_from_a_handler(signal: c_int, flags: c_int) {
    extern "C" fn handler(_: c_int) {
        look();
    }
    // SAFETY: The handler runs only inside `raise`, on this thread, where it may allocate.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler as *const () as usize, flags);
        assert_eq!(libc::sigaction(signal, &action, ptr::null_mut()), 0);
        for _ in 0..2 {
            libc::raise(signal);
        }
    }
}

#[test]
fn a_signal_handler_sees_its_own_frames() {
    let is_tuned = !init().portable && cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    look_from_a_handler(libc::SIGUSR1, 0);
    assert_seen(2, |sighting| {
        sighting.assert_right();
        assert!(sighting.trace.addresses.len() >= 3);
        // Only the system's unwinder goes past the signal, so this shows which one ran.
        assert_eq!(sighting.trace.addresses.len() <= sighting.callers.len(), is_tuned);
    });
}

#[test]
fn an_alternate_signal_stack_gives_no_wrong_frame() {
    init();
    let mut memory = vec![0_u8; 1 << 18];
    let ours = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: 1 << 18 };
    // SAFETY: The earlier stack is put back before the memory is freed.
    unsafe {
        let mut earlier = mem::zeroed();
        assert_eq!(libc::sigaltstack(&ours, &mut earlier), 0);
        look_from_a_handler(libc::SIGUSR2, libc::SA_ONSTACK);
        assert_eq!(libc::sigaltstack(&earlier, ptr::null_mut()), 0);
    }
    assert_seen(2, Sighting::assert_right);
}

#[test]
#[cfg(target_env = "gnu")]
fn a_coroutine_gives_no_wrong_frame() {
    init();
    let mut memory = vec![0_u8; 1 << 18];
    for _ in 0..2 {
        // SAFETY: The contexts and the memory outlive the coroutine, which runs to its end.
        unsafe {
            let (mut caller, mut coroutine) = (mem::zeroed(), mem::zeroed());
            assert_eq!(libc::getcontext(&mut coroutine), 0);
            coroutine.uc_stack.ss_sp = memory.as_mut_ptr().cast();
            coroutine.uc_stack.ss_size = memory.len();
            coroutine.uc_link = &raw mut caller;
            libc::makecontext(&mut coroutine, look, 0);
            assert_eq!(libc::swapcontext(&raw mut caller, &coroutine), 0);
        }
    }
    assert_seen(2, Sighting::assert_right);
}

/// Compiles a library whose function `relay` calls its argument.
fn compile(name: &str, body: &str, flags: &[&str]) -> CString {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (source, library) = (folder.join(format!("{name}.c")), folder.join(format!("{name}.so")));
    fs::write(&source, format!("void relay(void (*back)(void)) {{ {body} }}")).unwrap();
    let mut cc = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    cc.args(["-shared", "-fPIC", "-O1", "-fomit-frame-pointer"]).args(flags);
    assert!(cc.arg(source).arg("-o").arg(&library).status().unwrap().success());
    CString::new(library.to_str().unwrap()).unwrap()
}

/// Loads the library, looks through it twice, and unloads it. Gives the address that `relay` had.
fn look_through(library: &CString) -> usize {
    // SAFETY: The library is ours, and `relay` has this type.
    unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
        assert!(!handle.is_null());
        let symbol = libc::dlsym(handle, c"relay".as_ptr());
        let relay = mem::transmute::<*mut c_void, extern "C" fn(extern "C" fn())>(symbol);
        for _ in 0..2 {
            relay(look);
        }
        assert_eq!(libc::dlclose(handle), 0);
        symbol.addr()
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn a_library_loaded_in_place_of_another_has_its_own_rules() {
    let depth = init().depth;
    for build_id in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        // The same instructions at the same places, but for the size of the frame.
        let libraries = [256, 512].map(|size| {
            let body = format!("volatile char local[{size}]; local[0] = 1; back(); local[0] = 2;");
            compile(&format!("frame_of_{size}"), &body, &[build_id])
        });
        // Another thread may map something into the gap, but not every time.
        let places: Vec<_> = libraries.iter().cycle().take(40).map(look_through).collect();
        assert!(places.windows(2).any(|pair| pair[0] == pair[1]) || cfg!(target_env = "musl"));
        assert_seen(80, |sighting| sighting.assert_whole(depth));
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn a_frame_of_varying_size_is_crossed() {
    let depth = init().depth;
    let body = "static int n; volatile char local[++n * 64]; local[0] = 1; back(); local[0] = 2;";
    look_through(&compile("varying", body, &[]));
    assert_seen(2, |sighting| sighting.assert_whole(depth));
}

#[test]
#[ignore = "needs a C compiler"]
fn a_large_frame_with_many_saved_registers_is_crossed() {
    let depth = init().depth;
    let body = "volatile double local[9000] = {0}; volatile long *whole = (long *)local;
        double a = local[0], b = local[1], c = local[2], d = local[3], e = local[4];
        long f = whole[0], g = whole[1], h = whole[2], i = whole[3], j = whole[4], k = whole[5];
        back(); local[0] = a + b + c + d + e + f + g + h + i + j + k;";
    let signed: &[_] =
        if cfg!(target_arch = "aarch64") { &["-mbranch-protection=standard"] } else { &[] };
    look_through(&compile("large", body, signed));
    assert_seen(2, |sighting| sighting.assert_whole(depth));
}

#[test]
#[ignore = "needs a C compiler"]
fn a_frame_without_unwind_tables_ends_the_stack() {
    let depth = init().depth;
    let flags = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"];
    look_through(&compile("no_tables", "back(); back();", &flags));
    assert_seen(4, |sighting| sighting.assert_whole(depth));
}
