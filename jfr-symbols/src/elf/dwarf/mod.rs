//! Lines and inlined functions, from the DWARF that an ELF file itself holds.
//!
//! A lookup finds the compilation unit, then the function and the sequence of line rows in it, and
//! reads only those two. Neither rows nor inlined calls are kept, since they are most of the data.

mod entry;
mod functions;
mod futures;
mod lines;
mod range_map;
mod unit_index;
mod units;

use gimli::{Result, SectionId};

use self::lines::SourceLocation;
use self::units::{CompilationUnit, Units};
use super::bytes::SectionReader;
use super::section::{CachedSection, Compression};
use super::{ElfFile, MemoryLimits};
use crate::SourceFunction;
use crate::async_names::is_async_body;

type Dwarf = gimli::Dwarf<SectionReader>;
type UnitRef<'a> = gimli::UnitRef<'a, SectionReader>;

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

pub(super) struct DebugInfo {
    units: Units,
}

impl DebugInfo {
    /// Indexes the file's debug info, if it has some that can be read within the limits.
    pub(super) fn of(file: &ElfFile, limits: MemoryLimits) -> Option<Self> {
        let stored: Vec<_> =
            SECTIONS.into_iter().filter_map(|id| Some((id, file.section(id.name())?))).collect();
        let total = stored.iter().map(|(_, it)| it.size as u64).fold(0, u64::saturating_add);
        if !(1..=limits.debug_info).contains(&total) {
            return None;
        }
        let mut sections = Vec::new();
        for (id, stored) in stored {
            let share = stored.size as f64 / total as f64;
            let memory = match stored.compression {
                Compression::None => limits.for_plain_section(),
                _ => (limits.for_compressed_sections() as f64 * share) as usize,
            };
            sections.push((id, SectionReader::of(CachedSection::open(stored, memory)?)));
        }
        let load = |wanted| {
            let found = sections.iter().find(|(id, _)| *id == wanted);
            Ok::<_, ()>(found.map(|(_, bytes)| bytes.clone()).unwrap_or_default())
        };
        let index = unit_index::build(Dwarf::load(load).ok()?).ok()?;
        Some(Self { units: Units::new(Dwarf::load(load).ok()?, index, limits.for_units()) })
    }

    /// The functions at `address`, the innermost first.
    pub(super) fn functions(&self, address: u64) -> Result<Vec<SourceFunction>> {
        for number in self.units.that_may_cover(address) {
            let unit = self.units.get(number)?;
            let functions = self.functions_in(&unit, address);
            self.units.trim_around(&unit);
            if !functions.as_ref().is_ok_and(Vec::is_empty) {
                return functions;
            }
        }
        Ok(Vec::new())
    }

    fn functions_in(&self, unit: &CompilationUnit, address: u64) -> Result<Vec<SourceFunction>> {
        let parsed = self.units.parsed(unit);
        let code = unit.code(parsed)?;
        let function_at = |name, at: SourceLocation| {
            Ok(SourceFunction { name, file: code.lines.path(parsed, at.file)?, line: at.line })
        };
        let innermost = code.lines.at(address)?;
        let Some(outer) = code.functions.covering(address).next() else {
            // Code from an assembler has lines, but no functions.
            return innermost.into_iter().map(|at| function_at(String::new(), at)).collect();
        };
        let mut location = innermost.unwrap_or_default();
        let mut found = Vec::new();
        let nested = functions::nested_at(parsed, outer, address)?;
        for (depth, (offset, entry)) in nested.into_iter().enumerate().rev() {
            let call_site = entry.call_site;
            let mut name = functions::name(&self.units, parsed, entry)?;
            // The outermost function has its path in the symbol table.
            if depth > 0 && is_async_body(&name) {
                let futures = unit.futures(&self.units, &code.lines);
                name = futures.path_of(&name, parsed, &code.lines, offset)?.unwrap_or(name);
            }
            found.push(function_at(name, location)?);
            location = call_site;
        }
        Ok(found)
    }
}
