//! Keeps a fork and our locks apart.

use std::cell::Cell;
use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::base::config::budget::{self, Code};

/// A fork that has waited this long goes ahead: the program matters more than its child's recordings.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

const PAUSE: Duration = Duration::from_micros(20);

/// How many threads hold a [`Pass`], and how many are forking.
static PASSING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// Whether no thread held a pass when this one last closed the gate.
    static WAS_CLEAR: Cell<bool> = const { Cell::new(false) };
}

/// While it lives, no other thread forks.
#[derive(Debug)]
pub(crate) struct Pass(());

impl Pass {
    pub(crate) fn new() -> Self {
        super::watch();
        if DEPTH.replace(DEPTH.get() + 1) == 0 {
            PASSING.fetch_add(1, SeqCst);
            while FORKING.load(SeqCst) > 0 {
                PASSING.fetch_sub(1, SeqCst);
                while FORKING.load(SeqCst) > 0 {
                    thread::sleep(PAUSE);
                }
                PASSING.fetch_add(1, SeqCst);
            }
        }
        Self(())
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            PASSING.fetch_sub(1, SeqCst);
        }
    }
}

/// Runs `work` while no other thread forks, for a lock that cannot be a [`Lock`](crate::base::Lock).
pub fn without_forks<T>(work: impl FnOnce() -> T) -> T {
    let _pass = Pass::new();
    work()
}

/// A thread that is about to start. No fork comes before it runs its work: until then it may hold a
/// lock of the standard library, without which the child could start no thread.
pub(crate) struct NewThread {
    builder: thread::Builder,
    starting: Starting,
}

/// Counts as a [`Pass`], but can move to another thread.
struct Starting;

impl Drop for Starting {
    fn drop(&mut self) {
        PASSING.fetch_sub(1, SeqCst);
    }
}

impl NewThread {
    /// Waits for a fork that is under way. Fails if there is no address space for a thread.
    pub(crate) fn new(name: &str, code: Code) -> io::Result<Self> {
        crate::base::os::keep_loaded();
        let builder = budget::thread_builder(code)?.name(name.to_owned());
        let _pass = Pass::new();
        PASSING.fetch_add(1, SeqCst);
        Ok(Self { builder, starting: Starting })
    }

    /// Starts it, with the calling thread's table of descriptors. This waits for no fork. The work
    /// is boxed since starting a thread is much code, which this has only once.
    pub(crate) fn start(self, work: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>> {
        let Self { builder, starting } = self;
        builder.spawn(move || {
            drop(starting);
            work()
        })
    }
}

pub(super) fn close() {
    // Other handlers on this thread may commit meanwhile, and must not wait for the fork.
    let own = usize::from(DEPTH.replace(DEPTH.get() + 1) > 0);
    FORKING.fetch_add(1, SeqCst);
    let start = Instant::now();
    while PASSING.load(SeqCst) > own && start.elapsed() < LONGEST_WAIT {
        thread::sleep(PAUSE);
    }
    WAS_CLEAR.set(own == 0 && start.elapsed() < LONGEST_WAIT);
}

pub(super) fn open_in_parent() {
    DEPTH.set(DEPTH.get().saturating_sub(1));
    FORKING.fetch_sub(1, SeqCst);
}

/// Returns whether all locks are free.
pub(super) fn open_in_child() -> bool {
    DEPTH.set(DEPTH.get().saturating_sub(1));
    PASSING.store((DEPTH.get() > 0).into(), SeqCst);
    FORKING.store(0, SeqCst);
    WAS_CLEAR.get()
}
