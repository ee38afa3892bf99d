//! The CPU's counter, where there is one that can serve as a clock.

#![allow(unsafe_code)]

pub(super) use platform::{is_trusted, read};

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod platform {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    /// Whether the counter runs at one rate in every power state, and the kernel, which watches it
    /// for differences between cores, keeps its own time with it.
    pub(in crate::clock) fn is_trusted() -> bool {
        const POWER_FEATURES: u32 = 0x8000_0007;
        let invariant =
            __cpuid(0x8000_0000).eax >= POWER_FEATURES && __cpuid(POWER_FEATURES).edx & 1 << 8 != 0;
        let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
        invariant && std::fs::read_to_string(source).is_ok_and(|name| name.trim() == "tsc")
    }

    #[inline(always)]
    pub(in crate::clock) fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod platform {
    pub(in crate::clock) fn is_trusted() -> bool {
        false
    }

    #[inline(always)]
    pub(in crate::clock) fn read() -> u64 {
        0
    }
}
