//! Checkpoints, and the index of the constants in them.

use std::ops::Range;

use super::{ClassIndex, Fault, Metadata, Record};

/// The head of a record that holds constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// Where the record lies.
    pub record: Record,
    /// When the record was written.
    pub start_ticks: i64,
    /// The distance to the previous checkpoint: negative, or 0 in the first.
    pub delta: i64,
    /// Bit 1 says that it ends a flush.
    pub mask: u8,
    /// The offset of its count of pools.
    pub pools: usize,
}

impl Checkpoint {
    /// Reads the head of this record.
    pub fn parse(chunk: &[u8], record: Record) -> Result<Self, Fault> {
        if record.type_id != Record::CHECKPOINT {
            return Err(Fault::BrokenChain);
        }
        let mut cursor = record.cursor(chunk);
        let start_ticks = cursor.varint()?.cast_signed();
        let _duration = cursor.varint()?;
        let delta = cursor.varint()?.cast_signed();
        let mask = cursor.byte()?;
        Ok(Self { record, start_ticks, delta, mask, pools: cursor.position() })
    }

    /// The chain that ends with the checkpoint at `last`, from its beginning.
    pub(super) fn chain(chunk: &[u8], last: u64) -> Result<Vec<Self>, u64> {
        let mut chain = Vec::new();
        let mut offset = last;
        // Records do not overlap, so a chain that is larger than its chunk runs in a circle.
        let mut room = chunk.len();
        while offset != 0 {
            let record = usize::try_from(offset).ok().and_then(|at| Record::at(chunk, at).ok());
            let link = record.and_then(|record| Self::parse(chunk, record).ok()).ok_or(offset)?;
            room = room.checked_sub(link.record.size).ok_or(offset)?;
            chain.push(link);
            if link.delta == 0 {
                break;
            }
            offset = offset.checked_add_signed(link.delta).filter(|&at| at > 0).ok_or(offset)?;
        }
        chain.reverse();
        Ok(chain)
    }

    /// Shows `visit` each entry in recorded order, and gives the offset after the last.
    pub fn entries(
        &self,
        chunk: &[u8],
        metadata: &Metadata,
        mut visit: impl FnMut(ClassIndex, Entry),
    ) -> Result<usize, Fault> {
        let mut cursor = Record { payload: self.pools, ..self.record }.cursor(chunk);
        for _ in 0..cursor.count()? {
            let class = metadata.index_of(cursor.varint()?);
            for _ in 0..cursor.count()? {
                let class = class.ok_or(Fault::UndeclaredType)?;
                let key = cursor.varint()?;
                let start = cursor.position() as u32;
                metadata.skip_value(metadata[class].encoding, &mut cursor)?;
                visit(class, Entry { key, start, end: cursor.position() as u32 });
            }
        }
        Ok(cursor.position())
    }
}

/// One constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// The key by which events and other constants refer to this one.
    pub key: u64,
    start: u32,
    end: u32,
}

impl Entry {
    /// The offsets of its value.
    pub fn value(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Finds the constants of a chunk by class and key. Every entry is known to be whole.
#[derive(Clone, Debug, Default)]
pub struct Pools(Vec<Vec<Entry>>);

impl Pools {
    /// Indexes what can be read, and calls `damaged` for each checkpoint that has a fault.
    pub(super) fn index(
        chunk: &[u8],
        metadata: &Metadata,
        checkpoints: &[Checkpoint],
        mut damaged: impl FnMut(usize, Fault),
    ) -> Self {
        let mut pools = vec![Vec::new(); metadata.classes().len()];
        for checkpoint in checkpoints {
            let add = |class: ClassIndex, entry| pools[class.get()].push(entry);
            if let Err(fault) = checkpoint.entries(chunk, metadata, add) {
                damaged(checkpoint.record.offset, fault);
            }
        }
        for pool in &mut pools {
            pool.sort_unstable();
            pool.shrink_to_fit();
        }
        Self(pools)
    }

    /// All entries of this class, by key and then by offset. A key may occur more than once.
    pub fn entries(&self, class: ClassIndex) -> &[Entry] {
        &self.0[class.get()]
    }

    /// The entry with this key. If there are several, the first counts, as in the JDK.
    pub fn get(&self, class: ClassIndex, key: u64) -> Option<Entry> {
        let entries = self.entries(class);
        let first = entries.partition_point(|entry| entry.key < key);
        entries.get(first).copied().filter(|entry| entry.key == key)
    }
}
