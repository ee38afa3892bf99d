//! Names the frames that a dead process has left, from the modules that this one has loaded too.

use jfr_format::module::{Module, Shown};
use jfr_format::write::Frame;

use super::{FrameNames, Namer, module_changes, modules, unnamed};

/// A namer for the addresses of another process. Dropping it frees what it has loaded.
pub(crate) struct OtherRun {
    namer: Namer,
    loaded: Vec<Module>,
    changes: u64,
}

impl OtherRun {
    /// Makes a namer, without reading any file.
    pub(crate) fn new(detail: FrameNames) -> Self {
        Self { namer: Namer::new(detail), changes: module_changes(), loaded: modules() }
    }

    /// The frames at `offset` in the other process's `module`. There are none unless this process has
    /// loaded the same build.
    pub(crate) fn frames(&mut self, module: &Module, offset: u64) -> Vec<(Frame, Shown)> {
        let changes = module_changes();
        if self.changes != changes {
            self.changes = changes;
            self.loaded = modules();
        }
        let address_in = |own: &Module| {
            let address = own.bias.wrapping_add(offset);
            (own.is_same_build(module) && own.addresses.contains(&address)).then_some(address)
        };
        let Some(address) = self.loaded.iter().find_map(address_in) else { return Vec::new() };
        let return_address = address as usize + 1;
        let mut frames = self.namer.name(return_address).frames;
        frames.retain(|named| named.frame != unnamed(return_address));
        frames.into_iter().map(|named| (named.frame, named.shown)).collect()
    }
}

impl Drop for OtherRun {
    fn drop(&mut self) {
        self.namer.release();
    }
}
