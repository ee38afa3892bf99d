//! Tells the recorder's functions from the program's, by their crate or their source file.

use jfr_format::write::Frame;

/// Part of the symbols of `jfr-core`'s functions, in both manglings.
#[cfg(feature = "elf")]
pub(crate) const CORE_SYMBOL: &[u8] = b"8jfr_core";

/// The recorder's packages whose code can be in a program's stack.
const PACKAGES: [&str; 4] = ["jfr", "jfr-annotations", "jfr-core", "jfr-format"];

/// The crates whose traits we implement. The orphan rule keeps a program from implementing these
/// traits for our types, while it may do so with its own.
const DEPENDENCIES: [&str; 12] = [
    "alloc",
    "core",
    "http_body",
    "hyper",
    "serde",
    "serde_core",
    "std",
    "tokio",
    "tower_layer",
    "tower_service",
    "tracing_core",
    "tracing_subscriber",
];

/// Knows the recorder's functions by their paths or, where they have none, by their source files.
#[derive(Debug, Default)]
pub struct RecorderCode {
    source_folders: Vec<String>,
}

/// A function whose source file is known, so that it can be looked up in the debug info. Its unique
/// result keeps the linker from merging it with another function.
#[inline(never)]
fn landmark() -> &'static str {
    file!()
}

impl RecorderCode {
    /// Finds the folders in which the recorder's sources were when this program was compiled.
    ///
    /// `file_at` gives the source file that the debug info has for an address of this process.
    /// `file!()` is only the fallback, since in a workspace it is relative and debug info is not.
    pub fn locate(file_at: impl FnOnce(usize) -> Option<String>) -> Self {
        let found = file_at(landmark as *const () as usize).and_then(|file| Self::around(&file));
        found.or_else(|| Self::around(landmark())).unwrap_or_default()
    }

    /// Finds our source folders from the path of any source file of `jfr-core` or `jfr-symbols`.
    pub(crate) fn around(file: &str) -> Option<Self> {
        let file = file.replace('\\', "/");
        let (package, _) = file.rsplit_once("/src/")?;
        let (parent, folder) = package.split_at(package.rfind('/').map_or(0, |slash| slash + 1));
        let version = folder.strip_prefix("jfr-core").or(folder.strip_prefix("jfr-symbols"))?;
        // Unpacked packages lie side by side. In the repository, `jfr` holds the others.
        let mut source_folders =
            Vec::from(PACKAGES.map(|package| format!("{parent}{package}{version}/src/")));
        if version.is_empty() {
            source_folders.push(format!("{parent}src/"));
        }
        Some(Self { source_folders })
    }

    /// Whether the function with this demangled name, running in `file`, is the recorder's.
    pub(crate) fn contains(&self, name: &str, file: Option<&str>) -> bool {
        match (Frame::split_path(name), file) {
            (Some((owner, function)), _) => is_generated(function) || is_our_item(owner),
            (None, _) if is_generated(name) => true,
            (None, Some(file)) => self.source_folders.iter().any(|ours| file.starts_with(ours)),
            (None, None) => false,
        }
    }
}

/// Whether this is the standard library on its way to the `Drop` of one of our types.
pub(crate) fn is_dropping_ours(name: &str, file: Option<&str>) -> bool {
    let (module, function) = match (Frame::split_path(name), file) {
        (Some(parts), _) => parts,
        (None, Some(file)) if file.ends_with("core/src/ptr/mod.rs") => ("core::ptr", name),
        (None, Some(file)) if file.ends_with("core/src/mem/mod.rs") => ("core::mem", name),
        (None, _) => return false,
    };
    let (name, arguments) = function.split_once('<').unwrap_or((function, ""));
    match (module, name.trim_end_matches(':')) {
        ("core::mem", "drop") => true,
        ("core::ptr", "drop_in_place" | "drop_glue") => {
            arguments.split(['<', '(', '[', ',', ' ']).any(is_our_path)
        }
        _ => false,
    }
}

/// Whether this is the function that the derive macro puts between the user's code and ours. Only its
/// name tells it, since its path and file are the user's.
fn is_generated(function: &str) -> bool {
    function.split(['<', ':']).next() == Some("__write")
}

fn crate_of(path: &str) -> &str {
    path.split_once("::").map_or(path, |(first, _)| first)
}

fn is_our_path(path: &str) -> bool {
    PACKAGES.iter().any(|package| package.replace('-', "_") == crate_of(path))
}

