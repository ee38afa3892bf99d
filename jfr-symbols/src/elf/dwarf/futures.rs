//! Names an inlined async body after the drop glue of its future, in a build with line tables alone.
//!
//! The glue's name has the future's type, and its code has lines of the async function: where that
//! begins, and where it awaits. So the glue that shares lines with a body belongs to that body.
//! An optimized build has a copy of the glue in each unit that drops the future.

use std::collections::{BTreeMap, BTreeSet};

use gimli::{AttributeValue, Result, UnitOffset};

use super::entry::DebugEntry;
use super::lines::Lines;
use super::units::Units;
use super::{UnitRef, functions};
use crate::async_names::{FutureType, dropped_future};

/// Lines of source, each as the index of its file and its number.
type SourceLines = BTreeSet<(u64, u32)>;

/// About how many bytes an entry of [`Futures`] takes.
const MEMORY_OF_FUTURE: usize = 512;

/// The futures that a unit drops.
#[derive(Default)]
pub(super) struct Futures {
    /// The lines of each one's drop glue.
    by_type: BTreeMap<String, SourceLines>,
    /// The indexes of the standard library's file that declares drop glue.
    files_of_glue: Vec<u64>,
}

impl Futures {
    /// Finds the drop glue of all futures, for which it reads through the whole unit.
    pub(super) fn of(units: &Units, unit: UnitRef<'_>, lines: &Lines) -> Result<Self> {
        let mut futures = Self::default();
        // Most calls are of a few functions, whose names are read only once.
        let mut by_origin: BTreeMap<(bool, usize), Option<String>> = BTreeMap::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            if !is_function(abbreviation.tag()) {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let entry = DebugEntry::read_attributes(unit, &mut entries, abbreviation)?;
            if !entry.has_code() {
                continue;
            }
            let origin = match entry.origin {
                Some(AttributeValue::UnitRef(origin)) => (false, origin.0),
                Some(AttributeValue::DebugInfoRef(origin)) => (true, origin.0),
                _ => (false, offset.0),
            };
            let dropped = by_origin
                .entry(origin)
                .or_insert_with(|| dropped_future(&functions::name(units, unit, entry).ok()?));
            if let Some(future) = dropped {
                let known = futures.by_type.entry(future.clone()).or_default();
                known.extend(own_lines(unit, lines, offset)?);
            }
        }
        let files = BTreeSet::from_iter(futures.by_type.values().flatten().map(|&(file, _)| file));
        for file in files {
            if lines.path(unit, Some(file))?.is_some_and(|it| it.ends_with("core/src/ptr/mod.rs")) {
                futures.files_of_glue.push(file);
            }
        }
        Ok(futures)
    }

    /// The path of the body with this bare name, whose entry is at `offset`.
    pub(super) fn path_of(
        &self,
        body: &str,
        unit: UnitRef<'_>,
        lines: &Lines,
        offset: UnitOffset,
    ) -> Result<Option<String>> {
        let lines_of_body = own_lines(unit, lines, offset)?;
        let mut candidates = Vec::new();
        for (future, lines_of_glue) in &self.by_type {
            let shared = shared_lines(lines_of_glue, &lines_of_body, &self.files_of_glue);
            if shared > 0 && FutureType(future).fits(body) {
                candidates.push((shared, FutureType(future)));
            }
        }
        // A block may share a line with one inside it. With a tie, no name is better than a wrong one.
        candidates.sort_unstable();
        Ok(match candidates[..] {
            [.., (second, _), (most, _)] if second == most => None,
            [.., (_, future)] => Some(future.path_of_body()),
            [] => None,
        })
    }

    pub(super) fn memory(&self) -> usize {
        self.by_type.len() * MEMORY_OF_FUTURE
    }
}

/// How many lines some drop glue shares with a body, or 0 if they may be shared by chance.
///
/// The compiler gives many of the glue's lines the right number, but one of `files_of_glue`. Numbers
/// alone count only if there are several, and the body's first line is among them.
fn shared_lines(glue: &SourceLines, body: &SourceLines, files_of_glue: &[u64]) -> usize {
    let with_file = glue.intersection(body).count();
    let has_number = |line: &u32| files_of_glue.iter().any(|&file| glue.contains(&(file, *line)));
    let numbers = BTreeSet::from_iter(body.iter().map(|&(_, line)| line));
    let by_number = numbers.iter().filter(|line| has_number(line)).count();
    let is_certain = with_file > 0 || (by_number > 1 && numbers.first().is_some_and(has_number));
    if is_certain { with_file + by_number } else { 0 }
}

fn is_function(tag: gimli::DwTag) -> bool {
    tag == gimli::DW_TAG_subprogram || tag == gimli::DW_TAG_inlined_subroutine
}

/// The lines of the function or inlined call at `offset`, without those of what is inlined into it.
fn own_lines(unit: UnitRef<'_>, lines: &Lines, offset: UnitOffset) -> Result<SourceLines> {
    let mut entries = unit.entries_raw(Some(offset))?;
    let own_depth = entries.next_depth();
    let mut rows = lines.rows_in(&DebugEntry::read_next(unit, &mut entries)?.ranges(unit)?)?;
    let mut locations = Vec::new();
    // While this is set, the entries deeper than it belong to an inlined call.
    let mut call_depth = None;
    while entries.next_depth() > own_depth {
        let depth = entries.next_depth();
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        call_depth = call_depth.filter(|&call_depth| depth > call_depth);
        if call_depth.is_some() || !is_function(abbreviation.tag()) {
            entries.skip_attributes(abbreviation.attributes())?;
            continue;
        }
        let call = DebugEntry::read_attributes(unit, &mut entries, abbreviation)?;
        for range in call.ranges(unit)? {
            rows.retain(|(address, _)| !(range.begin..range.end).contains(address));
        }
        locations.push(call.call_site);
        call_depth = Some(depth);
    }
    locations.extend(rows.into_iter().map(|(_, location)| location));
    Ok(locations.into_iter().filter_map(|location| location.file.zip(location.line)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_without_their_file_must_be_several_and_include_the_first() {
        let body = SourceLines::from([(1, 27), (1, 28), (1, 31)]);
        let shared =
            |glue: &[(u64, u32)]| shared_lines(&glue.iter().copied().collect(), &body, &[9]);
        assert_eq!(shared(&[(1, 28)]), 1);
        assert_eq!(shared(&[(9, 27), (9, 31)]), 2);
        assert_eq!(shared(&[(9, 27), (9, 40)]), 0);
        assert_eq!(shared(&[(9, 28), (9, 31)]), 0);
        assert_eq!(shared(&[(2, 27), (2, 31)]), 0);
    }
}
