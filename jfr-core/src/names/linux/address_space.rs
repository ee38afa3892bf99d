//! Decides how much detail fits into the address space that `RLIMIT_AS` leaves.
//!
//! Naming's large allocations may fail, but the failure of a small one would abort the process,
//! whether it is naming's or the host's. So naming steps back well before the limit.

#![allow(unsafe_code)]

use std::fs;

use crate::names::FrameNames;

/// The free address space below which lines are given up: twice what they take.
const ROOM_FOR_LINES: u64 = 16 << 20;

/// The free address space below which frames stay addresses.
const ROOM_FOR_SYMBOLS: u64 = 4 << 20;

/// `wanted`, or less if address space is short.
pub(super) fn affordable(wanted: FrameNames) -> FrameNames {
    match room() {
        Some(room) if room < ROOM_FOR_SYMBOLS => FrameNames::Off,
        Some(room) if room < ROOM_FOR_LINES && wanted == FrameNames::Lines => FrameNames::Symbols,
        _ => wanted,
    }
}

/// How many more bytes the process may map, if it has a limit and that can be found out.
fn room() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: The pointer is to a live value of the right type.
    let result = unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    if result != 0 || limit.rlim_cur == libc::RLIM_INFINITY {
        return None;
    }
    // SAFETY: It has no preconditions.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let sizes = fs::read_to_string("/proc/self/statm").ok()?;
    let mapped_pages: u64 = sizes.split(' ').next()?.parse().ok()?;
    #[allow(clippy::useless_conversion, reason = "a limit has 32 bits on some targets")]
    Some(u64::from(limit.rlim_cur).saturating_sub(mapped_pages * page_size))
}
