//! Keeps a fork from happening while another thread holds one of our locks.
//!
//! It works like a read-write lock. Any number of threads may hold a [`ForkBlocker`]. A thread that
//! forks closes the gate, which stops new blockers, and waits until the present ones are dropped.

use std::cell::Cell;
use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::base::config::budget::{self, CodeOwner};

/// A fork that has waited this long goes ahead: the program matters more than its child's recordings.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

const PAUSE: Duration = Duration::from_micros(20);

/// How many threads hold a [`ForkBlocker`].
static BLOCKERS: AtomicUsize = AtomicUsize::new(0);
/// How many threads are forking.
static FORKING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// Whether no thread held a blocker when this one last closed the gate.
    static WAS_CLEAR: Cell<bool> = const { Cell::new(false) };
}

/// Makes forks on other threads wait until it is dropped.
#[derive(Debug)]
pub(crate) struct ForkBlocker(());

impl ForkBlocker {
    pub(crate) fn new() -> Self {
        super::watch();
        if DEPTH.replace(DEPTH.get() + 1) == 0 {
            BLOCKERS.fetch_add(1, SeqCst);
            while FORKING.load(SeqCst) > 0 {
                BLOCKERS.fetch_sub(1, SeqCst);
                while FORKING.load(SeqCst) > 0 {
                    thread::sleep(PAUSE);
                }
                BLOCKERS.fetch_add(1, SeqCst);
            }
        }
        Self(())
    }
}

impl Drop for ForkBlocker {
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            BLOCKERS.fetch_sub(1, SeqCst);
        }
    }
}

/// Runs `work` while no other thread forks, for a lock that cannot be a [`Lock`](crate::base::Lock).
pub fn without_forks<T>(work: impl FnOnce() -> T) -> T {
    let _no_forks = ForkBlocker::new();
    work()
}

/// A thread that is about to start. No fork comes before it runs its work: until then it may hold a
/// lock of the standard library, without which the child could start no thread.
pub(crate) struct NewThread {
    builder: thread::Builder,
    starting: StartingThread,
}

/// Counts as a [`ForkBlocker`], but can move to another thread.
struct StartingThread;

impl Drop for StartingThread {
    fn drop(&mut self) {
        BLOCKERS.fetch_sub(1, SeqCst);
    }
}

impl NewThread {
    /// Waits for a fork that is under way. Fails if there is no address space for a thread.
    pub(crate) fn new(name: &str, code: CodeOwner) -> io::Result<Self> {
        crate::base::os::keep_loaded();
        let builder = budget::thread_builder(code)?.name(name.to_owned());
        let _no_forks = ForkBlocker::new();
        BLOCKERS.fetch_add(1, SeqCst);
        Ok(Self { builder, starting: StartingThread })
    }

    /// Starts the thread, with the calling thread's table of descriptors. This waits for no fork. The
    /// work is boxed so that the large code for starting a thread is compiled only once.
    pub(crate) fn start(self, work: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>> {
        let Self { builder, starting } = self;
        builder.spawn(move || {
            drop(starting);
            work()
        })
    }
}

/// Stops new blockers, and waits until no other thread holds one.
pub(super) fn close() {
    // Other handlers on this thread may commit meanwhile, and must not wait for the fork.
    let own = usize::from(DEPTH.replace(DEPTH.get() + 1) > 0);
    FORKING.fetch_add(1, SeqCst);
    let start = Instant::now();
    while BLOCKERS.load(SeqCst) > own && start.elapsed() < LONGEST_WAIT {
        thread::sleep(PAUSE);
    }
    WAS_CLEAR.set(own == 0 && start.elapsed() < LONGEST_WAIT);
}

pub(super) fn open_in_parent() {
    DEPTH.set(DEPTH.get().saturating_sub(1));
    FORKING.fetch_sub(1, SeqCst);
}

/// Opens the gate in the child, and returns whether all our locks are free there.
pub(super) fn open_in_child() -> bool {
    DEPTH.set(DEPTH.get().saturating_sub(1));
    BLOCKERS.store((DEPTH.get() > 0).into(), SeqCst);
    FORKING.store(0, SeqCst);
    WAS_CLEAR.get()
}
