//! The file of the buffers, on Linux.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use memmap2::{MmapOptions, MmapRaw};

use crate::{Uninherited, os};

#[derive(Debug)]
pub(super) struct SharedFile {
    file: Uninherited<File>,
    /// Holds the lock. A mapping would keep that of `file` alive in a child of `fork`.
    _locked: Uninherited<File>,
    path: PathBuf,
}

impl SharedFile {
    /// Creates it, locked and all holes. Where the file system allows, it has no name yet.
    pub(super) fn create(path: &Path, size: usize) -> io::Result<Self> {
        // Going past the limit would raise a signal. Notes come on top of the size.
        if os::largest_file() < size as u64 + (64 << 20) {
            return Err(ErrorKind::FileTooLarge.into());
        }
        path.ancestors().try_for_each(os::refuse_planted_link)?;
        let mut options = File::options();
        options.read(true).write(true).mode(0o600);
        let with_second = |file: Uninherited<File>, name: &Path| {
            // A umask can take away even the owner's rights.
            _ = file.set_permissions(fs::Permissions::from_mode(0o600));
            Uninherited::open(|| File::open(name)).map(|second| (file, second))
        };
        let mut unnamed = options.clone();
        unnamed.custom_flags(libc::O_TMPFILE);
        let (file, locked) = Uninherited::open(|| unnamed.open(path.parent().unwrap_or(path)))
            .and_then(|file| {
                let name = own_name(&file);
                with_second(file, name.as_ref())
            })
            .or_else(|_| {
                with_second(Uninherited::open(|| options.create_new(true).open(path))?, path)
            })?;
        let this = Self { file, _locked: locked, path: path.to_owned() };
        this._locked.lock()?;
        this.file.set_len(size as u64)?;
        Ok(this)
    }

    pub(super) fn map(&self, size: usize) -> io::Result<MmapRaw> {
        MmapOptions::new().len(size).map_raw(&*self.file)
    }

    /// Makes sure that the file system has room for these bytes.
    pub(super) fn reserve(&self, range: Range<usize>) -> io::Result<()> {
        loop {
            // SAFETY: it takes no pointers.
            if unsafe {
                libc::fallocate(self.file.as_raw_fd(), 0, range.start as _, range.len() as _)
            } == 0
            {
                return Ok(());
            }
            let error = io::Error::last_os_error();
            if error.kind() != ErrorKind::Interrupted {
                return Err(error);
            }
        }
    }

    /// Puts private zeros in the place of a part of a mapping, and says whether that has worked.
    ///
    /// # Safety
    ///
    /// The range must be whole pages of a mapping of ours, whose contents nothing relies on.
    pub(super) unsafe fn make_private(start: *mut u8, len: usize) -> bool {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the caller vouches for the range.
        unsafe {
            libc::mmap(start.cast(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0)
                != libc::MAP_FAILED
        }
    }

    pub(super) fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        os::write_at(&self.file, offset, bytes)
    }

    /// Lets it outlive the process. That fails if it had its name, and somebody has removed that.
    pub(super) fn give_name(&self) -> io::Result<()> {
        if self.file.metadata()?.nlink() > 0 {
            return Ok(());
        }
        let (from, to) =
            (CString::new(own_name(&self.file))?, CString::new(self.path.as_os_str().as_bytes())?);
        // SAFETY: both are C strings that outlive the call.
        let status = unsafe {
            libc::linkat(
                libc::AT_FDCWD,
                from.as_ptr(),
                libc::AT_FDCWD,
                to.as_ptr(),
                libc::AT_SYMLINK_FOLLOW,
            )
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    pub(super) fn remove(&self) {
        _ = fs::remove_file(&self.path);
    }
}

/// It is dropped only if it could not be used.
impl Drop for SharedFile {
    fn drop(&mut self) {
        self.remove();
    }
}

fn own_name(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}
