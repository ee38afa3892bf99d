//! Finds the functions at an address of an ELF file, whether or not any process has loaded it.
//!
//! The recorder does this inside the user's program, so memory is bounded: the file is read in blocks, and
//! what has been read or parsed is kept in caches of fixed size. Only the indexes of functions and
//! of compilation units grow with the file. An allocation that grows with it is allowed to fail.

mod bytes;
mod dwarf;
mod headers;
mod open_file;
mod section;
mod symbols;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod zlib;
mod zstd;

use std::fmt;
use std::path::Path;

use self::dwarf::DebugInfo;
pub(crate) use self::headers::ElfFile;
pub use self::headers::build_id_in_notes;
pub use self::open_file::Descriptors;
use self::symbols::Symbols;
use crate::SourceFunction;

/// What tells one build of a binary from another, and can be read from a file and from memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildIdentity {
    /// The id that the linker has given the build, if it has given one.
    pub build_id: Option<Vec<u8>>,
    /// The bytes of the program headers, which describe the segments.
    pub program_headers: Vec<u8>,
}

/// How much debug info is read from one file, and how much memory that may take.
#[derive(Clone, Copy, Debug)]
pub struct MemoryLimits {
    /// Past this many bytes of debug info, names come from the symbol table alone.
    pub debug_info: u64,
    /// About how many bytes all caches may take together. Smaller ones give the same names, slower.
    pub caches: usize,
}

impl MemoryLimits {
    /// The cache of each section that is not compressed. It can be small, since a miss is one read.
    fn for_plain_section(self) -> usize {
        self.caches / 64
    }

    /// The cache that all compressed sections share.
    fn for_compressed_sections(self) -> usize {
        self.caches / 8 * 5
    }

    /// The cache of parsed compilation units.
    fn for_units(self) -> usize {
        self.caches / 8 * 3
    }
}

/// The names in a program or a shared library.
///
/// It holds the file open, and cannot leave its thread, whose descriptors may be private.
pub struct ElfNames {
    symbols: Symbols,
    debug_info: Option<DebugInfo>,
}

impl ElfNames {
    /// Opens the file, unless it is unreadable or another build than the expected one.
    pub fn open(
        path: &Path,
        expected: &BuildIdentity,
        limits: MemoryLimits,
        descriptors: Descriptors,
    ) -> Option<Self> {
        let file = ElfFile::open(path, descriptors).ok()?;
        (file.identity() == *expected).then(|| Self::of(&file, limits))
    }

    pub(crate) fn of(file: &ElfFile, limits: MemoryLimits) -> Self {
        let symbols = Symbols::of(file, limits.for_plain_section()).unwrap_or_default();
        Self { symbols, debug_info: DebugInfo::of(file, limits) }
    }

    pub(crate) fn has_debug_info(&self) -> bool {
        self.debug_info.is_some()
    }

    /// Frees the memory that the debug info takes. Names then come from the symbol table alone.
    pub fn drop_debug_info(&mut self) {
        self.debug_info = None;
    }

    pub(crate) fn addresses_of(&self, part_of_symbol: &[u8]) -> impl Iterator<Item = u64> {
        self.symbols.find(part_of_symbol)
    }

    /// The functions at an address of the file, the innermost first. Empty if it has no name.
    ///
    /// Many addresses are named fastest in ascending order.
    pub fn functions(&self, address: u64) -> Vec<SourceFunction> {
        let debug_info = self.debug_info.as_ref();
        let mut functions =
            debug_info.and_then(|info| info.functions(address).ok()).unwrap_or_default();
        crate::name_async_bodies(&mut functions);
        // Only the symbol table is sure to have the function's whole path.
        let mut outer = functions.pop().unwrap_or_default();
        if let Some(symbol) = self.symbols.at(address) {
            outer.name = symbol;
        }
        if outer.name.is_empty() {
            return Vec::new();
        }
        functions.push(outer);
        functions
    }
}

impl fmt::Debug for ElfNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ElfNames").finish_non_exhaustive()
    }
}

/// A buffer of zeros, unless there is no memory for it.
fn zeroed(length: usize) -> Option<Vec<u8>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(length).ok()?;
    buffer.resize(length, 0);
    Some(buffer)
}