/// Whether `owner`, which is a path, `<Type>` or `<Type as Trait>`, holds our functions.
fn is_our_item(owner: &str) -> bool {
    let Some(qualified) = owner.strip_prefix('<') else { return is_our_path(owner) };
    match trait_of(qualified) {
        Some(name) if DEPENDENCIES.contains(&crate_of(name)) => is_our_path(qualified),
        Some(name) => is_our_path(name),
        None => is_our_path(qualified),
    }
}

/// What follows the `as` in `Type as Trait>…`.
fn trait_of(qualified: &str) -> Option<&str> {
    let mut depth = 0_usize;
    for (at, character) in qualified.char_indices() {
        match character {
            '<' => depth += 1,
            '>' if !qualified[..at].ends_with('-') => depth = depth.checked_sub(1)?,
            ' ' if depth == 0 && qualified[at..].starts_with(" as ") => {
                return Some(&qualified[at + 4..]);
            }
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(core: &str) -> RecorderCode {
        let package = core.replace("jfr-core", "jfr-symbols");
        RecorderCode::locate(|_| Some(format!("{package}/src/recorder_code.rs")))
    }

    #[test]
    fn any_file_of_the_core_shows_where_our_sources_are() {
        let ours = RecorderCode::around("/r/src/jfr-core-0.1.0/src/stack/mod.rs").unwrap();
        assert!(ours.contains("commit", Some("/r/src/jfr-0.1.0/src/event.rs")));
        assert!(RecorderCode::around("/rustc/1/library/core/src/ptr/mod.rs").is_none());
        assert!(RecorderCode::around(landmark()).is_some());
    }

    #[test]
    fn our_functions_are_known_by_path() {
        for name in [
            "jfr::event::Event::commit",
            "app::_::<impl jfr::event::Event for app::Call>::__write",
            "jfr::timed::Timed<E>::commit::{{closure}}",
            "jfr_core::stack::CallSite::here",
            "<jfr::timed::Timed<E> as core::ops::drop::Drop>::drop",
            "<jfr::timed::Timed<app::Call>>::commit",
            "<jfr::timed::Timed<<app::A as app::B>::C>>::commit",
            "<app::Call<fn() -> u8> as jfr::event::Event>::commit",
            "<jfr::http::Flows<S> as tower_service::Service<R>>::call",
        ] {
            assert!(at("/w/jfr-core").contains(name, None), "{name}");
        }
    }

    #[test]
    fn the_way_to_our_drops_is_known_by_path() {
        for name in [
            "core::ptr::drop_in_place<jfr::timed::Timed<app::Call>>",
            "core::ptr::drop_in_place::<core::option::Option<jfr::timed::Timed<app::Call>>>",
            "core::mem::drop",
            "core::mem::drop::<jfr::timed::Timed<app::Call>>",
        ] {
            assert!(is_dropping_ours(name, None), "{name}");
        }
    }

    #[test]
    fn functions_that_only_look_like_ours_are_the_users() {
        for name in [
            "jfr_demo::main",
            "app::jfr::commit",
            "app::run::<jfr::timed::Timed<app::Call>>",
            "<jfr::timed::Timed<E> as app::Finish>::finish",
            "<app::Guard<jfr::Recording> as core::ops::drop::Drop>::drop",
            "core::ptr::drop_in_place<app::jfr::Guard>",
            "core::mem::swap",
            "commit",
        ] {
            assert!(!at("/w/jfr-core").contains(name, None), "{name}");
            assert!(!is_dropping_ours(name, None), "{name}");
        }
    }

    #[test]
    fn a_bare_name_is_known_by_its_file() {
        for (core, file, ours) in [
            ("/w/jfr-core", "/w/jfr-core/src/stack/mod.rs", true),
            ("/w/jfr-core", "/w/src/event.rs", true),
            ("/w/jfr-core", "/w/tests/fixtures/app/src/main.rs", false),
            ("/w/jfr-core", "/w/examples/demo.rs", false),
            ("/w/jfr-core", "/w/bench/src/main.rs", false),
            ("/vendor/jfr-core", "/vendor/jfr/src/event.rs", true),
            ("/r/jfr-core-0.1.0", "/r/jfr-0.1.0/src/event.rs", true),
            ("/r/jfr-core-0.1.0", "/r/jfr-demo-0.1.0/src/event.rs", false),
            ("/r/jfr-core-0.1.0", "/home/me/jfr/src/main.rs", false),
        ] {
            assert_eq!(at(core).contains("commit<app::Call>", Some(file)), ours, "{file}");
        }
        let glue = Some("/rustc/1/library/core/src/ptr/mod.rs");
        assert!(is_dropping_ours("drop_in_place<jfr::timed::Timed<app::Call>>", glue));
        assert!(!is_dropping_ours("drop_in_place<app::Guard>", glue));
    }
}
