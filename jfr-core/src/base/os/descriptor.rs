//! Descriptors by their numbers, on Unix.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// An open file or socket.
pub trait Descriptor: AsRawFd {}

impl<T: AsRawFd> Descriptor for T {}

/// A descriptor's number, and the device and inode that the number has led to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DescriptorId {
    number: RawFd,
    file: (libc::dev_t, libc::ino_t),
}

impl DescriptorId {
    pub(crate) fn of(descriptor: &impl Descriptor) -> io::Result<Self> {
        Self::of_number(descriptor.as_raw_fd())
    }

    fn of_number(number: RawFd) -> io::Result<Self> {
        let mut found = MaybeUninit::uninit();
        // SAFETY: any number may be asked about, and the pointer is valid for a write.
        if unsafe { libc::fstat(number, found.as_mut_ptr()) } != 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the call has filled it in.
        let found = unsafe { found.assume_init() };
        Ok(Self { number, file: (found.st_dev, found.st_ino) })
    }

    /// Whether the number still leads to the same device and inode.
    pub(crate) fn is_current(self) -> bool {
        Self::of_number(self.number).is_ok_and(|now| now == self)
    }

    pub(crate) fn has_file_of(self, other: Self) -> bool {
        self.file == other.file
    }
}

/// Closes a descriptor in a child of `fork`, if its number still leads to the same file.
pub(crate) fn close_inherited(id: DescriptorId) {
    if id.is_current() {
        // SAFETY: its owner is an `OwnDescriptor` of the parent, which a child never uses or closes.
        unsafe { libc::close(id.number) };
    }
}

/// Opens a file of ours once more. It follows no link, and waits for no pipe.
pub(crate) fn open_again(path: &Path) -> io::Result<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    File::options().read(true).write(true).custom_flags(flags).open(path)
}

pub(crate) fn has_name(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() > 0)
}

pub(crate) fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// How many descriptors a table can hold.
pub(crate) fn descriptor_limit() -> u64 {
    // SAFETY: the call takes no pointer.
    u64::try_from(unsafe { libc::sysconf(libc::_SC_OPEN_MAX) }).unwrap_or(0)
}
