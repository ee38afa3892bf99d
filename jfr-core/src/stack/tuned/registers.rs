//! The registers that a walk starts from.

use super::arch;

#[derive(Debug)]
pub(in crate::stack) struct Registers {
    /// Like a return address, this points just past an instruction of its function.
    pub(super) ip: usize,
    pub(super) sp: usize,
    /// The frame pointer's register. It holds a frame pointer only if the unwind rule says so.
    pub(super) fp: usize,
}

impl Registers {
    #[inline(always)]
    pub(in crate::stack) fn here() -> Self {
        arch::registers()
    }

    #[inline(always)]
    pub(in crate::stack) fn frame_end(&self) -> usize {
        self.sp
    }
}
