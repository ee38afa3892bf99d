//! Parses compilation units when they are needed, and keeps those that were used last.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use gimli::{DebugInfoOffset, Error, FileEntry, Result, UnitOffset};

use super::futures::Futures;
use super::lines::Lines;
use super::range_map::RangeMap;
use super::unit_index::UnitIndex;
use super::{Dwarf, UnitRef, functions};
use crate::elf::bytes::SectionReader;

/// About what a unit's table of abbreviations takes. `gimli` does not tell.
const ABBREVIATIONS_MEMORY: usize = 16 << 10;

pub(super) struct Units {
    dwarf: Dwarf,
    index: UnitIndex,
    /// The unit that was used last is at the front.
    recent: RefCell<VecDeque<Rc<CompilationUnit>>>,
    memory_limit: usize,
}

pub(super) struct CompilationUnit {
    number: u32,
    parsed: gimli::Unit<SectionReader>,
    /// Stays empty in a unit that is needed only for the name of an inlined function.
    code: OnceCell<CodeIndex>,
    /// Stays empty until an async body in the unit lacks its name.
    futures: OnceCell<Futures>,
}

/// Where a unit's functions and lines are, by address.
pub(super) struct CodeIndex {
    /// Maps an address to the offset of its function's entry in the unit.
    pub(super) functions: RangeMap,
    pub(super) lines: Lines,
}

impl Units {
    pub(super) fn new(dwarf: Dwarf, index: UnitIndex, memory_limit: usize) -> Self {
        Self { dwarf, index, recent: RefCell::default(), memory_limit }
    }

    /// The numbers of the units in which to look for `address`, in the order of the file.
    pub(super) fn that_may_cover(&self, address: u64) -> Vec<u32> {
        let mut numbers = Vec::from_iter(self.index.by_address.covering(address));
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }

    pub(super) fn get(&self, number: u32) -> Result<Rc<CompilationUnit>> {
        let unit = match self.take(number) {
            Some(unit) => unit,
            None => {
                let offset = self.index.offsets[number as usize];
                let parsed = self.dwarf.unit(self.dwarf.debug_info.header_from_offset(offset)?)?;
                Rc::new(CompilationUnit {
                    number,
                    parsed,
                    code: OnceCell::new(),
                    futures: OnceCell::new(),
                })
            }
        };
        self.recent.borrow_mut().push_front(Rc::clone(&unit));
        Ok(unit)
    }

    /// The unit that holds an offset of `.debug_info`, and the same offset within that unit.
    pub(super) fn holding(
        &self,
        offset: DebugInfoOffset,
    ) -> Result<(Rc<CompilationUnit>, UnitOffset)> {
        let missing = Error::NoEntryAtGivenOffset(offset.0 as u64);
        let after = self.index.offsets.partition_point(|&start| start <= offset);
        let unit = self.get(after.checked_sub(1).ok_or(missing)? as u32)?;
        let within = offset.to_unit_offset(&unit.parsed.header).ok_or(missing)?;
        Ok((unit, within))
    }

    pub(super) fn parsed<'a>(&'a self, unit: &'a CompilationUnit) -> UnitRef<'a> {
        unit.parsed.unit_ref(&self.dwarf)
    }

    /// Drops the units that were used longest ago, until the others fit the limit. `current` does
    /// not count and always stays, since the next address is most likely in it too.
    pub(super) fn trim_around(&self, current: &Rc<CompilationUnit>) {
        self.take(current.number);
        let mut recent = self.recent.borrow_mut();
        let mut memory: usize = recent.iter().map(|unit| unit.memory()).sum();
        while memory > self.memory_limit
            && let Some(oldest) = recent.pop_back()
        {
            memory -= oldest.memory();
        }
        recent.push_front(Rc::clone(current));
    }

    /// Removes a unit from the cache, if it is there.
    fn take(&self, number: u32) -> Option<Rc<CompilationUnit>> {
        let mut recent = self.recent.borrow_mut();
        let place = recent.iter().position(|unit| unit.number == number)?;
        recent.remove(place)
    }
}

impl CompilationUnit {
    /// The index of the unit's functions and lines. The first call reads through the whole unit.
    pub(super) fn code(&self, parsed: UnitRef<'_>) -> Result<&CodeIndex> {
        if let Some(code) = self.code.get() {
            return Ok(code);
        }
        let code = CodeIndex { functions: functions::index(parsed)?, lines: Lines::of(parsed)? };
        Ok(self.code.get_or_init(|| code))
    }

    /// The futures that the unit drops, or none if it is damaged. The first call reads the whole unit.
    pub(super) fn futures(&self, units: &Units, lines: &Lines) -> &Futures {
        self.futures
            .get_or_init(|| Futures::of(units, units.parsed(self), lines).unwrap_or_default())
    }

    fn memory(&self) -> usize {
        let files =
            self.parsed.line_program.as_ref().map_or(0, |it| it.header().file_names().len());
        // The list of files has grown by doubling, and `Lines` has a copy of it.
        let files = 3 * files * size_of::<FileEntry<SectionReader>>();
        let code = self.code.get().map_or(0, |code| code.functions.memory() + code.lines.memory());
        ABBREVIATIONS_MEMORY + files + code + self.futures.get().map_or(0, Futures::memory)
    }
}
