//! A child of `fork` leaves its parent's things alone, and can record by itself.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::sync::Barrier;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use jfr::read::Reader;
use jfr::{Event, Recording, flow};
use jfr_testing::child::{Child, die, in_child};
use jfr_testing::{start, wait_until};

use crate::specimens::{
    Account, BUFFERS, REPOSITORY, alone, bytes_of, check, chunks, commit, entries, own_socket,
    start_items,
};

#[derive(Event)]
#[name("test.Traced")]
struct Traced;

#[inline(never)]
fn commits_here() {
    Traced.commit();
}

fn end_a_flow(label: &str) {
    let _flow = flow::begin(label);
    let _block = flow::block("step");
}

fn count_errors(times: u64) {
    (0..times).for_each(|_| jfr::errors::record("wrong"));
}

/// Uses every part of the recorder, and finds nothing of the parent's in what comes of that.
fn record_by_itself() {
    assert!(jfr::recordings().is_empty() && !Traced::is_enabled());
    assert_eq!(jfr_core::live_threads().count(), 0);
    jfr::init().unwrap();
    let (recording, capture) = (start("name=own"), flow::Capture::start());
    commit(0..10);
    commits_here();
    let own_id = u64::from(process::id());
    assert_eq!(jfr_core::live_threads().filter(|it| it.identity.os_id() == own_id).count(), 1);
    count_errors(7);
    end_a_flow("child");
    assert!(check().contains("own"));
    let flows = capture.finish().to_string();
    assert!(flows.contains("child") && !flows.contains("parent"), "{flows}");
    recording.stop().unwrap();
    let bytes = bytes_of(&recording);
    Account::of_bytes(&bytes).assert_is(0..10);
    let events =
        |name| Vec::from_iter(Reader::from_bytes(&bytes[..]).only([name]).map(Result::unwrap));
    let [traced] = &events("test.Traced")[..] else { panic!("not one event") };
    assert_eq!(traced.stack_trace().unwrap().frames().next().unwrap().method(), "commits_here");
    assert_eq!(traced.thread().unwrap().os_id(), Some(process::id().into()));
    let counts =
        events("rust.ErrorStatistics").into_iter().map(|it| it.get::<u64>("count").unwrap());
    assert_eq!(counts.sum::<u64>(), 7);
    for program in events("rust.Process") {
        assert_eq!(program.get::<u32>("pid").unwrap(), process::id());
    }
}

/// Runs `body` while other threads are all over the recorder. Returns how many items they committed.
fn amid_work(recording: &Recording, body: impl FnOnce()) -> u64 {
    let (is_over, all_run) = (AtomicBool::new(false), Barrier::new(5));
    let repeat = |work: &dyn Fn(u64)| {
        all_run.wait();
        let mut rounds = 0;
        while !is_over.load(SeqCst) {
            work(rounds);
            rounds += 1;
            thread::sleep(Duration::from_micros(200));
        }
        rounds
    };
    thread::scope(|scope| {
        let items = scope.spawn(|| {
            repeat(&|round| {
                commit(round..round + 1);
                commits_here();
            })
        });
        scope.spawn(|| repeat(&|_| count_errors(20)));
        scope.spawn(|| {
            repeat(&|_| {
                end_a_flow("parent");
                drop(flow::snapshot());
            })
        });
        scope.spawn(|| {
            repeat(&|_| {
                _ = recording.window().max_size(200_000).write_to(io::sink()).unwrap();
                thread::sleep(Duration::from_millis(20));
            })
        });
        all_run.wait();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
        is_over.store(true, SeqCst);
        outcome.unwrap();
        items.join().unwrap()
    })
}

#[test]
fn children_record_by_themselves_while_the_parents_threads_are_busy() {
    alone(|| {
        jfr::init().unwrap();
        let recording = start("flows=on,overflow=block,maxsize=0");
        let committed = amid_work(&recording, || {
            for _ in 0..10 {
                commits_here();
                count_errors(3);
                end_a_flow("parent");
                in_child(record_by_itself);
            }
        });
        Account::of(&recording).assert_is(0..committed);
        assert_eq!((entries(REPOSITORY).len(), entries(BUFFERS).len()), (1, 1));
    });
}

