//! Finds the program's file, also where `/proc` is not mounted.

use std::env;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, PathBuf};

use crate::base::SetOnce;

/// The path of the program's file. It is empty if it is unknown.
pub(super) fn path() -> PathBuf {
    // It is found only once, since the program may change its working folder.
    static STARTED_AS: SetOnce<PathBuf> = SetOnce::new();
    let from_proc = crate::memory::program();
    if from_proc.is_absolute() {
        return from_proc;
    }
    STARTED_AS.get_or_init(|| started_as().unwrap_or_default()).clone()
}

/// The path by which the program was started, made absolute.
fn started_as() -> Option<PathBuf> {
    let given = path_given_to_exec()?;
    // If the program has left the folder in which it was started, `PWD` still names that folder.
    let from_first_folder = env::var_os("PWD").map(|folder| PathBuf::from(folder).join(&given));
    let candidates = [Some(given.clone()), from_first_folder];
    let found = candidates.into_iter().flatten().find(|path| path.is_file());
    path::absolute(found.unwrap_or(given)).ok()
}

/// The path that was passed to `execve` to start this process. It may be relative.
#[expect(unsafe_code)]
fn path_given_to_exec() -> Option<PathBuf> {
    // SAFETY: The call has no preconditions.
    let path = unsafe { libc::getauxval(libc::AT_EXECFN) } as *const libc::c_char;
    if path.is_null() {
        return None;
    }
    // SAFETY: The kernel has put this C string on the first stack, where it stays.
    let path = unsafe { CStr::from_ptr(path) };
    Some(OsStr::from_bytes(path.to_bytes()).into())
}
