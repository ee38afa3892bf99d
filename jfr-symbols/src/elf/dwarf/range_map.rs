//! A compact index from ranges of addresses to numbers. The ranges may overlap.

use gimli::{Error, Range, Result};

#[derive(Default)]
pub(super) struct RangeMapBuilder(Vec<MappedRange>);

pub(super) struct RangeMap {
    by_start: Vec<MappedRange>,
    /// The size of the largest range, which bounds how far back a search must look.
    largest: u32,
}

struct MappedRange {
    start: u64,
    size: u32,
    value: u32,
}

impl RangeMapBuilder {
    /// Adds a range. One at address 0 is left out: linkers put there the code that they dropped.
    pub(super) fn add(&mut self, range: Range, value: u32) -> Result<()> {
        if range.begin == 0 || range.begin >= range.end {
            return Ok(());
        }
        let size = u32::try_from(range.end - range.begin).unwrap_or(u32::MAX);
        self.0.try_reserve(1).map_err(|_| Error::Io)?;
        self.0.push(MappedRange { start: range.begin, size, value });
        Ok(())
    }

    /// Adds a range, or extends the last one if that has the same value and ends within `gap` of it.
    pub(super) fn add_or_extend(&mut self, range: Range, value: u32, gap: u64) -> Result<()> {
        if let Some(last) = self.0.last_mut()
            && last.value == value
            && let Some(distance) = range.begin.checked_sub(last.start)
            && distance <= u64::from(last.size) + gap
            && let Ok(size) = u32::try_from(range.end.saturating_sub(last.start))
        {
            last.size = last.size.max(size);
            return Ok(());
        }
        self.add(range, value)
    }

    pub(super) fn finish(self) -> RangeMap {
        let mut by_start = self.0;
        by_start.shrink_to_fit();
        by_start.sort_unstable_by_key(|item| (item.start, item.value));
        let largest = by_start.iter().map(|item| item.size).max().unwrap_or(0);
        RangeMap { by_start, largest }
    }
}

impl RangeMap {
    /// The values of the ranges that hold `address`, beginning with the range that starts last.
    pub(super) fn covering(&self, address: u64) -> impl Iterator<Item = u32> {
        let before = &self.by_start[..self.by_start.partition_point(|item| item.start <= address)];
        (before.iter().rev())
            .take_while(move |item| address - item.start < u64::from(self.largest))
            .filter(move |item| address - item.start < u64::from(item.size))
            .map(|item| item.value)
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(&*self.by_start)
    }
}
