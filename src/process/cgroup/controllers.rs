//! The files of each controller, which the two versions name and count differently.
//!
//! A limit may be set on a group above the process's own. That group is then the container, so that
//! use and limit can be compared.

use std::time::Duration;

use super::ControlGroup;
use super::Version::{V1, V2};
use crate::process::procfs::number;

const SHARES_PER_CPU: u64 = 1024;

pub(crate) struct MemoryController(ControlGroup);

impl MemoryController {
    pub(crate) fn limiting(own: ControlGroup) -> Self {
        Self(own.with_least(|group| Self(group.clone()).limit()))
    }

    pub(crate) fn limit(&self) -> Option<u64> {
        self.either("memory.limit_in_bytes", "memory.max")
    }

    pub(crate) fn soft_limit(&self) -> Option<u64> {
        self.either("memory.soft_limit_in_bytes", "memory.low").filter(|&bytes| bytes > 0)
    }

    pub(crate) fn limit_with_swap(&self) -> Option<u64> {
        match self.0.version {
            V1 => self.0.number("memory.memsw.limit_in_bytes"),
            V2 => Some(self.limit()? + self.0.number("memory.swap.max")?),
        }
    }

    pub(crate) fn used(&self) -> Option<u64> {
        self.either("memory.usage_in_bytes", "memory.current")
    }

    pub(crate) fn used_with_swap(&self) -> Option<u64> {
        match self.0.version {
            V1 => self.0.number("memory.memsw.usage_in_bytes"),
            V2 => Some(self.used()? + self.0.number("memory.swap.current")?),
        }
    }

    pub(crate) fn failures(&self) -> Option<u64> {
        match self.0.version {
            V1 => self.0.number("memory.failcnt"),
            V2 => number(&self.0.read("memory.events")?, "max"),
        }
    }

    fn either(&self, first: &str, second: &str) -> Option<u64> {
        self.0.number(if self.0.version == V1 { first } else { second })
    }
}

pub(crate) struct Cpu(ControlGroup);

impl Cpu {
    pub(crate) fn limiting(own: ControlGroup) -> Self {
        Self(own.with_least(|group| {
            let cpu = Self(group.clone());
            Some((cpu.quota()?.div_duration_f64(cpu.slice()?) * 1e6) as u64)
        }))
    }

    pub(crate) fn quota(&self) -> Option<Duration> {
        let file = if self.0.version == V1 { "cpu.cfs_quota_us" } else { "cpu.max" };
        self.0.number(file).map(Duration::from_micros)
    }

    pub(crate) fn slice(&self) -> Option<Duration> {
        let (file, word) =
            if self.0.version == V1 { ("cpu.cfs_period_us", 0) } else { ("cpu.max", 1) };
        self.0.word(file, word).map(Duration::from_micros)
    }

    /// The group's weight against others, unless it has the default weight.
    pub(crate) fn shares(&self) -> Option<u64> {
        match self.0.version {
            V1 => self.0.number("cpu.shares").filter(|&shares| shares != SHARES_PER_CPU),
            V2 => shares_of_weight(self.0.number("cpu.weight").filter(|&weight| weight != 100)?),
        }
    }

    /// The slices so far, those in which the quota was spent, and the time lost by that.
    pub(crate) fn throttling(&self) -> Option<(u64, Option<u64>, Option<Duration>)> {
        let stat = self.0.read("cpu.stat")?;
        let time = match self.0.version {
            V1 => number(&stat, "throttled_time").map(Duration::from_nanos),
            V2 => number(&stat, "throttled_usec").map(Duration::from_micros),
        };
        Some((number(&stat, "nr_periods")?, number(&stat, "nr_throttled"), time))
    }
}

/// The shares that a container was given, as the JDK reports them.
///
/// Container runtimes map the shares 2 to 262,144 onto the weights 1 to 10,000. That loses
/// precision, so the way back is rounded to whole CPUs, of which there is at least one.
fn shares_of_weight(weight: u64) -> Option<u64> {
    let shares = weight.checked_mul(262_142)? / 9_999 + 2;
    let cpus = (shares + SHARES_PER_CPU / 2 - 1) / SHARES_PER_CPU;
    Some(cpus.max(1) * SHARES_PER_CPU)
}

/// The accounting of CPU time, which in version 1 is a controller of its own.
pub(crate) struct Usage(ControlGroup);

impl Usage {
    pub(crate) fn new(own: ControlGroup) -> Self {
        Self(Cpu::limiting(own).0)
    }

    /// All the time so far, and its parts in user mode and in the kernel.
    pub(crate) fn times(&self) -> Option<(Duration, [Option<Duration>; 2])> {
        let [total, user, system] = match self.0.version {
            V1 => ["cpuacct.usage", "cpuacct.usage_user", "cpuacct.usage_sys"]
                .map(|file| self.0.number(file).map(Duration::from_nanos)),
            V2 => {
                let stat = self.0.read("cpu.stat")?;
                ["usage_usec", "user_usec", "system_usec"]
                    .map(|key| number(&stat, key).map(Duration::from_micros))
            }
        };
        Some((total?, [user, system]))
    }
}
