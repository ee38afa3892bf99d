//! One program's `.crash.jfr` recordings in the repository's base, which other programs may share.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jfr_annotations::DateTime;
use jfr_format::leftovers::{CRASH_ENDING, Identity};

use crate::base::os;

pub(super) const PART_ENDING: &str = ".crash.part";

/// The recordings are named `PROGRAM-TIME_PID-TAGRUN.crash.jfr`, with 8 hexadecimal digits each for
/// a hash of the program's path and for the run.
pub(super) struct CrashFolder {
    pub(super) base: PathBuf,
    program: PathBuf,
    name: String,
    tag: String,
}

impl CrashFolder {
    pub(super) fn new(base: PathBuf, program: PathBuf) -> Self {
        // FNV-1a, since the next build of the program must get the same hash.
        let hash = |hash: u32, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        let tag = program.as_os_str().as_encoded_bytes().iter().fold(0x811c_9dc5, hash);
        let plain = |it: char| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' };
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let name = name.chars().take(64).map(plain).collect();
        Self { base, program, name, tag: format!("{tag:08x}") }
    }

    pub(super) fn is_program_of(&self, identity: &Identity) -> bool {
        is_noted_as(&self.program, &identity.program)
    }

    pub(super) fn is_base_of(&self, identity: &Identity) -> bool {
        is_noted_as(&self.base, &identity.base)
    }

    /// Where a run's recording goes. A run can have had several repositories, one after the other.
    pub(super) fn path_for(&self, identity: &Identity, repository: Option<&Path>) -> PathBuf {
        let middle = repository.and_then(|path| Some(path.file_name()?.to_str()?.to_owned()));
        let middle = middle.unwrap_or_else(|| {
            let second = identity.started / 1_000_000_000;
            let offset = os::utc_offset_at(second).unwrap_or(0);
            let time = DateTime::from_seconds(second + i64::from(offset));
            format!("{}_{}", time.in_file_name(), identity.pid)
        });
        let Self { name, tag, .. } = self;
        let run = identity.run as u32;
        self.base.join(format!("{name}-{middle}-{tag}{run:08x}{CRASH_ENDING}"))
    }

    /// The recordings with their sizes and times, and the paths of unfinished recordings.
    pub(super) fn contents(&self) -> (Vec<(PathBuf, u64, SystemTime)>, Vec<PathBuf>) {
        let mut recordings = Vec::new();
        let mut parts = Vec::new();
        for entry in fs::read_dir(&self.base).into_iter().flatten().map_while(Result::ok) {
            let name = entry.file_name();
            let Some(ending) = name.to_str().and_then(|name| self.ending_of(name)) else {
                continue;
            };
            // This follows no link.
            let Some(file) = entry.metadata().ok().filter(|it| it.is_file() && is_ours(it)) else {
                continue;
            };
            match (ending, file.modified()) {
                (CRASH_ENDING, Ok(time)) => recordings.push((entry.path(), file.len(), time)),
                (PART_ENDING, _) => parts.push(entry.path()),
                _ => {}
            }
        }
        (recordings, parts)
    }

    fn ending_of<'a>(&self, name: &'a str) -> Option<&'a str> {
        let (middle, rest) = name.strip_prefix(&self.name)?.strip_prefix('-')?.split_once('-')?;
        let (run, ending) = rest.strip_prefix(&self.tag)?.split_at_checked(8)?;
        let is_time = middle.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
        (is_time && run.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(ending)
    }
}

pub(super) fn is_ours(file: &Metadata) -> bool {
    file.uid() == os::user_id()
}

/// Whether a path from a note means `path`. A note stores a path as text, which may be lossy.
fn is_noted_as(path: &Path, noted: &Path) -> bool {
    Path::new(&*path.to_string_lossy()) == noted
}
