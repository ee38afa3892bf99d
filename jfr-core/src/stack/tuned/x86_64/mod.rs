//! What the tuned unwinder must know about x86-64.
#![allow(unsafe_code)]

use std::arch::asm;

use gimli::{Register, X86_64};

pub(super) const STACK_POINTER: Register = X86_64::RSP;
pub(super) const FRAME_POINTER: Register = X86_64::RBP;
pub(super) const RETURN_ADDRESS: Register = X86_64::RA;

/// The registers that a walk starts from.
#[derive(Debug)]
pub(in crate::stack) struct Registers {
    /// Like a return address, this points just past an instruction of its function.
    pub(super) ip: usize,
    pub(super) sp: usize,
    /// Means something only where the function's unwind rule says so.
    pub(super) fp: usize,
}

impl Registers {
    #[inline(always)]
    pub(in crate::stack) fn here() -> Self {
        let (ip, sp, fp);
        // SAFETY: It only copies registers. `rbp` is read first, in case it is also an output.
        unsafe {
            asm!(
                "mov {fp}, rbp",
                "mov {sp}, rsp",
                "lea {ip}, [rip]",
                fp = out(reg) fp,
                sp = out(reg) sp,
                ip = out(reg) ip,
                options(nomem, nostack, preserves_flags),
            );
        }
        Self { ip, sp, fp }
    }

    #[inline(always)]
    pub(in crate::stack) fn frame_end(&self) -> usize {
        self.sp
    }
}

/// Reads the word `index` words above `base`.
///
/// It may belong to any frame, and be padding or borrowed, so Rust code could not read it soundly.
///
/// # Safety
///
/// The word must be mapped and readable.
#[inline(always)]
pub(super) unsafe fn load(base: usize, index: usize) -> usize {
    let word;
    // SAFETY: The caller vouches for the address.
    unsafe {
        asm!(
            "mov {word}, qword ptr [{base} + 8 * {index}]",
            word = lateout(reg) word,
            base = in(reg) base,
            index = in(reg) index,
            options(readonly, nostack, preserves_flags),
        );
    }
    word
}
