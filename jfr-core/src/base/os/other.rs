//! Windows, and any other system with a C runtime. See the other files here for what each function is for.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

#[cfg(windows)]
pub(crate) fn thread_id() -> u64 {
    // SAFETY: this is the documented signature, and the call has no precondition.
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentThreadId() -> u32;
    }
    GetCurrentThreadId().into()
}

#[cfg(not(windows))]
pub(crate) fn thread_id() -> u64 {
    jfr_format::write::ThreadKey::from(std::thread::current().id()).number()
}

pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: this is the signature in the C standard, and the handler is a safe function.
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(handler);
}

pub(crate) fn at_fork(_: extern "C" fn(), _: extern "C" fn(), _: extern "C" fn()) {}

/// An open file.
pub trait Descriptor {}

impl Descriptor for File {}

/// A program here does not close handles that it has not opened, so nothing is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DescriptorId;

impl DescriptorId {
    pub(crate) fn of(_: &impl Descriptor) -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn is_current(self) -> bool {
        true
    }

    pub(crate) fn has_file_of(self, _: Self) -> bool {
        false
    }
}

pub(crate) fn close_inherited(_: DescriptorId) {}

pub(crate) fn open_again(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

pub(crate) fn has_name(_: &File) -> io::Result<bool> {
    Ok(true)
}

pub(crate) fn read_at(mut file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    file.seek(SeekFrom::Start(offset))?;
    file.read(buffer)
}

pub(crate) fn descriptor_limit() -> u64 {
    0
}

pub(crate) fn is_root() -> bool {
    false
}

pub(crate) fn user_id() -> u32 {
    0
}

pub(crate) fn utc_offset_at(_: i64) -> Option<i32> {
    None
}

pub(crate) type FileId = bool;

pub(crate) fn file_id(found: &fs::Metadata) -> FileId {
    found.is_dir()
}

pub(crate) fn refuse_planted_link(_: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn largest_file() -> u64 {
    u64::MAX
}

pub(crate) fn without_size_signal<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
}

pub(crate) fn write_at(mut file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}
