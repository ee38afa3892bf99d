//! Recognises the standard library's functions between a panic and the panic hook.

use jfr_format::write::Frame;

/// The modules that a panic passes through. Each has its path, the end of its source file's path, and
/// the functions that count. An empty list stands for all of its functions.
const PANIC_MODULES: [(&str, &str, &[&str]); 8] = [
    ("alloc::boxed", "alloc/src/boxed.rs", &["call"]),
    ("core::option", "core/src/option.rs", UNWRAPPING),
    ("core::result", "core/src/result.rs", UNWRAPPING),
    ("core::panicking", "core/src/panicking.rs", &[]),
    ("std::panic", "std/src/panic.rs", &["panic_any"]),
    ("std::panicking", "std/src/panicking.rs", HANDLING),
    ("std::sys::backtrace", "std/src/sys/backtrace.rs", &["__rust_end_short_backtrace"]),
    ("__rustc", "std/src/panicking.rs", &["rust_begin_unwind"]),
];

const UNWRAPPING: &[&str] =
    &["unwrap", "expect", "unwrap_err", "expect_err", "unwrap_failed", "expect_failed"];
const HANDLING: &[&str] = &["panic_with_hook", "panic_handler", "begin_panic"];

/// Whether the function with this demangled name, running in `file`, lies between a panic and the hook.
pub(crate) fn contains(name: &str, file: Option<&str>) -> bool {
    let (owner, function) = Frame::split_path(name).unwrap_or(("", name));
    let function = function.split(['<', ':']).next().unwrap_or_default();
    PANIC_MODULES.iter().any(|&(module, its_file, functions)| {
        let rest = owner.trim_start_matches('<').strip_prefix(module);
        let is_inside = match rest {
            Some(rest) => rest.is_empty() || rest.starts_with("::"),
            None => owner.is_empty() && file.is_some_and(|file| file.ends_with(its_file)),
        };
        // A closure has the name of its function in its owner.
        let is_named =
            |it: &&str| *it == function || owner.split([':', '<']).any(|part| part == *it);
        is_inside && (functions.is_empty() || functions.iter().any(is_named))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_to_the_hook_is_known_by_path_or_by_file() {
        for name in [
            "<alloc::boxed::Box<F,A> as core::ops::function::Fn<Args>>::call",
            "std::panicking::panic_with_hook",
            "std::panicking::panic_handler::{{closure}}",
            "std::panicking::begin_panic::<&str>::{closure#0}",
            "std::sys::backtrace::__rust_end_short_backtrace::<std::panicking::panic_handler::{closure#0}, !>",
            "__rustc::rust_begin_unwind",
            "core::panicking::panic_fmt",
            "core::option::Option<T>::unwrap",
            "<core::result::Result<u8, ()>>::expect",
        ] {
            assert!(contains(name, None), "{name}");
        }
        assert!(contains("unwrap<u8>", Some("/rustc/1/library/core/src/option.rs")));
    }

    #[test]
    fn a_function_that_may_hold_the_users_inlined_code_is_not_on_it() {
        for name in [
            "std::panicking::catch_unwind::do_call",
            "std::sys::backtrace::__rust_begin_short_backtrace",
            "core::option::Option<T>::map",
            "app::unwrap",
        ] {
            assert!(!contains(name, None), "{name}");
        }
        assert!(!contains("unwrap", Some("/app/src/option.rs")));
    }
}
