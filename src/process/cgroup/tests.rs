//! Samples of what kernels and container runtimes show.

use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use super::Version::{V1, V2};
use super::*;

const MS: Duration = Duration::from_millis(1);

const UNIFIED: &str = "\
24 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw
35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 master:2 - cgroup2 cgroup2 rw,nsdelegate";

const HYBRID: &str = r"
37 36 0:33 /docker/ab /cg/cpuset ro - cgroup cgroup rw,cpuset
38 36 0:34 /docker/ab /cg/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct
39 36 0:35 /a\134x2db /cg/my\040memory ro - cgroup cgroup rw,memory
40 36 0:36 / /cg/unified rw - cgroup2 cgroup2 rw";

fn group(version: Version, folder: impl Into<PathBuf>, depth: usize) -> ControlGroup {
    ControlGroup { version, folder: folder.into(), depth }
}

/// The group `pod/app` in a hierarchy with these files.
fn sample(version: Version, files: &[(&str, &str)]) -> (TempDir, ControlGroup) {
    let root = tempfile::tempdir().unwrap();
    let own = root.path().join("pod/app");
    fs::create_dir_all(&own).unwrap();
    files.iter().for_each(|(name, text)| fs::write(own.join(name), format!("{text}\n")).unwrap());
    (root, group(version, own, 2))
}

#[test]
fn a_version_2_group_is_found_on_a_host_and_in_a_namespace() {
    let find = |membership| Mounts::parse(UNIFIED).find(membership, "memory");
    assert_eq!(find("0::/\n"), Some(group(V2, "/sys/fs/cgroup", 0)));
    assert_eq!(find("0::/a.slice/b:c\n"), Some(group(V2, "/sys/fs/cgroup/a.slice/b:c", 2)));
    assert_eq!([find("0::/../other\n"), find(""), find("4:memory:/\n")], [None, None, None]);
}

#[test]
fn a_version_1_group_is_found_below_the_root_of_its_mount() {
    let membership = "5:cpuset:/docker/ab\n4:cpu,cpuacct:/docker/ab\n3:memory:/a\\x2db/c\n0::/d\n";
    let find = |controller| Mounts::parse(HYBRID).find(membership, controller);
    assert_eq!(find("cpu"), Some(group(V1, "/cg/cpu,cpuacct", 0)));
    assert_eq!(find("cpuacct"), find("cpu"));
    assert_eq!(find("memory"), Some(group(V1, "/cg/my memory/c", 1)));
    assert_eq!(find("pids"), Some(group(V2, "/cg/unified/d", 1)));
}

#[track_caller]
fn assert_limited(own: ControlGroup) {
    let memory = MemoryController::limiting(own.clone());
    let limits = [memory.soft_limit(), memory.limit(), memory.limit_with_swap()];
    assert_eq!(limits, [4096, 8192, 12288].map(Some));
    let usage = [memory.used(), memory.used_with_swap(), memory.failures()];
    assert_eq!(usage, [5000, 5500, 3].map(Some));
    let cpu = Cpu::limiting(own.clone());
    assert_eq!(
        (cpu.quota(), cpu.slice(), cpu.shares()),
        (Some(50 * MS), Some(100 * MS), Some(2048))
    );
    assert_eq!(cpu.throttling(), Some((40, Some(9), Some(7 * MS))));
    assert_eq!(Usage::new(own).times(), Some((30 * MS, [Some(20 * MS), Some(10 * MS)])));
}

#[test]
fn version_1_gives_its_limits_and_use() {
    let files = [
        ("memory.soft_limit_in_bytes", "4096"),
        ("memory.limit_in_bytes", "8192"),
        ("memory.memsw.limit_in_bytes", "12288"),
        ("memory.usage_in_bytes", "5000"),
        ("memory.memsw.usage_in_bytes", "5500"),
        ("memory.failcnt", "3"),
        ("cpu.cfs_quota_us", "50000"),
        ("cpu.cfs_period_us", "100000"),
        ("cpu.shares", "2048"),
        ("cpu.stat", "nr_periods 40\nnr_throttled 9\nthrottled_time 7000000"),
        ("cpuacct.usage", "30000000"),
        ("cpuacct.usage_user", "20000000"),
        ("cpuacct.usage_sys", "10000000"),
    ];
    let (_root, own) = sample(V1, &files);
    assert_limited(own);
}

#[test]
fn version_2_gives_its_limits_and_use() {
    let stat = "usage_usec 30000\nuser_usec 20000\nsystem_usec 10000\nnice_usec 0\n\
                nr_periods 40\nnr_throttled 9\nthrottled_usec 7000";
    let files = [
        ("memory.low", "4096"),
        ("memory.max", "8192"),
        ("memory.swap.max", "4096"),
        ("memory.current", "5000"),
        ("memory.swap.current", "500"),
        ("memory.events", "low 0\nhigh 1\nmax 3\noom 0\noom_kill 0"),
        ("cpu.max", "50000 100000"),
        ("cpu.weight", "79"),
        ("cpu.stat", stat),
    ];
    let (_root, own) = sample(V2, &files);
    assert_limited(own);
}

#[test]
fn shares_are_those_that_the_jdk_reports() {
    let shares = |version, file, value| {
        let (_root, own) = sample(version, &[(file, value)]);
        Cpu::limiting(own).shares()
    };
    for (weight, expected) in [("1", 1024), ("39", 1024), ("59", 2048), ("10000", 262_144)] {
        assert_eq!(shares(V2, "cpu.weight", weight), Some(expected), "{weight}");
    }
    assert_eq!(shares(V2, "cpu.weight", "100"), None);
    assert_eq!(shares(V1, "cpu.shares", "512"), Some(512));
    assert_eq!(shares(V1, "cpu.shares", "1024"), None);
}

#[test]
fn no_limit_is_missing_in_both_versions() {
    let huge = "9223372036854771712";
    let first = [
        ("memory.limit_in_bytes", huge),
        ("memory.soft_limit_in_bytes", huge),
        ("memory.memsw.limit_in_bytes", huge),
        ("cpu.cfs_quota_us", "-1"),
        ("cpu.cfs_period_us", "100000"),
    ];
    let second = [
        ("memory.max", "max"),
        ("memory.low", "0"),
        ("memory.swap.max", "0"),
        ("cpu.max", "max 100000"),
    ];
    for (_root, own) in [sample(V1, &first), sample(V2, &second)] {
        let memory = MemoryController::limiting(own.clone());
        let cpu = Cpu::limiting(own);
        assert_eq!([memory.soft_limit(), memory.limit(), memory.limit_with_swap()], [None; 3]);
        assert_eq!((cpu.quota(), cpu.slice()), (None, Some(100 * MS)));
    }
}

#[test]
fn the_tightest_group_above_is_the_container() {
    let files = [
        ("memory.max", "9000"),
        ("memory.current", "10"),
        ("../memory.max", "8000"),
        ("../memory.current", "70"),
        ("cpu.max", "20000 10000"),
        ("../cpu.max", "max 100000"),
        ("../../cpu.max", "100000 100000"),
    ];
    let (_root, own) = sample(V2, &files);
    let memory = MemoryController::limiting(own.clone());
    assert_eq!((memory.limit(), memory.used()), (Some(8000), Some(70)));
    assert_eq!(Cpu::limiting(own).quota(), Some(100 * MS));
}
