//! Files that have no name yet, and so vanish if the process dies. Only Linux has them.

#![allow(unsafe_code)]

#[cfg(not(target_os = "linux"))]
pub(crate) use self::absent::*;
#[cfg(target_os = "linux")]
pub(crate) use self::linux::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::CString;
    use std::fs::{self, File, Permissions};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
    use std::path::{Path, PathBuf};

    /// Creates an unnamed file in `folder`, for its owner alone. Fails if the file system has no such
    /// files, or if `/proc` is missing, through which the file later gets its name.
    pub(crate) fn create(folder: &Path) -> io::Result<File> {
        let mut options = File::options();
        options.read(true).write(true).mode(0o600).custom_flags(libc::O_TMPFILE);
        let file = options.open(folder)?;
        // A umask can take away even the owner's rights.
        _ = file.set_permissions(Permissions::from_mode(0o600));
        fs::metadata(path_of(&file))?;
        Ok(file)
    }

    /// A path that leads to an open file, on threads with this one's table of descriptors.
    pub(crate) fn path_of(file: &File) -> PathBuf {
        format!("/proc/thread-self/fd/{}", file.as_raw_fd()).into()
    }

    /// Gives an unnamed file its name. Fails if anything has that name already.
    pub(crate) fn give_name(file: &File, name: &Path) -> io::Result<()> {
        let from = CString::new(path_of(file).as_os_str().as_bytes())?;
        let to = CString::new(name.as_os_str().as_bytes())?;
        let here = libc::AT_FDCWD;
        // SAFETY: both are C strings that outlive the call.
        let status = unsafe {
            libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod absent {
    use std::fs::File;
    use std::io::{self, ErrorKind};
    use std::path::Path;

    pub(crate) fn create(_: &Path) -> io::Result<File> {
        Err(ErrorKind::Unsupported.into())
    }

    pub(crate) fn give_name(_: &File, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}
