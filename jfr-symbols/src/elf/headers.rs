//! An ELF file's headers: which build it is, and where its sections are.

use std::io;
use std::path::Path;
use std::rc::Rc;

use object::elf::{self, SectionType};
use object::read::elf::{
    CompressionHeader, FileHeader, NoteIterator, ProgramHeader, SectionHeader,
};
use object::{NativeEndian, Pod, StringTable};

use super::open_file::{Descriptors, OpenFile};
use super::section::{Compression, FileRange, StoredSection};
use super::{BuildIdentity, zeroed};

#[cfg(target_pointer_width = "64")]
pub(super) type NativeElf = elf::FileHeader64<NativeEndian>;
#[cfg(target_pointer_width = "32")]
pub(super) type NativeElf = elf::FileHeader32<NativeEndian>;
type NativeSectionHeader = <NativeElf as FileHeader>::SectionHeader;
type NativeProgramHeader = <NativeElf as FileHeader>::ProgramHeader;

/// A build id's note is far smaller than this. Larger notes are not read.
const MAX_NOTES: u64 = 64 << 10;

/// An open ELF file of this machine's word size and byte order.
pub(crate) struct ElfFile {
    file: Rc<OpenFile>,
    segments: Vec<NativeProgramHeader>,
    sections: Vec<NativeSectionHeader>,
    section_names: Vec<u8>,
}

impl ElfFile {
    pub(crate) fn open(path: &Path, descriptors: Descriptors) -> io::Result<Self> {
        Self::parse(Rc::new(OpenFile::open(path, descriptors)?)).map_err(|cause| {
            io::Error::other(format!("it is no sound {}-bit ELF file: {cause}", usize::BITS))
        })
    }

    fn parse(file: Rc<OpenFile>) -> io::Result<Self> {
        let invalid = |cause: object::Error| io::Error::other(cause.to_string());
        let bytes = read(&file, 0, size_of::<NativeElf>() as u64)?;
        let header = NativeElf::parse(&*bytes).map_err(invalid)?;
        let endian = header.endian().map_err(invalid)?;
        let segments = read_table(&file, wide(header.e_phoff(endian)), header.e_phnum(endian))?;
        let sections: Vec<NativeSectionHeader> =
            read_table(&file, wide(header.e_shoff(endian)), header.e_shnum(endian))?;
        let names = sections.get(usize::from(header.e_shstrndx(endian).0));
        let (offset, size) = names.and_then(|names| names.file_range(endian)).unwrap_or_default();
        let section_names = read(&file, offset, size)?;
        Ok(Self { file, segments, sections, section_names })
    }

    pub(crate) fn identity(&self) -> BuildIdentity {
        let program_headers = object::bytes_of_slice(&self.segments).to_vec();
        BuildIdentity { build_id: self.build_id(), program_headers }
    }

    fn build_id(&self) -> Option<Vec<u8>> {
        let in_sections = (self.sections.iter())
            .filter(|section| section.sh_type(NativeEndian) == elf::SHT_NOTE)
            .filter_map(|it| Some((it.file_range(NativeEndian)?, it.sh_addralign(NativeEndian))));
        let in_segments = (self.segments.iter())
            .filter(|segment| segment.p_type(NativeEndian) == elf::PT_NOTE)
            .map(|it| (it.file_range(NativeEndian), it.p_align(NativeEndian)));
        in_sections.chain(in_segments).find_map(|((offset, size), alignment)| {
            let bytes = read(&self.file, offset, size.min(MAX_NOTES)).ok()?;
            build_id_in_notes(&bytes, alignment).map(<[u8]>::to_vec)
        })
    }

    pub(crate) fn has_section(&self, name: &str) -> bool {
        self.header_named(name).is_some()
    }

    /// All bytes of a section, as they are in the file.
    pub(crate) fn read_section(&self, name: &str) -> Option<Vec<u8>> {
        let (offset, size) = self.header_named(name)?.file_range(NativeEndian)?;
        read(&self.file, offset, size).ok()
    }

