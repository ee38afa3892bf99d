//! Stands in for the file of the buffers on platforms that have none. See `file.rs`.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use memmap2::MmapRaw;

#[derive(Debug)]
pub(super) enum SharedFile {}

impl SharedFile {
    pub(super) fn create(_: &Path, _: usize) -> io::Result<Self> {
        Err(io::Error::new(ErrorKind::Unsupported, "only 64-bit Linux has shared buffers"))
    }

    pub(super) fn map(&self, _: usize) -> io::Result<MmapRaw> {
        match *self {}
    }

    pub(super) fn reserve(_: &MmapRaw, _: Range<usize>) -> io::Result<()> {
        Ok(())
    }

    pub(super) unsafe fn make_private(_: *mut u8, _: usize) -> bool {
        false
    }

    pub(super) fn write_at(&self, _: u64, _: &[u8]) -> io::Result<()> {
        match *self {}
    }

    pub(super) fn give_name(&self) -> io::Result<()> {
        match *self {}
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        match *self {}
    }
}
