//! The functions in an ELF file's symbol tables, by address.

use object::read::elf::{NativeElfFile, Sym};
use object::{NativeEndian, StringTable, elf};

pub(super) struct Symbols<'file> {
    by_start: Vec<Symbol>,
    names: StringTable<'file>,
}

/// Names are left in the file until asked for, so that most of their pages are never read.
struct Symbol {
    start: u64,
    size: u32,
    name: u32,
}

impl<'file> Symbols<'file> {
    pub(super) fn of(file: &NativeElfFile<'file>) -> Self {
        let full = file.elf_symbol_table();
        let table = if full.is_empty() { file.elf_dynamic_symbol_table() } else { full };
        let mut by_start: Vec<Symbol> = table
            .iter()
            .filter(|symbol| symbol.st_type() == elf::STT_FUNC)
            .filter(|symbol| !symbol.is_undefined(NativeEndian))
            .filter_map(|symbol| {
                let size = wide(symbol.st_size(NativeEndian));
                Some(Symbol {
                    start: wide(symbol.st_value(NativeEndian)),
                    size: u32::try_from(size).ok().filter(|&size| size > 0)?,
                    name: symbol.st_name(NativeEndian),
                })
            })
            .collect();
        by_start.sort_unstable_by_key(|symbol| (symbol.start, symbol.name));
        Self { by_start, names: table.strings() }
    }

    /// Where a function begins whose name has `part` near its start. This reads all names.
    pub(super) fn find(&self, part: &[u8]) -> Option<u64> {
        let holds = |name: &[u8]| name.windows(part.len()).take(64).any(|window| window == part);
        Some(self.by_start.iter().find(|it| self.names.get(it.name).is_ok_and(holds))?.start)
    }

    /// The name of the function that covers `address`. One that merely comes before it is no answer.
    pub(super) fn at(&self, address: u64) -> Option<&'file [u8]> {
        let before = &self.by_start[..self.by_start.partition_point(|it| it.start <= address)];
        let start = before.last()?.start;
        before
            .iter()
            .rev()
            .take_while(|alias| alias.start == start)
            .filter(|alias| address - start < u64::from(alias.size))
            .filter_map(|alias| self.names.get(alias.name).ok())
            // Of `malloc` and `__libc_malloc`, the first is the one that people know.
            .min_by_key(|name| name.iter().take_while(|&&byte| byte == b'_').count())
    }
}

fn wide(word: impl Into<u64>) -> u64 {
    word.into()
}