    pub(super) fn section(&self, name: &str) -> Option<StoredSection> {
        self.stored(self.header_named(name)?)
    }

    /// The symbol table of this type, unless it is empty, and the strings that it refers to.
    pub(super) fn symbol_table(&self, kind: SectionType) -> Option<(StoredSection, StoredSection)> {
        let table = self.sections.iter().find(|section| section.sh_type(NativeEndian) == kind)?;
        let names = self.sections.get(table.sh_link(NativeEndian) as usize)?;
        Some((self.stored(table).filter(|table| table.size > 0)?, self.stored(names)?))
    }

    fn header_named(&self, name: &str) -> Option<&NativeSectionHeader> {
        let names = StringTable::new(&*self.section_names, 0, self.section_names.len() as u64);
        self.sections.iter().find(|it| it.name(NativeEndian, names) == Ok(name.as_bytes()))
    }

    fn stored(&self, section: &NativeSectionHeader) -> Option<StoredSection> {
        type Prefix = <NativeElf as FileHeader>::CompressionHeader;
        let (offset, length) = section.file_range(NativeEndian)?;
        if !is_within(&self.file, offset, length) {
            return None;
        }
        let mut range = FileRange {
            file: Rc::clone(&self.file),
            offset,
            length: usize::try_from(length).ok()?,
        };
        if !section.sh_flags(NativeEndian).contains(elf::SHF_COMPRESSED) {
            return Some(StoredSection {
                size: range.length,
                range,
                compression: Compression::None,
            });
        }
        let prefix: Prefix = read_table(&self.file, offset, 1).ok()?.pop()?;
        range.offset += size_of::<Prefix>() as u64;
        range.length = range.length.checked_sub(size_of::<Prefix>())?;
        let compression = match prefix.ch_type(NativeEndian) {
            elf::ELFCOMPRESS_ZLIB => Compression::Zlib,
            elf::ELFCOMPRESS_ZSTD => Compression::Zstd,
            _ => Compression::Unknown,
        };
        let size = usize::try_from(wide(prefix.ch_size(NativeEndian))).ok()?;
        Some(StoredSection { range, compression, size })
    }
}

/// Finds the build id in the bytes of a section or segment of notes. This does not allocate.
pub fn build_id_in_notes(
    notes: &[u8],
    alignment: <NativeElf as FileHeader>::Word,
) -> Option<&[u8]> {
    NoteIterator::<NativeElf>::new(NativeEndian, alignment, notes)
        .ok()?
        .map_while(Result::ok)
        .filter(|note| note.name() == elf::ELF_NOTE_GNU)
        .find(|note| note.n_type(NativeEndian) == elf::NT_GNU_BUILD_ID)
        .map(|note| note.desc())
}

fn is_within(file: &OpenFile, offset: u64, size: u64) -> bool {
    offset.checked_add(size).is_some_and(|end| end <= file.length())
}

fn read(file: &OpenFile, offset: u64, size: u64) -> io::Result<Vec<u8>> {
    if !is_within(file, offset, size) {
        return Err(io::Error::other("it is too short"));
    }
    let mut bytes =
        usize::try_from(size).ok().and_then(zeroed).ok_or(io::ErrorKind::OutOfMemory)?;
    file.read_at(offset, &mut bytes)?;
    Ok(bytes)
}

fn read_table<T: Pod>(file: &OpenFile, offset: u64, count: u16) -> io::Result<Vec<T>> {
    let bytes = read(file, offset, u64::from(count) * size_of::<T>() as u64)?;
    Ok(object::slice_from_all_bytes(&bytes).unwrap_or_default().to_vec())
}

/// Widens a word of the file, which has 32 or 64 bits.
pub(super) fn wide(word: impl Into<u64>) -> u64 {
    word.into()
}