#[test]
fn children_that_commit_or_exec_never_hang_while_the_parents_threads_are_busy() {
    alone(|| {
        let recording = start("flows=on,overflow=block,maxsize=0");
        let committed = amid_work(&recording, || {
            for _ in 0..50 {
                in_child(|| {
                    commit(0..100);
                    count_errors(3);
                    end_a_flow("child");
                });
                let mut command = Command::new("true");
                // SAFETY: it does nothing. With it, the standard library uses `fork`.
                unsafe { command.pre_exec(|| Ok(())) };
                assert!(command.status().unwrap().success());
            }
        });
        Account::of(&recording).assert_is(0..committed);
    });
}

#[test]
fn a_child_may_be_forked_right_after_the_recorders_start() {
    alone(|| {
        for _ in 0..10 {
            in_child(|| {
                start("").detach();
                jfr::init().unwrap();
                in_child(record_by_itself);
            });
        }
    });
}

#[test]
fn inherited_handles_do_nothing_to_the_parents_files_and_socket() {
    alone(|| {
        jfr::init().unwrap();
        let mut recording = Some(start_items("name=parents,filename=end.jfr"));
        let mut subscription =
            Some(jfr::Subscription::builder().subscribe("test.Item").start(|_| {}).unwrap());
        commit(0..10);
        bytes_of(recording.as_ref().unwrap());
        commit(10..20);
        let before = (chunks(), entries(BUFFERS));
        for has_own in [false, true] {
            in_child(|| {
                let _own = has_own.then(|| start_items(""));
                commit(100..200);
                let inherited = recording.take().unwrap();
                assert!(inherited.dump("child.jfr").is_err() && inherited.stop().is_err());
                drop((inherited, subscription.take()));
            });
        }
        assert_eq!(((chunks(), entries(BUFFERS)), entries(".").len()), (before, 0));
        assert!(own_socket().exists() && check().contains("parents"));
        commit(20..30);
        Account::of(recording.as_ref().unwrap()).assert_is(0..30);
    });
}

#[test]
fn a_child_does_not_keep_its_dead_parents_locks() {
    alone(|| {
        let ((mut ready, mut says_ready), (mut held, holder)) =
            (io::pipe().unwrap(), io::pipe().unwrap());
        let mut holder = Some(holder);
        let parent = Child::fork(|| {
            drop(holder.take());
            let _recording = start_items("");
            commit(0..10);
            Child::fork(|| {
                says_ready.write_all(b"!").unwrap();
                _ = held.read(&mut [0]);
            });
            die();
        });
        parent.wait();
        ready.read_exact(&mut [0]).unwrap();
        let folder = entries(REPOSITORY).remove(0);
        for file in [folder.join("jfr.run"), entries(BUFFERS).remove(0)] {
            File::open(file).unwrap().try_lock().unwrap();
        }
        fs::remove_dir_all(folder).unwrap();
    });
}

#[test]
fn a_daemon_that_has_forked_twice_and_closed_its_descriptors_records() {
    alone(|| {
        in_child(|| {
            jfr::init().unwrap();
            start_items("filename=starter.jfr").detach();
            commit(0..5);
            in_child(|| {
                // SAFETY: nothing in this child uses one of them again, which is under test.
                (3..256).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
                // These get the numbers that the recorder's files had.
                let files = Vec::from_iter((0..20).map(|_| File::create("../log").unwrap()));
                Child::fork(|| {
                    record_by_itself();
                    assert!(
                        files
                            .iter()
                            .all(|it| it.metadata().is_ok_and(|it| it.is_file() && it.len() == 0))
                    );
                    fs::write("done", "").unwrap();
                });
            });
        });
        wait_until(|| fs::exists("done").unwrap() && entries(BUFFERS).is_empty());
        Account::of_bytes(&fs::read("starter.jfr").unwrap()).assert_is(0..5);
    });
}
