//! The CPU's counter, where there is one that can serve as a clock.

#![allow(unsafe_code)]

pub(super) use platform::{is_trusted, read, stated_rate};

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod platform {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    /// Whether the counter runs at one rate in every power state, and the kernel, which watches it
    /// for differences between cores, keeps its own time with it.
    pub(in crate::base::clock) fn is_trusted() -> bool {
        const POWER_FEATURES: u32 = 0x8000_0007;
        let invariant =
            __cpuid(0x8000_0000).eax >= POWER_FEATURES && __cpuid(POWER_FEATURES).edx & 1 << 8 != 0;
        let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
        let read_source = || std::fs::read_to_string(source);
        invariant
            && crate::base::descriptors::run(read_source).is_ok_and(|name| name.trim() == "tsc")
    }

    pub(in crate::base::clock) fn stated_rate() -> Option<u64> {
        None
    }

    #[inline(always)]
    pub(in crate::base::clock) fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }
}

#[cfg(all(target_os = "linux", target_arch = "aarch64"))]
mod platform {
    use std::arch::asm;

    /// The architecture demands one steady counter for all cores. Where a processor reads it
    /// wrongly, the kernel traps the read and answers it.
    pub(in crate::base::clock) fn is_trusted() -> bool {
        true
    }

    /// The ticks in a second, according to the firmware.
    pub(in crate::base::clock) fn stated_rate() -> Option<u64> {
        let rate;
        // SAFETY: Linux lets every program read this register.
        unsafe {
            asm!("mrs {}, cntfrq_el0", out(reg) rate, options(nomem, nostack, preserves_flags))
        };
        Some(rate)
    }

    /// Like `rdtsc`, it does not wait for the instructions before it.
    #[inline(always)]
    pub(in crate::base::clock) fn read() -> u64 {
        let ticks;
        // SAFETY: Linux lets every program read this register.
        unsafe { asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
        ticks
    }
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod platform {
    pub(in crate::base::clock) fn is_trusted() -> bool {
        false
    }

    pub(in crate::base::clock) fn stated_rate() -> Option<u64> {
        None
    }

    #[inline(always)]
    pub(in crate::base::clock) fn read() -> u64 {
        0
    }
}
