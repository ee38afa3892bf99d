//! The attributes of a debugging information entry that naming needs.

use gimli::{Abbreviation, AttributeValue, EntriesRaw, Error, Range, Result, UnitOffset};

use super::UnitRef;
use super::lines::SourceLocation;
use crate::elf::bytes::SectionReader;

type RawAttribute = Option<AttributeValue<SectionReader>>;

/// A unit, a function or an inlined call. Values that lie in other sections are not read yet.
#[derive(Default)]
pub(super) struct DebugEntry {
    pub(super) linkage_name: RawAttribute,
    pub(super) name: RawAttribute,
    /// Another entry for the same function, which may have the name.
    pub(super) origin: RawAttribute,
    /// Where an inlined function was called.
    pub(super) call_site: SourceLocation,
    low_pc: RawAttribute,
    high_pc: RawAttribute,
    ranges: RawAttribute,
}

impl DebugEntry {
    pub(super) fn at(unit: UnitRef<'_>, offset: UnitOffset) -> Result<Self> {
        Self::read_next(unit, &mut unit.entries_raw(Some(offset))?)
    }

    pub(super) fn read_next(
        unit: UnitRef<'_>,
        entries: &mut EntriesRaw<'_, SectionReader>,
    ) -> Result<Self> {
        let missing = Error::NoEntryAtGivenOffset(entries.next_offset().0 as u64);
        let abbreviation = entries.read_abbreviation()?.ok_or(missing)?;
        Self::read_attributes(unit, entries, abbreviation)
    }

    /// Reads the rest of an entry whose abbreviation has just been read.
    pub(super) fn read_attributes(
        unit: UnitRef<'_>,
        entries: &mut EntriesRaw<'_, SectionReader>,
        abbreviation: &Abbreviation,
    ) -> Result<Self> {
        let mut entry = Self::default();
        for &specification in abbreviation.attributes() {
            let attribute = entries.read_attribute(specification)?;
            let value = || Some(attribute.value());
            match attribute.name() {
                gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => {
                    entry.linkage_name = value();
                }
                gimli::DW_AT_name => entry.name = value(),
                gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => entry.origin = value(),
                gimli::DW_AT_low_pc => entry.low_pc = value(),
                gimli::DW_AT_high_pc => entry.high_pc = value(),
                gimli::DW_AT_ranges => entry.ranges = value(),
                gimli::DW_AT_call_file => {
                    // Before DWARF 5, file 0 means that there is none.
                    let is_file = |&file: &u64| file > 0 || unit.header.version() >= 5;
                    entry.call_site.file = attribute.udata_value().filter(is_file);
                }
                gimli::DW_AT_call_line => {
                    let line = attribute.udata_value().filter(|&line| line > 0);
                    entry.call_site.line = line.map(|line| line as u32);
                }
                _ => {}
            }
        }
        Ok(entry)
    }

    /// Visits the ranges of addresses that the entry's code takes.
    pub(super) fn for_each_range(
        &self,
        unit: UnitRef<'_>,
        mut visit: impl FnMut(Range) -> Result<()>,
    ) -> Result<()> {
        if let Some(ranges) = &self.ranges
            && let Some(mut list) = unit.attr_ranges(ranges.clone())?
        {
            while let Some(range) = list.next()? {
                visit(range)?;
            }
            return Ok(());
        }
        let (Some(low), Some(high)) = (&self.low_pc, &self.high_pc) else { return Ok(()) };
        let Some(begin) = unit.attr_address(low.clone())? else { return Ok(()) };
        let end = match high {
            AttributeValue::Udata(size) => begin.checked_add(*size),
            address => unit.attr_address(address.clone())?,
        };
        end.map_or(Ok(()), |end| visit(Range { begin, end }))
    }

    pub(super) fn has_code(&self) -> bool {
        self.low_pc.is_some() || self.ranges.is_some()
    }

    pub(super) fn ranges(&self, unit: UnitRef<'_>) -> Result<Vec<Range>> {
        let mut ranges = Vec::new();
        self.for_each_range(unit, |range| {
            ranges.push(range);
            Ok(())
        })?;
        Ok(ranges)
    }

    pub(super) fn covers(&self, unit: UnitRef<'_>, address: u64) -> Result<bool> {
        let mut covers = false;
        self.for_each_range(unit, |range| {
            covers |= (range.begin..range.end).contains(&address);
            Ok(())
        })?;
        Ok(covers)
    }
}
