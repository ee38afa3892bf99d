//! Gives a mended chunk the stacks that its events refer to.

use std::collections::HashMap;

use super::buffers::StackTable;
use super::frames::{self, Allowance, Lender};
use super::mended::Mended;
use crate::module::{Module, Namer, Shown};
use crate::raw;
use crate::write::{FrameRef, Methods};

/// More than both generations of the table can hold. Damaged extents could overlap without end.
const MOST_FRAMES: usize = 1 << 23;

/// The most bytes of names that one recovery copies from chunk to chunk.
const MOST_NAME_BYTES: usize = 32 << 20;

pub(super) struct Stacks<'a> {
    table: Option<StackTable<'a>>,
    modules: Vec<Module>,
    name: Namer<'a>,
    /// One for all chunks, so that its keys keep their meaning.
    methods: Methods,
    frames: HashMap<u64, Vec<(FrameRef, Shown)>>,
    /// One for all chunks too, so that many small ones cannot each cost what a large one does.
    allowance: Allowance,
    /// How many were nowhere to be found.
    pub(super) missing: u64,
}

impl<'a> Stacks<'a> {
    pub(super) fn new(
        table: Option<StackTable<'a>>,
        modules: Vec<Module>,
        name: Namer<'a>,
    ) -> Self {
        Self {
            table,
            modules,
            name,
            methods: Methods::default(),
            frames: HashMap::new(),
            allowance: Allowance { frames: MOST_FRAMES, name_bytes: MOST_NAME_BYTES },
            missing: 0,
        }
    }

    /// The names that the process has found come first: the binary may be gone by now.
    pub(super) fn complete(&mut self, chunk: &mut Mended<'_>, earlier: Option<&raw::Chunk>) {
        let (mut room, mut lender) = (MOST_FRAMES, earlier.map(Lender::new));
        for &key in &chunk.stacks {
            if chunk.has_stack(key) {
                continue;
            }
            let found = (room > 0).then(|| {
                let lend =
                    |it: &mut Lender<'_>| it.stack(key, &mut self.methods, &mut self.allowance);
                lender.as_mut().and_then(lend).or_else(|| self.look_up(key))
            });
            let Some((frames, truncated)) = found.flatten() else {
                self.missing += 1;
                continue;
            };
            room = room.saturating_sub(frames.len());
            chunk.pools.add_stack(key, truncated, &frames, &self.methods);
        }
    }

    fn look_up(&mut self, key: u64) -> Option<(Vec<FrameRef>, bool)> {
        let (addresses, truncated) = self.table.as_ref()?.get(key)?;
        let mut stack = Vec::new();
        for address in addresses {
            let frames = self.frames.entry(address).or_insert_with(|| {
                let frames = frames::of_address(address, &self.modules, self.name).into_iter();
                frames.map(|(frame, shown)| (self.methods.intern(frame), shown)).collect()
            });
            for &(frame, shown) in frames.iter() {
                if shown.is_kept(stack.len()) {
                    stack.push(frame);
                }
            }
        }
        Some((stack, truncated))
    }
}
