//! Finds out where each compilation unit is, and which addresses it may cover.

use gimli::{DebugInfoOffset, Error, Range, Result, UnitHeader, UnitType};

use super::Dwarf;
use super::entry::DebugEntry;
use super::lines::Lines;
use super::range_map::{RangeMap, RangeMapBuilder};
use crate::elf::bytes::SectionReader;

/// A unit has a range for each function, and the linker puts most of them side by side. Joining
/// those that are at most this far apart leaves a few ranges for each unit.
const JOINED_GAP: u64 = 256;

/// Where the units are, in the file and by address. A unit's number is its index in `offsets`.
pub(super) struct UnitIndex {
    /// Where each unit begins in `.debug_info`, in ascending order.
    pub(super) offsets: Vec<DebugInfoOffset>,
    pub(super) by_address: RangeMap,
}

pub(super) fn build(mut dwarf: Dwarf) -> Result<UnitIndex> {
    // Parsing a unit looks up its name, which is slow in a compressed section and not needed here.
    dwarf.debug_str = SectionReader::default().into();

    let mut offsets = Vec::new();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        offsets.try_reserve(1).map_err(|_| Error::Io)?;
        offsets.extend(header.debug_info_offset());
    }

    // `.debug_aranges` is the cheapest source, but need not list every unit.
    let mut ranges = RangeMapBuilder::default();
    let mut is_listed = vec![false; offsets.len()];
    let mut sets = dwarf.debug_aranges.headers();
    while let Some(set) = sets.next()? {
        let Ok(number) = offsets.binary_search(&set.debug_info_offset()) else { continue };
        let mut entries = set.entries();
        while let Some(entry) = entries.next().transpose() {
            // An entry for dropped code may overflow. The ones after it are sound.
            let Ok(entry) = entry else { continue };
            is_listed[number] |= entry.length() > 0;
            ranges.add_or_extend(entry.range(), number as u32, JOINED_GAP)?;
        }
    }
    for (number, &offset) in offsets.iter().enumerate() {
        if !is_listed[number] {
            let header = dwarf.debug_info.header_from_offset(offset)?;
            let add = |range| ranges.add_or_extend(range, number as u32, JOINED_GAP);
            for_each_range_of_unit(&dwarf, header, add)?;
        }
    }
    Ok(UnitIndex { offsets, by_address: ranges.finish() })
}

/// Takes the ranges from the unit's first entry or, if that has none, from its line table.
fn for_each_range_of_unit(
    dwarf: &Dwarf,
    header: UnitHeader<SectionReader>,
    mut visit: impl FnMut(Range) -> Result<()>,
) -> Result<()> {
    if !matches!(header.type_(), UnitType::Compilation | UnitType::Skeleton(_)) {
        return Ok(());
    }
    // A unit that cannot be parsed does not spoil the others.
    let Ok(unit) = dwarf.unit(header) else { return Ok(()) };
    let unit = unit.unit_ref(dwarf);
    let mut has_ranges = false;
    DebugEntry::at(unit, unit.header.root_offset())?.for_each_range(unit, |range| {
        has_ranges = true;
        visit(range)
    })?;
    if !has_ranges && let Ok(lines) = Lines::of(unit) {
        lines.ranges().try_for_each(visit)?;
    }
    Ok(())
}
