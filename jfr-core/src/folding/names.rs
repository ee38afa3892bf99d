//! Names the frames that a dead run had not, as far as that is cheap enough for a running program.
//! The others stay offsets, which `rjfr symbolize` can name.

use jfr_format::module::Module;
use jfr_format::write::Frame;

use crate::FrameNames;

#[cfg(target_os = "linux")]
pub(super) fn namer(detail: FrameNames) -> impl FnMut(&Module, u64) -> Vec<(Frame, bool)> {
    /// All debug info of a binary may be read.
    const LARGEST_BINARY: u64 = 100 << 20;
    let mut originals = jfr_symbols::Originals::default();
    move |module, address| {
        let is_small = || module.path.metadata().is_ok_and(|file| file.len() <= LARGEST_BINARY);
        let is_wanted = detail == FrameNames::Lines && is_small();
        if is_wanted { originals.frames(module, address) } else { Vec::new() }
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn namer(_: FrameNames) -> impl FnMut(&Module, u64) -> Vec<(Frame, bool)> {
    |_, _| Vec::new()
}
