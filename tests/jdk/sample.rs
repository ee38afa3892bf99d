//! The recording that the JDKs judge.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, SystemTime};

use jfr::{Event, Recording};
use jfr_testing::late::Late;

/// One job, größer als 世界.
#[derive(Event)]
#[name("sample.Job")]
#[label("Sample Job")]
#[category("Tests", "JDK")]
#[threshold("1 ms")]
#[experimental]
struct Job<'a> {
    /// Who did it.
    #[label("Worker")]
    #[jfr(contextual)]
    worker: &'a str,
    #[label("Round")]
    round: usize,
    #[label("Size")]
    #[data_amount]
    size: u32,
}

#[derive(Event)]
#[name("sample.Tuple")]
#[period("beginChunk")]
#[stack_trace(false)]
struct Tuple(u8, &'static str);

/// A type that is declared, and never committed.
#[derive(Event)]
#[name("sample.Unused")]
#[allow(dead_code)]
struct Unused;

pub(crate) const WORKERS: [&str; 3] = ["worker-1", "worker-2", "работник"];

/// Each round is in a chunk of its own, and has each specimen and a job from each worker.
pub(crate) const ROUNDS: usize = 3;

pub(crate) const JOB_TIME: Duration = Duration::from_millis(250);

pub(crate) const JOB_LINE: u32 = line!() + 3;
#[inline(never)]
fn work(worker: &str, round: usize) {
    Job { worker, round, size: 2048 }.commit_with_duration(JOB_TIME);
}

pub(crate) struct Sample {
    pub(crate) file: PathBuf,
    pub(crate) start: SystemTime,
    pub(crate) end: SystemTime,
}

pub(crate) static SAMPLE: LazyLock<Sample> = LazyLock::new(|| {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("jdk-sample.jfr");
    let start = SystemTime::now();
    let recording = Recording::builder().destination(&file).start().unwrap();
    Tuple(1, "quote \" slash \\ line \n nul \0").commit();
    let specimens = jfr_specimens::all();
    for round in 0..ROUNDS {
        // Its start and its stop each begin a new chunk.
        let other = Recording::builder().start().unwrap();
        specimens.iter().for_each(|specimen| (specimen.commit)());
        thread::scope(|scope| {
            for worker in WORKERS {
                let thread = thread::Builder::new().name(worker.into());
                thread.spawn_scoped(scope, move || work(worker, round)).unwrap();
            }
        });
        other.stop().unwrap();
    }
    Late.commit();
    recording.stop().unwrap();
    Sample { file, start, end: SystemTime::now() }
});
