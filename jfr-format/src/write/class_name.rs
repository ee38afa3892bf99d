//! The package and the loader of a class, which follow from its name.

/// The package by which Mission Control groups a class: `app::store:` for `app::store::Table`.
///
/// Mission Control cuts the package and one more character off the class's name. So the package
/// ends in the first half of a `::`, and the class keeps its Rust spelling.
pub(crate) fn package_of(class: &str) -> Option<&str> {
    let start = class.find(is_in_path)?;
    let end = class[start..].find(|c| !is_in_path(c)).map_or(class.len(), |len| start + len);
    let separator = class[..end].rfind("::")?;
    Some(&class[..=separator])
}

/// The name of a class's loader. The standard library has none, so that the JDK's views step over
/// its frames when they look for the application's.
pub(crate) fn loader_of(class: &str) -> Option<&'static str> {
    let mut paths = class.split(|c| !is_in_path(c));
    let first_crate = paths.find_map(|path| path.split_once("::")).map_or(class, |(name, _)| name);
    (!matches!(first_crate, "std" | "core" | "alloc")).then_some("app")
}

fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == ':'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_the_module_of_the_path_that_a_class_begins_with() {
        for (class, package) in [
            ("app::store::Table", Some("app::store:")),
            ("größe::Table<std::fs::File>", Some("größe:")),
            ("app::main::{{closure}}", Some("app::main:")),
            ("<app::Table as core::fmt::Display>", Some("<app:")),
            ("<T as core::fmt::Display>", None),
            ("app", None),
            ("libc.so.6", None),
        ] {
            assert_eq!(package_of(class), package, "{class}");
        }
    }

    #[test]
    fn only_the_standard_library_has_no_loader() {
        for class in ["std", "core::ptr", "<alloc::vec::Vec<app::Row>>", "<u8 as alloc::Fill>"] {
            assert_eq!(loader_of(class), None, "{class}");
        }
        for class in ["app", "stdx::io", "app::core", "<app::Table as core::fmt::Display>"] {
            assert_eq!(loader_of(class), Some("app"), "{class}");
        }
    }
}
