//! The memory of the process and of the machine.

use super::each_period;
use super::procfs::{self, PolledFile, number};
use crate::Event;

/// The physical memory that the process holds
#[derive(Event)]
#[jfr(name = "jdk.ResidentSetSize", label = "Resident Set Size")]
#[jfr(category("Java Virtual Machine", "Memory"), period = "1 s", stack_trace = false)]
struct ResidentSetSize {
    #[jfr(label = "Resident Set Size", data_amount)]
    size: u64,
    #[jfr(label = "Resident Set Size Peak Value", data_amount)]
    peak: u64,
}

/// The machine's physical memory
#[derive(Event)]
#[jfr(name = "jdk.PhysicalMemory", label = "Physical Memory")]
#[jfr(category("Operating System", "Memory"), period = "everyChunk", stack_trace = false)]
struct PhysicalMemory {
    #[jfr(name = "totalSize", label = "Total Size", data_amount)]
    total: u64,
    /// Without the caches that the kernel can give up
    #[jfr(name = "usedSize", label = "Used Size", data_amount)]
    used: u64,
}

pub(super) fn install() {
    let mut status = PolledFile::new("/proc/self/status");
    each_period(move || {
        // The user's groups come first, and may be many.
        let text = status.read(16 << 10)?;
        let text = &text[text.find("\nVmHWM")?..];
        Some(ResidentSetSize { size: number(text, "VmRSS")?, peak: number(text, "VmHWM")? })
    });
    each_period(|| {
        let text = procfs::read("/proc/meminfo")?;
        let total = number(&text, "MemTotal")?;
        Some(PhysicalMemory { total, used: total.saturating_sub(number(&text, "MemAvailable")?) })
    });
}
