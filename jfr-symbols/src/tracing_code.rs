//! Recognises the functions between a macro of `tracing` or `log` and the layer that records it.

use jfr_format::write::Frame;

const CRATES: [&str; 5] = ["log", "tracing", "tracing_core", "tracing_log", "tracing_subscriber"];

/// The modules whose functions count. The crates `log` and `tracing` are not listed whole, since a
/// user's example or test may have one of those names.
const PATHS: [&str; 8] = [
    "jfr::tracing",
    "log::__private_api",
    "tracing::__macro_support",
    "tracing::instrument",
    "tracing::span",
    "tracing_core",
    "tracing_log",
    "tracing_subscriber",
];

/// Whether the function with this demangled name, running in `file`, lies between a macro and the layer.
pub(super) fn contains(name: &str, file: Option<&str>) -> bool {
    let (owner, function) = Frame::split_path(name).unwrap_or(("", name));
    let (function, arguments) = function.split_once('<').unwrap_or((function, ""));
    let is_in = |module: &str, its_file: &str| match owner {
        "" => file.is_some_and(|file| file.ends_with(its_file)),
        _ => owner.trim_start_matches('<').starts_with(module),
    };
    match function.trim_end_matches(':') {
        "drop_in_place" | "drop_glue" if is_in("core::ptr", "core/src/ptr/mod.rs") => {
            arguments.split('<').any(is_tracing_path)
        }
        // A subscriber that is set for one thread is called from inside its thread-local.
        "try_with" if is_in("std::thread::local", "std/src/thread/local.rs") => true,
        _ if owner.is_empty() => file.is_some_and(is_tracing_file),
        _ => is_tracing_item(owner.trim_start_matches('<')),
    }
}

fn is_tracing_path(path: &str) -> bool {
    PATHS.iter().any(|module| {
        path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
    })
}

/// Whether `owner` is a type of the tracing crates, or a wrapper such as `Box` or `Option` for which they
/// implement one of their traits. A user's layer is neither.
fn is_tracing_item(owner: &str) -> bool {
    let is_wrapper = owner.starts_with("alloc::") || owner.starts_with("core::");
    is_tracing_path(owner)
        || is_wrapper && owner.rsplit_once(" as ").is_some_and(|(_, name)| is_tracing_path(name))
}

/// Cargo unpacks a package into a folder such as `tracing-core-0.1.36`.
fn is_tracing_file(file: &str) -> bool {
    let folder = file.rsplit_once("/src/").and_then(|(package, _)| package.rsplit('/').next());
    folder.and_then(|folder| folder.rsplit_once('-')).is_some_and(|(package, version)| {
        version.starts_with(|c: char| c.is_ascii_digit())
            && CRATES.contains(&package.replace('-', "_").as_str())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_to_the_layer_is_known_by_path_or_by_file() {
        for name in [
            "<jfr::tracing::Layer as tracing_subscriber::layer::Layer<S>>::on_event",
            "tracing_core::event::Event::dispatch::{{closure}}",
            "<tracing::span::Span as core::ops::drop::Drop>::drop",
            "<alloc::sync::Arc<S> as tracing_core::subscriber::Subscriber>::event",
            "core::ptr::drop_in_place<tracing::span::EnteredSpan>",
            "std::thread::local::LocalKey<T>::try_with",
        ] {
            assert!(contains(name, None), "{name}");
        }
        assert!(contains("dispatch", Some("/r/src/index/tracing-core-0.1.36/src/event.rs")));
    }

    #[test]
    fn a_users_layer_is_the_users() {
        assert!(!contains("<app::Audit as tracing_subscriber::layer::Layer<S>>::on_event", None));
        assert!(!contains("app::tracing::init", None) && !contains("tracing::main", None));
        assert!(!contains("init", Some("/home/me/tracing-demo/src/main.rs")));
    }
}
