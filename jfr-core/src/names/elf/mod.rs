//! Finds the functions at an address of an ELF file, whether or not any process has loaded it.

mod debug_info;
mod mapped;
mod symbols;

use std::path::Path;

use object::Object;
use object::read::elf::NativeElfFile;

use self::debug_info::DebugInfo;
use self::mapped::Mapped;
use self::symbols::Symbols;
use super::FrameNames;
use super::function::Function;

/// Past this many bytes of debug info, names come from the symbol table alone.
const MAX_DEBUG_INFO: u64 = 100 << 20;

/// What tells one build of a binary from another, and can be read from a file and from memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Identity {
    pub(super) build_id: Option<Vec<u8>>,
    pub(super) program_headers: Vec<u8>,
}

/// The names in a program or a shared library.
pub(super) struct ElfNames(Mapped);

/// What is parsed from a file, and borrows from it.
struct Tables<'file> {
    symbols: Symbols<'file>,
    debug_info: Option<DebugInfo<'file>>,
}

impl ElfNames {
    /// Opens the file, unless it is unreadable or another build than the expected one.
    pub(super) fn open(path: &Path, expected: &Identity, detail: FrameNames) -> Option<Self> {
        let debug_limit = if detail == FrameNames::Lines { MAX_DEBUG_INFO } else { 0 };
        Self::open_within(path, expected, debug_limit)
    }

    pub(super) fn open_within(path: &Path, expected: &Identity, debug_limit: u64) -> Option<Self> {
        let mapped = Mapped::open(path, |bytes, inflated| {
            let file = NativeElfFile::parse(bytes).ok()?;
            let same = file.build_id().ok().flatten() == expected.build_id.as_deref()
                && object::bytes_of_slice(file.elf_program_headers()) == expected.program_headers;
            same.then(|| Tables {
                symbols: Symbols::of(&file),
                debug_info: DebugInfo::of(&file, debug_limit, inflated),
            })
        });
        mapped.map(Self)
    }

    /// The functions at an address of the file, the innermost first. Empty if it has no name.
    pub(super) fn functions(&self, address: u64) -> Vec<Function> {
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
