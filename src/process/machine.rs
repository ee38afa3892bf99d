//! The operating system and the processors.

use std::collections::HashSet;
use std::env;

use super::jdk_values::MISSING;
use super::procfs::{self, values};
use super::{constant, os};
use crate::Event;

/// The operating system that the process runs on
#[derive(Event)]
#[jfr(name = "jdk.OSInformation", label = "OS Information", category("Operating System"))]
#[jfr(period = "beginChunk", stack_trace = false)]
struct OsInformation {
    #[jfr(name = "osVersion", label = "OS Version")]
    version: String,
}

/// Whether the machine is a virtual one
#[derive(Event)]
#[jfr(name = "jdk.VirtualizationInformation", label = "Virtualization Information")]
#[jfr(category("Operating System"), period = "beginChunk", stack_trace = false)]
struct Virtualization {
    #[label("Name")]
    name: String,
}

/// The machine's processors
#[derive(Event, Debug, PartialEq)]
#[jfr(name = "jdk.CPUInformation", label = "CPU Information")]
#[jfr(category("Operating System", "Processor"), period = "beginChunk", stack_trace = false)]
struct CpuInformation {
    #[label("Type")]
    cpu: &'static str,
    #[label("Description")]
    description: Option<String>,
    #[label("Sockets")]
    sockets: i32,
    #[label("Cores")]
    cores: i32,
    #[jfr(name = "hwThreads", label = "Hardware Threads")]
    hardware_threads: i32,
}

pub(super) fn install() {
    constant(|| {
        let system = os::version()?;
        let release = procfs::read("/etc/os-release").unwrap_or_default();
        let version = match values(&release, "PRETTY_NAME").next() {
            Some(name) => format!("{}, {system}", name.trim_matches(['"', '\''])),
            None => system,
        };
        Some(OsInformation { version })
    });
    constant(|| Some(Virtualization { name: virtualization()? }));
    constant(|| {
        Some(processors(&procfs::read("/proc/cpuinfo").unwrap_or_default(), online_cpus()))
    });
}

/// The machine's hardware threads, whatever share of them this process may use.
pub(super) fn online_cpus() -> usize {
    // musl's `sysconf` counts only the CPUs of the affinity mask, so the kernel's files come first.
    let listed = || count_listed(&procfs::read("/sys/devices/system/cpu/online")?);
    let described = || Some(values(&procfs::read("/proc/cpuinfo")?, "processor").count());
    listed().or_else(described).filter(|&count| count > 0).unwrap_or_else(os::online_cpus)
}

/// Counts the CPUs in a list such as `0-3,8`.
fn count_listed(list: &str) -> Option<usize> {
    let count_range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(last.parse::<usize>().ok()?.checked_sub(first.parse().ok()?)? + 1)
    };
    list.trim().split(',').map(count_range).sum()
}

fn virtualization() -> Option<String> {
    let cpus = procfs::read("/proc/cpuinfo")?;
    let flags = values(&cpus, "flags").next().unwrap_or_default();
    if !flags.split(' ').any(|flag| flag == "hypervisor") {
        return Some("No virtualization detected".to_owned());
    }
    let maker =
        ["/sys/hypervisor/type", "/sys/class/dmi/id/sys_vendor"].iter().find_map(procfs::read);
    Some(
        maker.map_or("Virtual machine".into(), |name| format!("Virtual machine ({})", name.trim())),
    )
}

fn processors(cpuinfo: &str, online: usize) -> CpuInformation {
    let sockets = || values(cpuinfo, "physical id");
    let cores = sockets().zip(values(cpuinfo, "core id"));
    let known = |count: usize| if count > 0 { count as i32 } else { MISSING as i32 };
    CpuInformation {
        cpu: env::consts::ARCH,
        description: values(cpuinfo, "model name").next().map(str::to_owned),
        sockets: known(sockets().collect::<HashSet<_>>().len()),
        cores: known(cores.collect::<HashSet<_>>().len()),
        hardware_threads: online as i32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_cpus_has_ranges_and_single_ones() {
        assert_eq!(count_listed("0\n"), Some(1));
        assert_eq!(count_listed("0-3,8,10-11\n"), Some(7));
        assert_eq!([count_listed(""), count_listed("3-1")], [None, None]);
    }

    #[test]
    fn cores_are_counted_across_sockets_and_hardware_threads() {
        let entry = |cpu| {
            let socket = cpu / 4;
            let core = cpu % 2;
            format!(
                "model\t\t: 2\nmodel name\t: Chip 9\nphysical id\t: {socket}\ncore id\t\t: {core}\n\n"
            )
        };
        let found = processors(&(0..8).map(entry).collect::<String>(), 8);
        assert_eq!((found.sockets, found.cores), (2, 4));
        assert_eq!(found.description.as_deref(), Some("Chip 9"));
    }

    #[test]
    fn what_an_arm_kernel_leaves_out_is_missing() {
        let found = processors("processor\t: 0\nBogoMIPS\t: 243.75\nCPU part\t: 0xd0c\n", 1);
        assert_eq!((found.description, found.sockets, found.cores), (None, -1, -1));
    }
}
