//! The functions in an ELF file's symbol tables, by address.

use gimli::Reader;
use object::read::elf::{FileHeader, Sym};
use object::{NativeEndian, elf};

use super::bytes::SectionReader;
use super::headers::{ElfFile, NativeElf, wide};
use super::section::CachedSection;

type TableEntry = <NativeElf as FileHeader>::Sym;

#[derive(Default)]
pub(super) struct Symbols {
    by_start: Vec<Symbol>,
    names: SectionReader,
}

/// One function. `name` is an offset into the table of strings, which is read only when needed.
struct Symbol {
    start: u64,
    size: u32,
    name: u32,
}

impl Symbols {
    /// Reads the table, if the file has one and there is memory for it. Names get a cache of
    /// `cache_size` bytes.
    pub(super) fn of(file: &ElfFile, cache_size: usize) -> Option<Self> {
        let (table, names) =
            file.symbol_table(elf::SHT_SYMTAB).or_else(|| file.symbol_table(elf::SHT_DYNSYM))?;
        let mut table = SectionReader::of(CachedSection::open(table, 0)?);
        // Reserving all at once avoids copies. The part that stays unused is never resident.
        let mut by_start = Vec::new();
        by_start.try_reserve_exact(table.len() / size_of::<TableEntry>()).ok()?;
        let mut entry = TableEntry::default();
        while table.len() >= size_of::<TableEntry>() {
            table.read_slice(object::bytes_of_mut(&mut entry)).ok()?;
            by_start.extend(Symbol::of_function(&entry));
        }
        by_start.shrink_to_fit();
        by_start.sort_unstable_by_key(|symbol| (symbol.start, symbol.name));
        Some(Self { by_start, names: SectionReader::of(CachedSection::open(names, cache_size)?) })
    }

    /// Where the functions begin whose names have `part` near their start. This reads all names.
    pub(super) fn find(&self, part: &[u8]) -> impl Iterator<Item = u64> {
        let holds = move |name: String| {
            name.as_bytes().windows(part.len()).take(64).any(|window| window == part)
        };
        let found = self.by_start.iter().filter(move |it| self.name_of(it).is_some_and(holds));
        found.map(|symbol| symbol.start)
    }

    /// The name of the function that covers `address`. An address between two functions has no name.
    pub(super) fn at(&self, address: u64) -> Option<String> {
        let before = &self.by_start[..self.by_start.partition_point(|it| it.start <= address)];
        let start = before.last()?.start;
        before
            .iter()
            .rev()
            .take_while(|alias| alias.start == start)
            .filter(|alias| address - start < u64::from(alias.size))
            .filter_map(|alias| self.name_of(alias))
            // Of `malloc` and `__libc_malloc`, the first is the one that people know.
            .min_by_key(|name| name.bytes().take_while(|&byte| byte == b'_').count())
    }

    fn name_of(&self, symbol: &Symbol) -> Option<String> {
        let mut names = self.names.clone();
        names.skip(symbol.name as usize).ok()?;
        Some(names.read_null_terminated_slice().ok()?.to_string_lossy().ok()?.into_owned())
    }
}

impl Symbol {
    fn of_function(entry: &TableEntry) -> Option<Self> {
        if entry.st_type() != elf::STT_FUNC || entry.is_undefined(NativeEndian) {
            return None;
        }
        Some(Self {
            start: wide(entry.st_value(NativeEndian)),
            size: u32::try_from(wide(entry.st_size(NativeEndian))).ok().filter(|&size| size > 0)?,
            name: entry.st_name(NativeEndian),
        })
    }
}
