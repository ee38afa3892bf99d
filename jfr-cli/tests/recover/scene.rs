//! Leftovers in a known state, and the means to change them.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use jfr_format::leftovers::layout::{self, Region, RegionTable, head};
use jfr_format::leftovers::{Progress, Run};
use jfr_testing::workplace::Workplace;

use crate::victim::{Victim, inside, only, ticks};

/// A dead run with 100 ticks in a finished chunk, and 100 that are only in its one busy block.
pub(crate) struct Scene {
    pub(crate) place: Workplace,
    pub(crate) chunks: [String; 2],
    pub(crate) buffers: String,
    /// The block's offset.
    pub(crate) block: u64,
}

impl Scene {
    pub(crate) fn new() -> Self {
        // Another try is needed only if the recorder has drained between the last ticks and the kill.
        std::iter::repeat_with(Self::attempt).take(200).flatten().next().unwrap()
    }

    fn attempt() -> Option<Self> {
        let place = Workplace::new();
        Victim::with(&place, "framenames=off").tell("tick 100, hand over, rotate, tick 100").kill();
        let [first, second, _run_file] = inside(&place, &only(&place, "repo")).try_into().ok()?;
        let mut scene =
            Self { buffers: only(&place, "shm"), chunks: [first, second], place, block: 0 };
        let bits = scene.word(scene.offset(Region::BlockStarts));
        let blocks = (0..64)
            .filter(|page| bits >> page & 1 == 1)
            .map(|page| scene.offset(Region::Arena) + page * layout::PAGE as u64);
        scene.block = blocks.max_by_key(|&block| scene.undrained(block).len())?;
        let alone = Run::open(&scene.place.path(&scene.buffers), None).unwrap();
        let mut file = File::create(scene.place.path("alone.jfr")).unwrap();
        let is_undrained = alone.recover(&mut file, &mut |_, _| Vec::new()).unwrap().size > 0
            && ticks(scene.place.path("alone.jfr")).len() == 100;
        is_undrained.then_some(scene)
    }

    pub(crate) fn file(&self, name: &str) -> File {
        File::options().read(true).write(true).open(self.place.path(name)).unwrap()
    }

    pub(crate) fn bytes(&self, offset: u64, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.file(&self.buffers).read_exact_at(&mut bytes, offset).unwrap();
        bytes
    }

    pub(crate) fn regions(&self) -> RegionTable {
        RegionTable::parse(&self.bytes(RegionTable::PLACE.start as u64, RegionTable::PLACE.len()))
    }

    /// Where a region begins in the buffers.
    pub(crate) fn offset(&self, region: Region) -> u64 {
        self.regions().get(region).start
    }

    pub(crate) fn word(&self, offset: u64) -> u64 {
        u64::from_le_bytes(self.bytes(offset, 8).try_into().unwrap())
    }

    pub(crate) fn set(&self, offset: u64, word: u64) {
        self.file(&self.buffers).write_all_at(&word.to_le_bytes(), offset).unwrap();
    }

    pub(crate) fn progress(&self, block: u64) -> Progress {
        Progress::unpack(self.word(block + head::PROGRESS as u64))
    }

    pub(crate) fn undrained(&self, block: u64) -> Vec<u8> {
        let (from, to) = (self.progress(block).drained, self.word(block + head::PUBLISHED as u64));
        self.bytes(block + from as u64, to as usize - from)
    }

    pub(crate) fn len(&self, name: &str) -> u64 {
        self.file(name).metadata().unwrap().len()
    }

    /// The ticks that are saved. With a `fault`, the command must name it and fail.
    #[track_caller]
    pub(crate) fn recover(&self, fault: Option<&str>) -> Vec<u64> {
        _ = fs::remove_file(self.place.path("out.jfr"));
        let outcome = self.place.rjfr("recover repo --output out.jfr");
        match fault {
            Some(fault) => outcome.fails(1, fault),
            None => _ = outcome.succeeds(),
        }
        ticks(self.place.path("out.jfr"))
    }
}
