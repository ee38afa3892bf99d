//! Keeps a mapped file together with the tables that borrow from it.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::Mmap;

use super::Tables;
use super::debug_info::Inflated;

pub(super) struct Mapped {
    // Not really static: it borrows from the next two fields, and so comes first, to be dropped first.
    tables: Tables<'static>,
    _inflated: Inflated,
    _file: Mmap,
}

impl Mapped {
    pub(super) fn open(
        path: &Path,
        parse: impl for<'file> FnOnce(&'file [u8], &'file mut [Vec<u8>]) -> io::Result<Tables<'file>>,
    ) -> io::Result<Self> {
        // Opening anything else, such as a pipe, could wait for ever.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let file = File::open(path)?;
        // SAFETY: The file must not be changed in place. Linux refuses that for a running program,
        // and a loaded library is mapped already, under the same condition. The recorder opens
        // no others, and `rjfr` risks only itself.
        let file = unsafe { Mmap::map(&file) }?;
        let mut inflated = super::debug_info::room_to_inflate();
        let tables = parse(&file, &mut inflated)?;
        // SAFETY: The tables borrow from a mapping and from the heap, which stay where they are
        // when their owners move, and which outlive them. `with` hides the made-up lifetime.
        let tables = unsafe { std::mem::transmute::<Tables<'_>, Tables<'static>>(tables) };
        Ok(Self { tables, _inflated: inflated, _file: file })
    }

    pub(super) fn with<T>(&self, read: impl for<'file> FnOnce(&Tables<'file>) -> T) -> T {
        read(&self.tables)
    }
}
