//! Frames and addresses that only AArch64 has.

use std::arch::naked_asm;
use std::sync::mpsc;
use std::thread;

use crate::stack::tuned::check::Premises;
use crate::stack::tuned::tests::Rig;
use crate::stack::tuned::walker::Premise;

type Callback<'a> = &'a mut dyn FnMut();

/// Calls `back` from a frame like GCC's with `-mbranch-protection` and 16 KiB of locals.
#[unsafe(naked)]
extern "C" fn signing(back: &mut Callback<'_>) {
    extern "C" fn call(back: &mut Callback<'_>) {
        back();
    }
    naked_asm!(
        ".cfi_startproc",
        "hint #25", // paciasp
        ".cfi_negate_ra_state",
        "sub sp, sp, #16384",
        "stp x29, x30, [sp]",
        ".cfi_def_cfa_offset 16384",
        ".cfi_offset x29, -16384",
        ".cfi_offset x30, -16376",
        "mov x29, sp",
        "bl {call}",
        "ldp x29, x30, [sp]",
        "add sp, sp, #16384",
        "hint #29", // autiasp
        "ret",
        ".cfi_endproc",
        call = sym call,
    )
}

/// A signature depends on the stack pointer, so each thread has another.
#[test]
fn a_signed_return_address_is_walked_once_for_all_threads() {
    let rig = Rig::new();
    let visit = || {
        // The first capture only teaches the thread its bounds.
        rig.visit(0, 0);
        let mut was_recalled = None;
        let mut back: Callback<'_> = &mut || was_recalled = Some(rig.visit_and_compare());
        signing(&mut back);
        was_recalled.unwrap()
    };
    // A thread keeps its stack until it is joined.
    let recalled = thread::scope(|scope| {
        let in_turn = [(); 4].map(|()| {
            let (send, receive) = mpsc::channel();
            (scope.spawn(move || send.send(visit()).unwrap()), receive.recv().unwrap())
        });
        in_turn.map(|(_, was_recalled)| was_recalled)
    });
    assert_eq!(recalled, [false, true, true, true]);
}

/// Linux on AArch64 loads code at such addresses. An emulator on x86-64 cannot, so no other test sees them.
#[test]
fn an_address_of_48_bits_can_be_checked() {
    let check = |address| Premises::default().add(Premise::ReturnAddress { slot: 1, address });
    let [program, library] = [0xaaaa_c0de_1234, 0xffff_c0de_1234].map(check);
    assert!(program.is_some() && library.is_some() && program != library);
}
