//! `rust.ErrorStatistics` adds up to exactly each site's errors.

use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier, mpsc};
use std::{env, thread};

use jfr::Event;
use jfr_testing::{dump, isolated, read, record, start, wait_until};

use crate::specimens::{alone, counts, fail, of_type, sum};

fn at_one_site(times: u64) {
    fail("shared", times);
}

#[test]
fn threads_that_end_and_threads_that_idle_are_counted() {
    alone(|| {
        let barrier = Barrier::new(2);
        thread::scope(|scope| {
            let recording = start("");
            scope.spawn(|| {
                at_one_site(777);
                barrier.wait();
                barrier.wait();
            });
            for _ in 0..20 {
                let threads = [(); 4].map(|()| thread::spawn(|| at_one_site(1000)));
                threads.into_iter().for_each(|thread| thread.join().unwrap());
            }
            barrier.wait();
            let stopped = recording.stop();
            barrier.wait();
            stopped.unwrap();
            assert_eq!(counts(&dump(&recording)), [80_777]);
        });
    });
}

#[test]
fn errors_in_the_destructors_of_thread_locals_are_counted() {
    struct Failing;

    impl Drop for Failing {
        fn drop(&mut self) {
            at_one_site(100);
        }
    }

    thread_local! {
        static EARLY: Failing = const { Failing };
        static LATE: Failing = const { Failing };
    }
    alone(|| {
        let work = || {
            EARLY.with(|_| ());
            at_one_site(10);
            LATE.with(|_| ());
        };
        assert_eq!(counts(&record("", || thread::spawn(work).join().unwrap())), [210]);
    });
}

#[test]
fn overlapping_recordings_each_have_the_errors_of_their_own_time() {
    alone(|| {
        at_one_site(1);
        let first = start("");
        at_one_site(20);
        let second = start("disk=false,rust.ErrorStatistics#period=1h");
        at_one_site(300);
        let without = start("settings=none");
        first.stop().unwrap();
        at_one_site(4000);
        second.stop().unwrap();
        at_one_site(50_000);
        let third = start("");
        at_one_site(6);
        let totals = [first, second, third, without].map(|it| counts(&dump(&it)));
        assert_eq!(totals, [vec![320], vec![4300], vec![6], vec![]]);
    });
}

#[test]
fn each_dump_has_all_errors_so_far() {
    alone(|| {
        let recording = start("");
        for round in 1..=5 {
            at_one_site(1000);
            assert_eq!(counts(&dump(&recording)), [round * 1000]);
        }
    });
}

#[test]
fn errors_are_counted_only_while_the_statistics_are_enabled() {
    alone(|| {
        let recording = start("");
        for (enabled, errors) in [("true", 10), ("false", 200), ("true", 3000)] {
            recording.set("rust.ErrorStatistics#enabled", enabled).unwrap();
            at_one_site(errors);
        }
        assert_eq!(counts(&dump(&recording)), [3010]);
    });
}

#[test]
fn periods_dumps_and_other_recordings_cost_busy_threads_no_error() {
    alone(|| {
        let (recording, is_over) =
            (start("rust.ErrorStatistics#period=10ms"), AtomicBool::new(false));
        let work = || (0..).take_while(|_| !is_over.load(Relaxed)).map(|_| at_one_site(1)).count();
        let total: usize = thread::scope(|scope| {
            let threads = [(); 2].map(|()| scope.spawn(work));
            wait_until(|| {
                start("").stop().unwrap();
                let reports = of_type(&dump(&recording), "rust.ErrorStatistics");
                reports.iter().map(|it| it.duration().as_secs_f64()).sum::<f64>() > 1.2
            });
            is_over.store(true, Relaxed);
            threads.map(|thread| thread.join().unwrap()).iter().sum()
        });
        let events = dump(&recording);
        assert_eq!(counts(&events), [total as u64]);
        assert!(sum(&of_type(&events, "rust.Error"), "weight") <= total as u64);
    });
}

#[test]
fn a_subscriber_gets_the_counts_with_no_dump_or_stop() {
    alone(|| {
        let (send, counts) = mpsc::channel();
        let builder = jfr::Subscription::builder().subscribe("rust.ErrorStatistics");
        let _subscription =
            builder.start(move |event| _ = send.send(event.get::<u64>("count").unwrap())).unwrap();
        at_one_site(1234);
        let mut total = 0;
        wait_until(|| {
            total += counts.try_iter().sum::<u64>();
            total >= 1234
        });
        assert_eq!(total, 1234);
    });
}

#[test]
fn a_hook_can_err_and_stop_the_recording() {
    #[derive(Event)]
    #[period("20 ms")]
    struct Tick;

    alone(|| {
        let (recording, (send, stopped)) = (Arc::new(start("")), mpsc::channel());
        at_one_site(100);
        let mut to_stop = Some(recording.clone());
        let _hook = Tick::periodic(move || {
            if let Some(recording) = to_stop.take() {
                at_one_site(23);
                send.send(recording.stop()).unwrap();
            }
        });
        stopped.recv().unwrap().unwrap();
        assert_eq!(counts(&dump(&recording)), [123]);
    });
}

#[test]
#[cfg(unix)]
fn the_file_that_an_exit_writes_has_the_last_errors() {
    const MARK: &str = "JFR_TEST_EXITS";
    if env::var_os(MARK).is_some() {
        start("filename=exit.jfr").detach();
        thread::spawn(|| at_one_site(500)).join().unwrap();
        at_one_site(55);
        std::process::exit(0);
    }
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .current_dir(&folder)
        .envs([(MARK, "1"), ("JFR_CONFIGURE", "framenames=off")])
        .env("JFR_REPOSITORY", folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(counts(&read(&folder.path().join("exit.jfr"))), [555]);
}

#[test]
fn a_flood_that_loses_events_costs_no_count() {
    #[derive(Event)]
    #[stack_trace(false)]
    struct Bulk<'a>(&'a str);

    isolated("memorysize=1m,framenames=off", || {
        let recording = start("rust.ErrorStatistics#period=10ms,maxsize=0");
        let (text, mut total) = ("x".repeat(60_000), 0);
        while recording.info().unwrap().lost() == 0 {
            for _ in 0..200 {
                Bulk(&text).commit();
                at_one_site(3);
                total += 3;
            }
        }
        recording.stop().unwrap();
        assert_eq!(counts(&dump(&recording)), [total]);
    });
}
