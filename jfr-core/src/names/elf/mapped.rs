//! Keeps a mapped file together with the tables that borrow from it.

#![allow(unsafe_code)]

use std::fs::File;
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
        parse: impl for<'file> FnOnce(&'file [u8], &'file mut [Vec<u8>]) -> Option<Tables<'file>>,
    ) -> Option<Self> {
        // Opening anything else, such as a pipe, could wait for ever.
        let file = File::open(path.is_file().then_some(path)?).ok()?;
        // SAFETY: The file must not be changed in place. Linux refuses that for a running program,
        // and a loaded library is mapped already, under the same condition.
        let file = unsafe { Mmap::map(&file) }.ok()?;
        let mut inflated = super::debug_info::room_to_inflate();
        let tables = parse(&file, &mut inflated)?;
        // SAFETY: The tables borrow from a mapping and from the heap, which stay where they are
        // when their owners move, and which outlive them. `with` hides the made-up lifetime.
        let tables = unsafe { std::mem::transmute::<Tables<'_>, Tables<'static>>(tables) };
        Some(Self { tables, _inflated: inflated, _file: file })
    }

    pub(super) fn with<T>(&self, read: impl for<'file> FnOnce(&Tables<'file>) -> T) -> T {
        read(&self.tables)
    }
}
