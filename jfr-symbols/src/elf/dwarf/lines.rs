//! Finds the source file and the line of an address in a unit's line table.

use gimli::{CompleteLineProgram, LineRow, LineSequence, Range, Reader, Result};

use super::UnitRef;
use crate::elf::bytes::SectionReader;

/// A place in the source.
#[derive(Clone, Copy, Default)]
pub(super) struct SourceLocation {
    /// An index into the unit's list of files.
    pub(super) file: Option<u64>,
    pub(super) line: Option<u32>,
}

impl SourceLocation {
    fn of(row: &LineRow) -> Self {
        Self { file: Some(row.file_index()), line: row.line().map(|line| line.get() as u32) }
    }
}

/// Where the sequences of a line table are. As a rule, each function has one of its own.
#[derive(Default)]
pub(super) struct Lines {
    program: Option<CompleteLineProgram<SectionReader>>,
    by_start: Vec<LineSequence<SectionReader>>,
}

impl Lines {
    pub(super) fn of(unit: UnitRef<'_>) -> Result<Self> {
        let Some(program) = unit.line_program.clone() else { return Ok(Self::default()) };
        let (program, mut by_start) = program.sequences()?;
        // Linkers put the code that they dropped at address 0.
        by_start.retain(|sequence| sequence.start != 0 && sequence.start < sequence.end);
        by_start.shrink_to_fit();
        by_start.sort_unstable_by_key(|sequence| sequence.start);
        Ok(Self { program: Some(program), by_start })
    }

    pub(super) fn ranges(&self) -> impl Iterator<Item = Range> {
        self.by_start.iter().map(|sequence| Range { begin: sequence.start, end: sequence.end })
    }

    pub(super) fn at(&self, address: u64) -> Result<Option<SourceLocation>> {
        let (Some(program), Some(sequence)) = (&self.program, self.sequence_at(address)) else {
            return Ok(None);
        };
        let mut location = None;
        let mut rows = program.resume_from(sequence);
        while let Some((_, row)) = rows.next_row()?
            && row.address() <= address
        {
            location = Some(SourceLocation::of(row));
        }
        Ok(location)
    }

    /// The rows that begin in `ranges`, with their addresses. The ranges must be of one function.
    pub(super) fn rows_in(&self, ranges: &[Range]) -> Result<Vec<(u64, SourceLocation)>> {
        let sequence = ranges.first().and_then(|range| self.sequence_at(range.begin));
        let (Some(program), Some(sequence)) = (&self.program, sequence) else {
            return Ok(Vec::new());
        };
        let end = ranges.iter().map(|range| range.end).max().unwrap_or_default();
        let mut found = Vec::new();
        let mut rows = program.resume_from(sequence);
        while let Some((_, row)) = rows.next_row()?
            && row.address() < end
        {
            if ranges.iter().any(|range| (range.begin..range.end).contains(&row.address())) {
                found.push((row.address(), SourceLocation::of(row)));
            }
        }
        // Of several rows at one address, only the last has any code.
        found.reverse();
        found.dedup_by_key(|(address, _)| *address);
        Ok(found)
    }

    fn sequence_at(&self, address: u64) -> Option<&LineSequence<SectionReader>> {
        let before = &self.by_start[..self.by_start.partition_point(|it| it.start <= address)];
        before.last().filter(|sequence| address < sequence.end)
    }

    /// The path of the file with this index.
    pub(super) fn path(&self, unit: UnitRef<'_>, file: Option<u64>) -> Result<Option<String>> {
        let (Some(program), Some(index)) = (&self.program, file) else { return Ok(None) };
        let header = program.header();
        let Some(file) = header.file(index) else { return Ok(None) };
        // Directory 0 is the one in which the compiler ran.
        let directory = file.directory(header).filter(|_| file.directory_index() != 0);
        let directory = directory.map(|name| unit.attr_string(name)).transpose()?;
        let name = unit.attr_string(file.path_name())?;
        let mut path = String::new();
        for part in [&unit.comp_dir, &directory, &Some(name)].into_iter().flatten() {
            let part = part.to_string_lossy()?;
            if is_absolute(&part) {
                path.clear();
            } else if !path.is_empty() && !path.ends_with(['/', '\\']) {
                path.push('/');
            }
            path.push_str(&part);
        }
        Ok(Some(path))
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(&*self.by_start)
    }
}

/// The program may have been compiled on Unix or on Windows.
fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}
