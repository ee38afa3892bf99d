//! Decides how much detail fits into the address space that `RLIMIT_AS` leaves.
//!
//! Naming's large allocations may fail, but the failure of a small one would abort the process,
//! whether it is naming's or the host's. So naming steps back well before the limit.

use crate::base::os::address_space;
use crate::stack::names::FrameNames;

/// The free address space below which lines are given up: twice what they take.
const ROOM_FOR_LINES: u64 = 16 << 20;

/// The free address space below which frames stay addresses.
const ROOM_FOR_SYMBOLS: u64 = 4 << 20;

/// `wanted`, or less if address space is short.
pub(super) fn detail(wanted: FrameNames) -> FrameNames {
    match address_space::free() {
        Some(room) if room < ROOM_FOR_SYMBOLS => FrameNames::Off,
        Some(room) if room < ROOM_FOR_LINES && wanted == FrameNames::Lines => FrameNames::Symbols,
        _ => wanted,
    }
}
