//! Finds the functions at an address of an ELF file, whether or not any process has loaded it.

mod debug_info;
mod mapped;
mod symbols;

use std::path::Path;
use std::{fmt, io};

use object::Object;
use object::read::elf::NativeElfFile;

use self::debug_info::DebugInfo;
use self::mapped::Mapped;
use self::symbols::Symbols;
use crate::Function;

/// What tells one build of a binary from another, and can be read from a file and from memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The linker's, if it wrote one.
    pub build_id: Option<Vec<u8>>,
    /// Their bytes.
    pub program_headers: Vec<u8>,
}

/// The names in a program or a shared library.
pub struct ElfNames(Mapped);

/// What is parsed from a file, and borrows from it.
struct Tables<'file> {
    symbols: Symbols<'file>,
    debug_info: Option<DebugInfo<'file>>,
}

impl ElfNames {
    /// Opens the file, unless it is unreadable or another build than the expected one.
    ///
    /// Past `debug_limit` bytes of debug info, names come from the symbol table alone.
    pub fn open(path: &Path, expected: &Identity, debug_limit: u64) -> Option<Self> {
        let is_same = |file: &NativeElfFile<'_>| {
            file.build_id().ok().flatten() == expected.build_id.as_deref()
                && object::bytes_of_slice(file.elf_program_headers()) == expected.program_headers
        };
        Self::open_if(path, debug_limit, is_same).ok()
    }

    pub(crate) fn open_if(
        path: &Path,
        debug_limit: u64,
        is_wanted: impl FnOnce(&NativeElfFile<'_>) -> bool,
    ) -> io::Result<Self> {
        let mapped = Mapped::open(path, |bytes, inflated| {
            let file = NativeElfFile::parse(bytes).map_err(|cause| {
                io::Error::other(format!("it is no sound {}-bit ELF file: {cause}", usize::BITS))
            })?;
            if !is_wanted(&file) {
                return Err(io::Error::other("it is another build"));
            }
            let debug_info = DebugInfo::of(&file, debug_limit, inflated);
            Ok(Tables { symbols: Symbols::of(&file), debug_info })
        });
        mapped.map(Self)
    }

    pub(crate) fn has_debug_info(&self) -> bool {
        self.0.with(|tables| tables.debug_info.is_some())
    }

    pub(crate) fn address_of(&self, part_of_symbol: &[u8]) -> Option<u64> {
        self.0.with(|tables| tables.symbols.find(part_of_symbol))
    }

    /// The functions at an address of the file, the innermost first. Empty if it has no name.
    pub fn functions(&self, address: u64) -> Vec<Function> {
        self.0.with(|Tables { symbols, debug_info }| {
            let mut functions =
                debug_info.as_ref().and_then(|info| info.functions(address)).unwrap_or_default();
            // Only the symbol table is sure to have the function's whole path.
            let mut outer = functions.pop().unwrap_or_default();
            if let Some(symbol) = symbols.at(address) {
                outer.name = String::from_utf8_lossy(symbol).into_owned();
            }
            if outer.name.is_empty() {
                return Vec::new();
            }
            functions.push(outer);
            functions
        })
    }
}

impl fmt::Debug for ElfNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ElfNames").finish_non_exhaustive()
    }
}
