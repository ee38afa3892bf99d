//! Threads, recordings and dumps that come and go, with floods that spend the arena.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use jfr::read::Reader;
use jfr::{Recording, Subscription};

use crate::{IS_PROGRAM, load, number_in, program};

const MAX_SIZE: u64 = 8 << 20;
const SUBSCRIPTION_SIZE: u64 = 8 << 20;
const PASSING_SIZE: u64 = 1 << 20;

/// Resident bytes, open descriptors, and bytes in the repository.
fn usage() -> [u64; 3] {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    let resident: u64 = resident.trim().trim_end_matches(" kB").parse().unwrap();
    let folders = fs::read_dir("repository").unwrap().flatten();
    let files = folders.flat_map(|folder| fs::read_dir(folder.path())).flatten().flatten();
    // The recorder's threads have a table of their own.
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let tables = threads.flat_map(|thread| fs::read_dir(thread.path().join("fd")));
    let descriptors = tables.map(Iterator::count).max().unwrap();
    let stored = files.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    [resident << 10, descriptors as u64, stored]
}

/// Some short threads commit, while a recording comes and goes. Returns how many events.
fn one_round(always_on: &Recording, random: &mut fastrand::Rng) -> u64 {
    let counts: Vec<_> = (0..random.u64(1..8)).map(|_| random.u64(..300)).collect();
    let is_flood = random.u8(..40) == 0;
    let passing = Recording::builder().disk(random.bool()).max_size(PASSING_SIZE);
    thread::scope(|scope| {
        for (lane, &count) in (0..).zip(&counts) {
            let numbers =
                (0..count * if is_flood { 50 } else { 1 }).map(move |number| number + count);
            let commit = move || numbers.for_each(|number| load::commit(lane, number));
            thread::Builder::new()
                .name(load::thread_name(lane))
                .spawn_scoped(scope, commit)
                .unwrap();
        }
        let passing = random.bool().then(|| passing.start().unwrap());
        if random.u8(..8) == 0 {
            let window = passing.as_ref().unwrap_or(always_on).window().max_size(300_000);
            let dumped = window.destination("dump.jfr").write().unwrap();
            assert!(dumped.trouble().is_none() && dumped.size() <= 300_000);
            let events = Reader::open("dump.jfr").unwrap().map(Result::unwrap);
            events
                .filter(|it| it.name().starts_with("torture."))
                .for_each(|it| _ = load::check(&it));
        }
    });
    counts.iter().sum::<u64>() * if is_flood { 50 } else { 1 }
}

fn soak(time: Duration) {
    let always_on = Recording::builder().max_size(MAX_SIZE).start().unwrap();
    let [written, lost] = [(); 2].map(|()| Arc::new(AtomicU64::new(0)));
    let (seen, skipped, missed) = (written.clone(), written.clone(), lost.clone());
    let subscription = Subscription::builder().subscribe("torture.*").max_size(SUBSCRIPTION_SIZE);
    let subscription = subscription.on_missed(move |it| {
        skipped.fetch_add(it.skipped, Relaxed);
        missed.fetch_add(it.lost, Relaxed);
    });
    let subscription = subscription.start(move |_| _ = seen.fetch_add(1, Relaxed)).unwrap();

    let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
    let (mut committed, mut peaks) = (0, [[0; 3]; 4]);
    while start.elapsed() < time {
        let quarter = (4 * start.elapsed().as_millis() / time.as_millis()).min(3) as usize;
        committed += one_round(&always_on, &mut random);
        peaks[quarter].iter_mut().zip(usage()).for_each(|(peak, now)| *peak = now.max(*peak));
        thread::sleep(Duration::from_millis(100));
    }
    subscription.stop();

    let (written, lost) = (written.load(Relaxed), lost.load(Relaxed));
    println!("{committed} committed, {written} written, {lost} lost");
    println!("the peaks of each quarter, as [resident bytes, descriptors, repository]: {peaks:?}");
    assert_eq!(written + lost, committed);
    assert!(
        peaks.iter().all(|peak| peak[2] <= (MAX_SIZE + SUBSCRIPTION_SIZE + PASSING_SIZE) / 10 * 11)
    );
    // A short run is all warm-up.
    if time >= Duration::from_secs(600) {
        let [_, [memory, descriptors, _], _, last] = peaks;
        assert!(last[0] <= memory + memory / 4 && last[1] <= descriptors + 8);
    }
}

/// `JFR_SOAK_SECONDS` says for how long.
#[test]
fn written_and_lost_add_up_and_nothing_grows() {
    if env::var_os(IS_PROGRAM).is_some() {
        return soak(Duration::from_secs(number_in("JFR_SOAK_SECONDS", 2)));
    }
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let output = program(folder.path(), "memorysize=1m,framenames=symbols").output().unwrap();
    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
