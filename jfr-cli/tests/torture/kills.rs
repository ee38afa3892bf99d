//! `kill -9` at random moments, and then `rjfr recover`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{env, io, thread};

use jfr::Recording;
use jfr::read::Reader;

use crate::ledger::Ledger;
use crate::{IS_PROGRAM, load, number_in, program};

const LANES: u64 = 4;

/// The counter after those of the lanes.
const IS_READY: usize = LANES as usize;

/// Commits until it is killed. Lane 0 changes its thread all the time, and lane 1 is mostly idle.
fn run_until_killed() -> ! {
    let ledger = &*Box::leak(Box::new(Ledger::open("ledger".as_ref())));
    let recording =
        "maxsize=0,overflow=block".parse::<jfr::RecordingBuilder>().unwrap().start().unwrap();
    let run = move |lane: u64, count| {
        let acknowledged = ledger.counter(lane as usize);
        let commit = move || {
            for number in (acknowledged.load(SeqCst)..).take(count) {
                load::commit(lane, number);
                acknowledged.store(number + 1, SeqCst);
                if lane == 1 || number % 256 == 255 {
                    thread::sleep(Duration::from_millis(1));
                }
            }
        };
        thread::Builder::new().name(load::thread_name(lane)).spawn(commit).unwrap()
    };
    ledger.counter(IS_READY).store(1, SeqCst);
    (1..LANES).for_each(|lane| _ = run(lane, usize::MAX));
    thread::spawn(move || {
        loop {
            run(0, 20).join().unwrap();
        }
    });
    loop {
        thread::sleep(Duration::from_millis(30));
        let _second = Recording::builder().disk(false).start().unwrap();
        recording.window().max_size(50_000).write_to(io::sink()).unwrap();
    }
}

/// Returns the recovered file, and how many of the load's events it has.
fn kill_and_recover(folder: &Path, seed: u64) -> (PathBuf, u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let chunks = random.choice(["64k", "256k", "12m"]).unwrap();
    let (memory, names) =
        (random.choice(["1m", "64m"]).unwrap(), random.choice(["symbols", "off"]).unwrap());
    let configuration = format!("maxchunksize={chunks},memorysize={memory},framenames={names}");
    let ledger = Ledger::open(&folder.join("ledger"));
    let mut child = program(folder, &configuration).stdout(Stdio::null()).spawn().unwrap();
    while ledger.counter(IS_READY).load(SeqCst) == 0 {
        assert!(child.try_wait().unwrap().is_none(), "the program has ended");
        thread::sleep(Duration::from_micros(100));
    }
    // From 0.1 ms to 150 ms, and one in fifty around the first flush.
    let millis = if random.u8(..50) == 0 {
        990.0 + 30.0 * random.f64()
    } else {
        0.1 * 1500f64.powf(random.f64())
    };
    thread::sleep(Duration::from_secs_f64(millis / 1000.0));
    assert!(child.try_wait().unwrap().is_none(), "the program has ended");
    child.kill().unwrap();
    child.wait().unwrap();

    let file = folder.join("recovered.jfr");
    let mut recover = Command::new(env!("CARGO_BIN_EXE_rjfr"));
    let output = recover
        .arg("recover")
        .arg(folder.join("repository"))
        .arg("--output")
        .arg(&file)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let mut numbers = vec![Vec::new(); LANES as usize];
    for event in Reader::open(&file).unwrap().map(Result::unwrap) {
        assert_ne!(event.name(), "rust.EventsLost");
        if event.name().starts_with("torture.") {
            let (lane, number) = load::check(&event);
            numbers[lane as usize].push(number);
        }
    }
    for (lane, numbers) in numbers.iter_mut().enumerate() {
        numbers.sort_unstable();
        let (count, acknowledged) = (numbers.len() as u64, ledger.counter(lane).load(SeqCst));
        assert!(numbers.iter().copied().eq(0..count), "lane {lane} has a gap or a repeat");
        // The kill may have come between a commit and its acknowledgement.
        assert!(
            count == acknowledged || count == acknowledged + 1,
            "lane {lane}: {count} of {acknowledged}"
        );
    }
    (file, numbers.iter().map(|numbers| numbers.len() as u64).sum())
}

fn count_by_jdk(home: &str, file: &Path) -> u64 {
    let jfr = Path::new(&env::var_os(home).expect(home)).join("bin/jfr");
    let output = Command::new(jfr)
        .args(["print", "--stack-depth", "1", "--events", "torture.*"])
        .arg(file)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"torture.")).count()
        as u64
}

/// `JFR_TORTURE_KILLS` says how many, `JFR_TORTURE_SEED` with which seed they begin, and
/// `JFR_TORTURE_JDK_EVERY` how often both JDKs have to agree.
#[test]
fn every_acknowledged_event_is_recovered_once_and_whole() {
    if env::var_os(IS_PROGRAM).is_some() {
        run_until_killed();
    }
    let (first, kills) = (number_in("JFR_TORTURE_SEED", 1), number_in("JFR_TORTURE_KILLS", 12));
    let mut events = 0;
    for seed in first..first + kills {
        println!("seed {seed}");
        let folder = tempfile::tempdir_in("/dev/shm").unwrap();
        let (file, count) = kill_and_recover(folder.path(), seed);
        if seed.is_multiple_of(number_in("JFR_TORTURE_JDK_EVERY", u64::MAX)) {
            assert_eq!(
                ["JDK17_HOME", "JDK25_HOME"].map(|home| count_by_jdk(home, &file)),
                [count; 2]
            );
        }
        events += count;
    }
    assert!(events > 0);
    println!("{kills} kills, and {events} events recovered");
}
