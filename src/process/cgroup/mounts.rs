//! From a group's name in `/proc/self/cgroup` to its folder.

use std::path::{Component, Path, PathBuf};

use super::{ControlGroup, Version};

/// The mounted hierarchies of control groups.
pub(super) struct Mounts(Vec<Mount>);

struct Mount {
    version: Version,
    /// The mount options. In version 1 they include the controllers.
    options: String,
    /// The group that appears at `point`.
    root: PathBuf,
    point: PathBuf,
}

impl Mounts {
    pub(super) fn parse(mountinfo: &str) -> Self {
        Self(mountinfo.lines().filter_map(Mount::parse).collect())
    }

    pub(super) fn find(&self, membership: &str, controller: &str) -> Option<ControlGroup> {
        let has_it = |list: &str| list.split(',').any(|each| each == controller);
        let groups =
            || membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        // Where both versions are mounted, a controller serves the second only if not the first.
        let (version, name) = match groups().find(|(controllers, _)| has_it(controllers)) {
            Some((_, name)) => (Version::V1, name),
            None => (Version::V2, groups().find(|(controllers, _)| controllers.is_empty())?.1),
        };
        let fits = |mount: &&Mount| {
            mount.version == version && (version == Version::V2 || has_it(&mount.options))
        };
        // A later mount hides an earlier one at the same place.
        self.0.iter().rev().filter(fits).find_map(|mount| {
            let below = Path::new(name).strip_prefix(&mount.root).ok()?;
            let is_visible = below.components().all(|part| part != Component::ParentDir);
            let depth = below.components().count();
            is_visible.then(|| ControlGroup { version, folder: mount.point.join(below), depth })
        })
    }
}

impl Mount {
    fn parse(line: &str) -> Option<Self> {
        let (place, system) = line.split_once(" - ")?;
        let mut place = place.split(' ');
        let mut system = system.split(' ');
        let version = match system.next()? {
            "cgroup" => Version::V1,
            "cgroup2" => Version::V2,
            _ => return None,
        };
        let root = unescape(place.nth(3)?);
        let point = unescape(place.next()?);
        Some(Self { version, options: system.nth(1)?.to_owned(), root, point })
    }
}

fn unescape(path: &str) -> PathBuf {
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    escapes.iter().fold(path.to_owned(), |path, (code, text)| path.replace(code, text)).into()
}
