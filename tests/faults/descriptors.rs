//! The program closes descriptors that are not its own, reuses their numbers, or has none left.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::{process, thread};

use jfr::Event;
use jfr::read::Reader;
use jfr_format::attach::{self, Client, Reply, Request};
use jfr_format::leftovers::Leftover;
use jfr_testing::child::{Child, in_child};
use jfr_testing::{start, wait_for, wait_until};

use crate::logger::log_to;
use crate::specimens::{
    Account, BUFFERS, REPOSITORY, alone, bytes_of, commit, drain, entries, of_items, start_items,
};

/// More than the recorder has open in these tests.
const NUMBERS: std::ops::Range<i32> = 3..40;
const DATA: &[u8] = &[b'A'; 10_000];

/// Makes `close_range` fail, as on a kernel before 5.9, so that the recorder has no table of its own.
pub(crate) fn forbid_a_private_table() {
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, libc::SYS_close_range as u32, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the filter and its steps outlive the calls.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter), 0);
    }
}

/// Puts a file of the program's under each of [`NUMBERS`], whatever was there.
fn take_over_numbers() -> Vec<File> {
    let take = |number| {
        let path = format!("{}-{number}.db", process::id());
        fs::write(&path, DATA).unwrap();
        let file = File::options().read(true).write(true).open(path).unwrap();
        if file.as_raw_fd() == number {
            return file;
        }
        // SAFETY: the recorder promises to bear this, which is under test. The copy is ours.
        unsafe { File::from_raw_fd(libc::dup2(file.as_raw_fd(), number)) }
    };
    NUMBERS.map(take).collect()
}

fn assert_untouched(files: &[File]) {
    for mut file in files {
        assert_eq!(file.stream_position().unwrap(), 0, "{file:?} was read or written");
        assert_eq!(io::read_to_string(file).unwrap().as_bytes(), DATA, "{file:?}");
    }
}

fn ask(pid: u32, line: &str) -> io::Result<(String, Vec<u8>)> {
    let mut stream = UnixStream::connect(attach::socket_path(attach::FOLDER.as_ref(), pid))?;
    Request::write(&mut stream, Client::Rjfr, line)?;
    let mut bytes = Vec::new();
    let reply = Reply::read(&mut BufReader::new(stream), &mut bytes)?;
    Ok((reply.outcome.map_err(io::Error::other)?, bytes))
}

fn is_taken_for_dead(folder: &str) -> bool {
    Leftover::at(&entries(folder)[0]).unwrap().is_dead()
}

fn record_while_the_numbers_are_taken_over() {
    jfr::init().unwrap();
    let recording = start(&of_items("jdk.ResidentSetSize#enabled=true"));
    commit(0..100);
    bytes_of(&recording);
    commit(100..200);
    drain(&recording);
    // In the program's table, a descriptor is safe only between its uses.
    ask(process::id(), "JFR.check").unwrap();
    thread::sleep(std::time::Duration::from_millis(100));
    let files = take_over_numbers();

    // These need more of the shared memory, and a type that is new to it.
    commit(200..3000);
    jfr::dynamic::Type::builder("test.Late").define().unwrap();
    wait_until(|| !is_taken_for_dead(REPOSITORY) && !is_taken_for_dead(BUFFERS));
    wait_for(|| ask(process::id(), "JFR.check").ok());
    recording.dump("out.jfr").unwrap();
    Account::of_bytes(&fs::read("out.jfr").unwrap()).assert_is(0..3000);
    drop(recording);
    in_child(|| assert!(files.iter().all(|file| file.metadata().unwrap().len() == 10_000)));
    assert_untouched(&files);
}

#[test]
fn files_that_take_over_all_numbers_stay_untouched_and_recording_goes_on() {
    alone(|| in_child(record_while_the_numbers_are_taken_over));
}

#[test]
#[ignore = "needs a system with seccomp filters"]
fn files_that_take_over_all_numbers_stay_untouched_without_a_private_table_too() {
    alone(|| {
        in_child(|| {
            forbid_a_private_table();
            record_while_the_numbers_are_taken_over();
        });
    });
}

#[test]
fn a_daemon_can_reuse_the_numbers_that_it_has_inherited() {
    alone(|| {
        jfr::init().unwrap();
        let parents = start_items("");
        in_child(|| {
            let files = take_over_numbers();
            jfr::init().unwrap();
            let recording = start_items("");
            commit(0..100);
            Account::of(&recording).assert_is(0..100);
            drop((recording, parents));
            assert_untouched(&files);
        });
    });
}

