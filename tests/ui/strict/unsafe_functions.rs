//! Unsafe functions, in a program of their own since the library forbids them.

#![deny(warnings, clippy::pedantic, clippy::nursery, unsafe_op_in_unsafe_fn)]

#[jfr::instrument(fields(?at))]
unsafe fn plain(at: *const u8) -> u8 {
    unsafe { at.read_volatile() }
}

#[jfr::instrument(ret)]
unsafe fn returning(at: *const u8) -> u8 {
    unsafe { plain(at) }
}

#[jfr::instrument(ret)]
async unsafe fn later(at: &u8) -> u8 {
    std::future::ready(unsafe { returning(at) }).await
}

#[jfr::instrument(ret)]
#[allow(unsafe_op_in_unsafe_fn)]
unsafe extern "C" fn without_a_block(at: *const u8) -> u8 {
    plain(at)
}

#[jfr::instrument]
fn main() {
    let value = unsafe { without_a_block(&1) };
    drop(unsafe { later(&value) });
}
