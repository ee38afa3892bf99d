//! How busy the process and the machine are.

use std::time::{Duration, Instant};

use super::machine::online_cpus;
use super::procfs::{MachineTicks, PolledFile};
use super::{each_period, os};
use crate::Event;

/// The kernel counts in ticks of up to this length, so a shorter time says nothing of a load.
pub(super) const SHORTEST: Duration = Duration::from_millis(10);

/// The cost of `/proc/stat` grows with the CPUs. It is read once a second for each this many.
const CPUS_EACH_SECOND: usize = 8;

/// The share of all the machine's CPUs that was used since the last such event
#[derive(Event)]
#[jfr(name = "jdk.CPULoad", label = "CPU Load", category("Operating System", "Processor"))]
#[jfr(period = "1 s", stack_trace = false)]
struct CpuLoad {
    /// By this process, in user mode
    #[jfr(name = "jvmUser", label = "JVM User", percentage)]
    user: f32,
    /// By this process, in the kernel
    #[jfr(name = "jvmSystem", label = "JVM System", percentage)]
    system: f32,
    #[jfr(name = "machineTotal", label = "Machine Total", percentage)]
    machine: Option<f32>,
}

pub(super) fn install() {
    let mut machine = None;
    let mut last: Option<(Instant, [Duration; 2])> = None;
    each_period(move || {
        let now = Instant::now();
        if last.is_some_and(|(then, _)| now - then < SHORTEST) {
            return None;
        }
        let times = os::process_cpu_times()?;
        let machine = machine.get_or_insert_with(Machine::new);
        let total = machine.load(now);
        let (then, before) = last.replace((now, times))?;
        let used = [0, 1].map(|mode| times[mode].saturating_sub(before[mode]).as_secs_f32());
        let [user, system] = shares(used, now - then, machine.cpus);
        // The machine's figure is coarser, but cannot be less than our part of it.
        Some(CpuLoad { user, system, machine: total.map(|total| total.max(user + system)) })
    });
}

/// Seconds of CPU time as shares of what `cpus` can do in `elapsed`. Their sum is at most 1.
pub(super) fn shares(used: [f32; 2], elapsed: Duration, cpus: usize) -> [f32; 2] {
    let whole = (elapsed.as_secs_f32() * cpus as f32).max(used[0] + used[1]);
    used.map(|seconds| seconds / whole)
}

struct Machine {
    cpus: usize,
    stat: PolledFile,
    last: Option<(Instant, MachineTicks)>,
    load: Option<f32>,
}

impl Machine {
    fn new() -> Self {
        Self { cpus: online_cpus(), stat: PolledFile::new("/proc/stat"), last: None, load: None }
    }

    fn load(&mut self, now: Instant) -> Option<f32> {
        let pause = Duration::from_secs((self.cpus.saturating_sub(1) / CPUS_EACH_SECOND) as u64);
        if self.load.is_some() && self.last.is_some_and(|(then, _)| now - then < pause) {
            return self.load;
        }
        let ticks = MachineTicks::parse(&self.stat.read(256)?)?;
        let (_, before) = self.last.replace((now, ticks))?;
        if ticks.all > before.all {
            let busy = ticks.busy.saturating_sub(before.busy) as f32;
            self.load = Some((busy / (ticks.all - before.all) as f32).min(1.0));
        }
        self.load
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_of_all_cpus_and_never_more_than_the_whole() {
        assert_eq!(shares([2.0, 1.0], Duration::from_secs(2), 4), [0.25, 0.125]);
        assert_eq!(shares([3.0, 1.0], Duration::from_secs(1), 2), [0.75, 0.25]);
    }
}
