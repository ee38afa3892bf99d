//! Lines and inlined functions, from the DWARF that an ELF file itself holds.

use gimli::{EndianSlice, NativeEndian, SectionId};
use object::read::elf::NativeElfFile;
use object::{CompressedData, CompressionFormat, Object, ObjectSection};

use crate::Function;

/// The sections that finding lines and inlined functions takes.
const SECTIONS: [SectionId; 10] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

/// A buffer for each section, in case it is compressed.
pub(super) type Inflated = Vec<Vec<u8>>;

pub(super) fn room_to_inflate() -> Inflated {
    vec![Vec::new(); SECTIONS.len()]
}

pub(super) struct DebugInfo<'file>(addr2line::Context<EndianSlice<'file, NativeEndian>>);

impl<'file> DebugInfo<'file> {
    /// Reads the file's debug info, if it has some and no more than `limit` bytes.
    pub(super) fn of(
        file: &NativeElfFile<'file>,
        limit: u64,
        inflated: &'file mut [Vec<u8>],
    ) -> Option<Self> {
        let stored = SECTIONS.map(|id| file.section_by_name(id.name())?.compressed_data().ok());
        let sizes = stored.iter().flatten().map(|section| section.uncompressed_size);
        if !(1..=limit).contains(&sizes.fold(0, u64::saturating_add)) {
            return None;
        }
        let mut sections = Vec::new();
        for ((id, section), buffer) in SECTIONS.into_iter().zip(stored).zip(inflated) {
            if let Some(section) = section {
                sections.push((id, inflate(section, buffer)?));
            }
        }
        let dwarf = gimli::Dwarf::load(|wanted| {
            let found = sections.iter().find(|(id, _)| *id == wanted);
            Ok::<_, ()>(EndianSlice::new(found.map_or(&[], |(_, bytes)| bytes), NativeEndian))
        });
        addr2line::Context::from_dwarf(dwarf.ok()?).ok().map(Self)
    }

    /// The functions at `address`, the innermost first, or nothing if the debug info is damaged.
    pub(super) fn functions(&self, address: u64) -> Option<Vec<Function>> {
        let mut frames = self.0.find_frames(address).skip_all_loads().ok()?;
        let mut functions = Vec::new();
        while let Some(frame) = frames.next().ok()? {
            let name = frame.function.map(|it| String::from_utf8_lossy(it.name.slice()));
            functions.push(Function {
                name: name.unwrap_or_default().into_owned(),
                file: frame.location.as_ref().and_then(|at| at.file).map(str::to_owned),
                line: frame.location.and_then(|at| at.line),
            });
        }
        Some(functions)
    }
}

fn inflate<'file>(
    section: CompressedData<'file>,
    buffer: &'file mut Vec<u8>,
) -> Option<&'file [u8]> {
    match section.format {
        CompressionFormat::None => Some(section.data),
        CompressionFormat::Zlib => {
            let size = usize::try_from(section.uncompressed_size).ok()?;
            // Deflate packs no better than this, so a larger size is a lie.
            (size / 1032 <= section.data.len()).then_some(())?;
            buffer.try_reserve_exact(size).ok()?;
            buffer.resize(size, 0);
            let input = std::iter::once(section.data);
            let written =
                miniz_oxide::inflate::decompress_slice_iter_to_slice(buffer, input, true, false);
            buffer.get(..written.ok()?)
        }
        _ => None,
    }
}