/// Takes all descriptors that the program can have.
fn use_up_descriptors() -> Vec<File> {
    let limit = libc::rlimit { rlim_cur: 64, rlim_max: 64 };
    // SAFETY: the pointer is valid for a read.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
    std::iter::from_fn(|| File::open("/dev/null").ok()).collect()
}

#[test]
#[ignore = "needs Linux 5.9, and no sandbox that forbids close_range"]
fn a_program_that_is_out_of_descriptors_loses_nothing_and_can_be_dumped() {
    alone(|| {
        let (mut ours, mut theirs) = UnixStream::pair().unwrap();
        let child = Child::fork(|| {
            jfr::init().unwrap();
            let _taken = use_up_descriptors();
            let recording = start(&of_items("jdk.PhysicalMemory#enabled=true"));
            let delivered = Arc::new(AtomicU64::new(0));
            let counter = delivered.clone();
            let subscription = jfr::Subscription::builder()
                .subscribe("test.Item")
                .start(move |_| _ = counter.fetch_add(1, SeqCst))
                .unwrap();
            for first in [0, 100, 200] {
                commit(first..first + 100);
                Account::of(&recording).assert_is(0..first + 100);
            }
            recording.dump("own.jfr").unwrap();
            drop(subscription);
            assert_eq!(delivered.load(SeqCst), 300);
            theirs.write_all(&process::id().to_ne_bytes()).unwrap();
            theirs.read_exact(&mut [0]).unwrap();
        });
        drop(theirs);
        let mut pid = [0; 4];
        ours.read_exact(&mut pid).unwrap();
        let (_, downloaded) = ask(u32::from_ne_bytes(pid), attach::DOWNLOAD).unwrap();
        ask(u32::from_ne_bytes(pid), "JFR.dump filename=asked.jfr").unwrap();
        ours.write_all(&[0]).unwrap();
        assert!(child.wait().success());
        for bytes in [downloaded, fs::read("own.jfr").unwrap(), fs::read("asked.jfr").unwrap()] {
            Account::of_bytes(&bytes).assert_is(0..300);
            assert_ne!(Reader::from_bytes(&bytes).only(["jdk.PhysicalMemory"]).count(), 0);
        }
    });
}

#[test]
fn the_programs_hooks_and_logger_can_use_its_descriptors() {
    #[derive(Event)]
    #[jfr(name = "test.Hooked", period = "everyChunk")]
    struct Hooked;

    alone(|| {
        jfr::init().unwrap();
        log_to("log");
        let _hook = Hooked::periodic(|| log::warn!("from the hook"));
        ask(process::id(), "JFR.start name=asked").unwrap();
        // The recorder thread notices this, and has it logged.
        fs::remove_file(&entries(BUFFERS)[0]).unwrap();
        wait_until(|| {
            let log = fs::read_to_string("log").unwrap();
            log.contains("from the hook") && log.contains("a crash would lose")
        });
        ask(process::id(), "JFR.stop name=asked").unwrap();
    });
}

#[test]
#[ignore = "needs Linux 5.9, and no sandbox that forbids close_range"]
fn threads_with_the_private_table_take_no_signal_and_hold_no_file_of_the_programs() {
    alone(|| {
        let links = |thread: &Path| {
            Vec::from_iter(entries(thread.join("fd")).iter().flat_map(fs::read_link))
        };
        let before = links("/proc/self".as_ref());
        jfr::init().unwrap();
        let _recording = start("");
        assert_eq!(links("/proc/self".as_ref()), before, "the program has got descriptors of ours");
        let mut private = Vec::new();
        for thread in entries("/proc/self/task") {
            if fs::read_link(thread.join("fd/1")).is_ok_and(|target| target == Path::new("/")) {
                assert!(links(&thread).iter().all(|link| !before.contains(link)));
                let Ok(status) = fs::read_to_string(thread.join("status")) else { continue };
                let field =
                    |key| status.lines().find_map(|it| it.strip_prefix(key)).unwrap().trim();
                let blocked = u64::from_str_radix(field("SigBlk:"), 16).unwrap();
                for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGCHLD, libc::SIGUSR1] {
                    assert_ne!(blocked & 1 << (signal - 1), 0, "{status}");
                }
                private.push(field("Name:").to_owned());
            }
        }
        for name in ["jfr-files", "jfr-recorder", "jfr-control"] {
            assert!(private.iter().any(|it| it == name), "{private:?}");
        }
    });
}
