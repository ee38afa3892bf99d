//! Finds functions, the calls that were inlined into them, and the names of both.

use gimli::{AttributeValue, Error, Reader, Result, UnitOffset};

use super::UnitRef;
use super::entry::DebugEntry;
use super::range_map::{RangeMap, RangeMapBuilder};
use super::units::Units;

/// How many references are followed to find a name. Damaged ones may form a cycle.
const MAX_REFERENCES: usize = 16;

/// Maps addresses to the offsets of the unit's functions.
pub(super) fn index(unit: UnitRef<'_>) -> Result<RangeMap> {
    let mut functions = RangeMapBuilder::default();
    let mut entries = unit.entries_raw(None)?;
    while !entries.is_empty() {
        let offset =
            u32::try_from(entries.next_offset().0).map_err(|_| Error::UnsupportedOffset)?;
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        if abbreviation.tag() == gimli::DW_TAG_subprogram {
            let entry = DebugEntry::read_attributes(unit, &mut entries, abbreviation)?;
            entry.for_each_range(unit, |range| functions.add(range, offset))?;
        } else {
            entries.skip_attributes(abbreviation.attributes())?;
        }
    }
    Ok(functions.finish())
}

/// The function at `offset`, and then each inlined call in it that covers `address`, from the outside in.
/// Each comes with the offset of its entry.
pub(super) fn nested_at(
    unit: UnitRef<'_>,
    offset: u32,
    address: u64,
) -> Result<Vec<(UnitOffset, DebugEntry)>> {
    let mut entries = unit.entries_raw(Some(UnitOffset(offset as usize)))?;
    let mut innermost_depth = entries.next_depth();
    let mut nested = vec![(entries.next_offset(), DebugEntry::read_next(unit, &mut entries)?)];
    // While this is set, the entries deeper than it belong to code that is elsewhere.
    let mut skipped_depth = None;
    while entries.next_depth() > innermost_depth {
        let depth = entries.next_depth();
        let offset = entries.next_offset();
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        skipped_depth = skipped_depth.filter(|&skipped| depth > skipped);
        if skipped_depth.is_none() && abbreviation.tag() == gimli::DW_TAG_inlined_subroutine {
            let call = DebugEntry::read_attributes(unit, &mut entries, abbreviation)?;
            if call.covers(unit, address)? {
                nested.push((offset, call));
                innermost_depth = depth;
            } else {
                skipped_depth = Some(depth);
            }
            continue;
        }
        entries.skip_attributes(abbreviation.attributes())?;
        if abbreviation.tag() == gimli::DW_TAG_subprogram {
            skipped_depth.get_or_insert(depth);
        }
    }
    Ok(nested)
}

/// The function's mangled name, or else its bare one. It is empty if there is neither.
pub(super) fn name(units: &Units, unit: UnitRef<'_>, entry: DebugEntry) -> Result<String> {
    name_within(MAX_REFERENCES, units, unit, entry)
}

fn name_within(
    references: usize,
    units: &Units,
    unit: UnitRef<'_>,
    entry: DebugEntry,
) -> Result<String> {
    for value in [entry.linkage_name, entry.name].into_iter().flatten() {
        if let Ok(name) = unit.attr_string(value) {
            return Ok(name.to_string_lossy()?.into_owned());
        }
    }
    let Some(references) = references.checked_sub(1) else { return Ok(String::new()) };
    match entry.origin {
        Some(AttributeValue::UnitRef(offset)) => {
            name_within(references, units, unit, DebugEntry::at(unit, offset)?)
        }
        Some(AttributeValue::DebugInfoRef(offset)) => {
            let (other, offset) = units.holding(offset)?;
            let other = units.parsed(&other);
            name_within(references, units, other, DebugEntry::at(other, offset)?)
        }
        _ => Ok(String::new()),
    }
}
