//! What Linux says about this machine and this process.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::{ClockId, clock_gettime};

/// One sentence that says where the figures were taken.
pub fn describe() -> Result<String> {
    let cores = thread::available_parallelism()?;
    // Not every architecture names its CPU there.
    let cpu = field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into());
    let memory = bytes("/proc/meminfo", "MemTotal")? >> 30;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let rustc = env!("RUSTC_VERSION");
    Ok(format!("{cores} cores of {cpu}, {memory} GiB, Linux {}, {rustc}.", kernel.trim()))
}

/// The user and system time of all this process's threads, those that have ended too.
pub fn process_cpu() -> Result<Duration> {
    Ok(clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID)?.into())
}

pub fn thread_cpu() -> Result<Duration> {
    Ok(clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID)?.into())
}

/// The user and system time of the child processes that have ended, and of theirs.
pub fn children_cpu() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let micros = (usage.user_time() + usage.system_time()).num_microseconds();
    Ok(Duration::from_micros(micros.try_into()?))
}

/// Lowers the peak to what is resident now, and gives that.
pub fn reset_peak_resident_bytes() -> Result<u64> {
    fs::write("/proc/self/clear_refs", "5").context("cannot reset the peak of memory")?;
    peak_resident_bytes()
}

pub fn peak_resident_bytes() -> Result<u64> {
    // Not `getrusage`, whose peak includes that of the parent process.
    bytes("/proc/self/status", "VmHWM")
}

/// What is resident of shared memory, which is where `jfr` has its buffers and its stacks.
pub fn shared_resident_bytes() -> Result<u64> {
    bytes("/proc/self/status", "RssShmem")
}

fn bytes(path: &str, name: &str) -> Result<u64> {
    Ok(field(path, name)?.trim_end_matches(" kB").parse::<u64>()? * 1024)
}

fn field(path: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let (_, value) = (text.lines().filter_map(|line| line.split_once(':')))
        .find(|(key, _)| key.trim() == name)
        .with_context(|| format!("{path} has no {name}"))?;
    Ok(value.trim().into())
}
