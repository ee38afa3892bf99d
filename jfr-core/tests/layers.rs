//! Each folder of the crate is a layer, and uses only the layers before it.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 8] =
    ["base", "memory", "thread", "stack", "commit", "journal", "history", "control"];

/// The one item at the crate's root, where the macro that fills it looks for it.
const LINKERS_LIST: &str = "LISTED_TYPES";

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_in(&path));
        } else {
            files.push(path);
        }
    }
    files
}

/// Whether a line of a file that is `depth` modules below the root names something outside
/// `allowed`. A re-export of the root counts as that, since it hides the layer.
fn points_the_wrong_way(line: &str, depth: usize, allowed: &[&str]) -> bool {
    let code = line.split("//").next().unwrap();
    let leaves_its_layer = !code.starts_with(' ') && code.contains(&"super::".repeat(depth));
    let mut targets = code
        .split("crate::")
        .skip(1)
        .map(|path| path.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap());
    leaves_its_layer || targets.any(|it| !allowed.contains(&it) && it != LINKERS_LIST)
}

#[test]
fn no_layer_uses_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in files_in(&source) {
        let path = file.strip_prefix(&source).unwrap();
        if path == Path::new("lib.rs") {
            continue;
        }
        let layer = LAYERS.iter().position(|layer| path.starts_with(layer));
        let layer = layer.unwrap_or_else(|| panic!("{path:?} is in no layer"));
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        for (number, line) in (1..).zip(fs::read_to_string(&file).unwrap().lines()) {
            if points_the_wrong_way(line, depth, &LAYERS[..=layer]) {
                faults.push(format!("{}:{number}: {}", path.display(), line.trim()));
            }
        }
    }
    assert!(faults.is_empty(), "these use a later layer:\n{}", faults.join("\n"));
}

#[test]
fn every_way_to_a_later_layer_is_noticed() {
    let is_noticed = |line| points_the_wrong_way(line, 2, &["base"]);
    assert!(is_noticed("use crate::control::hooks;"));
    assert!(is_noticed("    crate::control::recorder::wake();"));
    assert!(is_noticed("use crate::{base, control};"));
    assert!(is_noticed("use crate::Recording;"));
    assert!(is_noticed("use super::super::control;"));
    assert!(!is_noticed("use crate::base::Lock; // not crate::control"));
    assert!(!is_noticed("use super::Lock;"));
}
