//! Linux's control groups, in both versions: where this process's are, and what they say.

mod controllers;
mod mounts;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::path::PathBuf;

use jfr_core::SetOnce;

pub(super) use self::controllers::{Cpu, MemoryController, Usage};
use self::mounts::Mounts;
use super::procfs;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Version {
    V1,
    V2,
}

impl Version {
    /// The version's name, as the JDK spells it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::V1 => "cgroupv1",
            Self::V2 => "cgroupv2",
        }
    }
}

/// One control group.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ControlGroup {
    version: Version,
    folder: PathBuf,
    /// How many of its ancestors are visible to this process.
    depth: usize,
}

/// The group that this process is in now, for a controller as version 1 names it.
pub(super) fn of(controller: &str) -> Option<ControlGroup> {
    static MOUNTS: SetOnce<Mounts> = SetOnce::new();
    let membership = procfs::read("/proc/self/cgroup")?;
    // A host can have thousands of mounts, so they are read once.
    if MOUNTS.get().is_none() {
        let mounts = Mounts::parse(&procfs::read("/proc/self/mountinfo")?);
        MOUNTS.get_or_init(|| mounts);
    }
    MOUNTS.get()?.find(&membership, controller)
}

impl ControlGroup {
    pub(super) fn version(&self) -> Version {
        self.version
    }

    /// Of this group and those above it, the nearest with the least limit. Without any, this one.
    fn with_least(self, limit: impl Fn(&Self) -> Option<u64>) -> Self {
        let levels = self.folder.ancestors().zip((0..=self.depth).rev());
        let groups = levels.map(|(folder, depth)| Self { folder: folder.into(), depth, ..self });
        let limited = groups.filter_map(|group| Some((limit(&group)?, group)));
        limited.min_by_key(|&(limit, _)| limit).map_or(self, |(_, group)| group)
    }

    fn read(&self, file: &str) -> Option<String> {
        procfs::read(self.folder.join(file))
    }

    /// The file's word at `index`, unless it stands for no limit: `max`, -1, or nearly 2^63.
    fn word(&self, file: &str, index: usize) -> Option<u64> {
        let number = self.read(file)?.split_ascii_whitespace().nth(index)?.parse().ok()?;
        (number < 1 << 62).then_some(number)
    }

    fn number(&self, file: &str) -> Option<u64> {
        self.word(file, 0)
    }
}
