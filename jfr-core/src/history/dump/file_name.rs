//! The names of dumps: `%p` and `%t` in them, and the one that they get by default.

use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;
use std::{env, process};

use jfr_annotations::DateTime;

use crate::base::config::Config;
use crate::base::{clock, os};
use crate::memory;

/// The file that is meant now by a name, by a folder, or by nothing.
pub(crate) fn resolve(given: Option<&Path>, id: Option<u64>) -> PathBuf {
    let folder = match given.map(expand) {
        None => Config::current().unwrap_or_default().folder_for_dumps(),
        Some(path) if path.is_dir() => path,
        Some(path) => return path,
    };
    unused(&folder.join(default_name(id)), "_")
}

/// `path` if no file has that name. Otherwise the first free name with `mark` and a number before
/// the extension.
pub(crate) fn unused(path: &Path, mark: &str) -> PathBuf {
    let is_free = |path: &PathBuf| path.symlink_metadata().is_err();
    let all = std::iter::once(path.to_owned()).chain((2..).map(|n| numbered(path, mark, n)));
    all.take(100_000).find(is_free).unwrap_or_else(|| path.to_owned())
}

pub(crate) fn numbered(path: &Path, mark: &str, number: u64) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("{mark}{number}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

/// An absolute path in which no `%` is special but those of `given`.
pub(crate) fn anchored(given: &Path) -> PathBuf {
    let folder = env::current_dir().unwrap_or_default();
    let escaped = folder.to_str().map_or_else(|| folder.clone(), |it| it.replace('%', "%%").into());
    path::absolute(escaped.join(given)).unwrap_or_else(|_| given.to_owned())
}

/// `path`, with the number of a later copy of the runtime before its extension.
pub fn name_for_copy(path: &Path, copy: u32) -> PathBuf {
    numbered(path, "-copy-", copy.into())
}

/// `<program>-pid-<pid>[-copy-<copy>][-id-<id>]-<time>.jfr`
pub(super) fn default_name(id: Option<u64>) -> String {
    let program = memory::program();
    let program = program.file_stem().map_or("rust".into(), OsStr::to_string_lossy);
    let id = id.map(|id| format!("-id-{id}")).unwrap_or_default();
    let copy = match os::copies::number_in_file_names() {
        1 => String::new(),
        number => format!("-copy-{number}"),
    };
    format!("{program}-pid-{}{copy}{id}-{}.jfr", process::id(), local_time())
}

fn expand(path: &Path) -> PathBuf {
    let Some(text) = path.to_str() else { return path.to_owned() };
    let pid = process::id().to_string();
    let time = local_time();
    let parts = text.split("%%").map(|part| part.replace("%p", &pid).replace("%t", &time));
    parts.collect::<Vec<_>>().join("%").into()
}

fn local_time() -> String {
    let seconds = clock::epoch_nanos(SystemTime::now()) / 1_000_000_000;
    DateTime::from_seconds(seconds + i64::from(os::utc_offset())).in_file_name()
}
