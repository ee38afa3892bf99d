//! Names addresses of the test program itself.

use jfr_format::write::FrameKind;

use super::*;

/// The address to which this function returns.
#[inline(never)]
fn return_address() -> usize {
    let mut addresses = Vec::new();
    backtrace::trace(|frame| {
        addresses.push((frame.symbol_address() as usize, frame.ip() as usize));
        true
    });
    let this = return_address as *const () as usize;
    addresses.iter().skip_while(|(function, _)| *function != this).nth(1).unwrap().1
}

#[inline(always)]
fn inlined() -> (usize, u32) {
    std::hint::black_box((return_address(), line!()))
}

/// An address in `inlined` within this function, and its line in each.
#[inline(never)]
fn outer() -> (usize, [Option<u32>; 2]) {
    let ((address, inner_line), line) = (inlined(), line!());
    (address, [Some(inner_line), Some(line)])
}

fn assert_is_outer(frame: &Frame) {
    assert_eq!((&*frame.class, &*frame.method), ("jfr_core::stack::names::tests", "outer"));
    assert_eq!(frame.kind, FrameKind::Rust);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs debug info")]
fn debug_info_gives_lines_and_inlined_frames() {
    let (address, lines) = outer();
    let named = Namer::new(FrameNames::Lines).name(address);
    let [inner, outer] = &named.frames[..] else { panic!("{named:?}") };
    assert_eq!((&*inner.frame.method, inner.frame.kind), ("inlined", FrameKind::Inlined));
    assert_is_outer(&outer.frame);
    assert_eq!([inner.frame.line, outer.frame.line], lines);
    assert_eq!([inner.shown, outer.shown], [Shown::Never; 2]);
    assert!(!named.may_change);
}

#[test]
fn the_symbol_table_gives_the_outer_function_alone() {
    let named = Namer::new(FrameNames::Symbols).name(outer().0);
    let [only] = &named.frames[..] else { panic!("{named:?}") };
    assert_is_outer(&only.frame);
    assert_eq!(only.frame.line, None);
}

#[test]
fn with_naming_off_a_frame_is_the_program_and_an_offset() {
    let address = outer().0;
    let frame = unnamed(address);
    assert_eq!(std::env::current_exe().unwrap().file_name().unwrap(), &*frame.class);
    assert!(frame.method.starts_with("0x"));
    let named = Namer::new(FrameNames::Off).name(address);
    assert_eq!(named.frames, [NamedFrame { frame, shown: Shown::Always }]);
}

#[test]
fn an_address_outside_all_code_stays_a_number() {
    for (address, shown) in [(0, 0), (0x11, 0x10), (usize::MAX, usize::MAX - 1)] {
        let named = Namer::new(FrameNames::Lines).name(address);
        assert_eq!(named.frames[0].frame, Frame::of_address("unknown", shown as u64));
        assert!(named.may_change);
    }
}

#[test]
fn names_are_the_same_after_a_release() {
    let address = outer().0;
    let mut namer = Namer::new(FrameNames::Lines);
    let before = namer.name(address);
    namer.release();
    assert_eq!(namer.name(address), before);
}

#[test]
fn the_portable_path_finds_the_same_functions_and_lines() {
    let address = outer().0;
    let code = portable::CodeAddress::of(address);
    let mut symbolizer = portable::Symbolizer::default();
    for detail in [FrameNames::Lines, FrameNames::Symbols] {
        let brief = |it: &NamedFrame| (it.frame.method.clone(), it.frame.line, it.shown);
        let expected: Vec<_> = Namer::new(detail).name(address).frames.iter().map(brief).collect();
        assert_eq!(Vec::from_iter(symbolizer.frames(&code, detail).iter().map(brief)), expected);
    }
    symbolizer.release();
    assert_eq!(code.unnamed().class, unnamed(address).class);
    assert!(!code.may_change());
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod on_linux {
    use std::process::Command;
    use std::{env, fs};

    use jfr_symbols::{Descriptors, ElfNames, MemoryLimits};

    use super::*;

    const SMALL: MemoryLimits = MemoryLimits { debug_info: 1000, caches: 1 << 20 };

    /// Runs the test of this name again, alone in a process, and says whether this is that process.
    fn is_alone_in_a_process(test: &str) -> bool {
        const MARK: &str = "JFR_TEST_ALONE";
        if env::var_os(MARK).is_some() {
            return true;
        }
        let mut command = Command::new(env::current_exe().unwrap());
        let output = command.args([test, "--include-ignored"]).env(MARK, "1").output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.contains(" 1 passed"), "{text}{output:?}");
        false
    }

    fn status_bytes(name: &str) -> u64 {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let value = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        value.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
    }

    #[test]
    #[cfg_attr(not(debug_assertions), ignore = "needs debug info")]
    fn naming_all_over_the_program_takes_little_memory() {
        if !is_alone_in_a_process("naming_all_over_the_program_takes_little_memory") {
            return;
        }
        let code = linux::ModuleInfo::containing(outer as *const () as usize).unwrap().addresses;
        let before = status_bytes("VmRSS:");
        let mut namer = Namer::new(FrameNames::Lines);
        let addresses = code.clone().step_by(code.len() / 1000);
        let with_line = addresses.filter(|&at| namer.name(at).frames[0].frame.line.is_some());
        assert!(with_line.count() > 300);
        let added = status_bytes("VmHWM:") - before;
        assert!(added < 10_000_000, "{added} bytes");
    }

    #[test]
    #[cfg_attr(not(debug_assertions), ignore = "needs debug info")]
    #[allow(unsafe_code)]
    fn details_are_given_up_as_address_space_runs_short() {
        if !is_alone_in_a_process("details_are_given_up_as_address_space_runs_short") {
            return;
        }
        let (address, lines) = outer();
        let mut namer = Namer::new(FrameNames::Lines);
        let mut outermost_with_room = |megabytes: u64| {
            let bytes = (status_bytes("VmSize:") + (megabytes << 20)) as libc::rlim_t;
            let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
            // SAFETY: The pointer is to a live value of the right type.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &raw const limit) }, 0);
            namer.name(address).frames.pop().unwrap().frame
        };
        assert_eq!(outermost_with_room(24).line, lines[1]);
        let from_symbol = outermost_with_room(8);
        assert_is_outer(&from_symbol);
        assert_eq!(from_symbol.line, None);
        assert_eq!(outermost_with_room(1), unnamed(address));
    }

    #[test]
    fn the_c_library_is_named_from_its_symbols_alone() {
        let named = Namer::new(FrameNames::Lines).name(libc::getpid as *const () as usize + 1);
        let expected = Frame::of_function("getpid", "libc.so.6", None, FrameKind::Native);
        assert_eq!(named.frames, [NamedFrame { frame: expected, shown: Shown::Always }]);
        assert!(!named.may_change);
    }

    #[test]
    fn an_address_past_the_last_function_does_not_get_its_name() {
        static DATA: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(1);
        let address = DATA.as_ptr() as usize + 1;
        assert_eq!(Namer::new(FrameNames::Lines).name(address).frames[0].frame, unnamed(address));
    }

    #[test]
    fn too_much_debug_info_leaves_the_symbol_table() {
        let address = outer().0 - 1;
        let module = linux::ModuleInfo::containing(address).unwrap();
        let names =
            ElfNames::open("/proc/self/exe".as_ref(), &module.identity, SMALL, Descriptors::Shared);
        let functions = names.unwrap().functions(module.offset_of(address));
        let [only] = &functions[..] else { panic!("{functions:?}") };
        assert!(only.name.contains("outer") && only.line.is_none());
    }

    #[test]
    fn another_run_is_named_only_where_it_had_the_same_build() {
        let mut other = OtherRun::new(FrameNames::Symbols);
        let own = modules().remove(0);
        let offset = outer().0 as u64 - 1 - own.bias;
        let mut theirs = jfr_format::module::Module { bias: 0x1000, ..own };
        assert_is_outer(&other.frames(&theirs, offset)[0].0);
        assert_eq!(other.frames(&theirs, 0), []);
        theirs.build_id.push_str("00");
        assert_eq!(other.frames(&theirs, offset), []);
    }

    #[test]
    fn a_file_of_another_build_is_not_read() {
        let mut identity = linux::ModuleInfo::containing(outer().0).unwrap().identity;
        identity.build_id = Some(vec![1, 2, 3]);
        let names =
            ElfNames::open("/proc/self/exe".as_ref(), &identity, SMALL, Descriptors::Shared);
        assert!(names.is_none());
    }
}
