//! The operating system and the processors.

use std::collections::HashSet;
use std::env;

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
    sockets: Option<i32>,
    #[label("Cores")]
    cores: Option<i32>,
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
        Some(processors(&procfs::read("/proc/cpuinfo").unwrap_or_default(), os::online_cpus()))
    });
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
    let known = |count: usize| (count > 0).then_some(count as i32);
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
    fn cores_are_counted_across_sockets_and_hardware_threads() {
        let entry = |cpu| {
            let (socket, core) = (cpu / 4, cpu % 2);
            format!(
                "model\t\t: 2\nmodel name\t: Chip 9\nphysical id\t: {socket}\ncore id\t\t: {core}\n\n"
            )
        };
        let found = processors(&(0..8).map(entry).collect::<String>(), 8);
        assert_eq!((found.sockets, found.cores), (Some(2), Some(4)));
        assert_eq!(found.description.as_deref(), Some("Chip 9"));
    }

    #[test]
    fn what_an_arm_kernel_leaves_out_is_missing() {
        let found = processors("processor\t: 0\nBogoMIPS\t: 243.75\nCPU part\t: 0xd0c\n", 1);
        assert_eq!((found.description, found.sockets, found.cores), (None, None, None));
    }
}
