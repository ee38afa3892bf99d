//! Runs a closure on another thread while the caller waits, so that it can borrow from the caller.

#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::{io, mem};

use crate::base::config::budget::CodeOwner;
use crate::base::fork::gate::NewThread;
use crate::base::lock::Inside;

/// A closure on the stack of a waiting thread. Despite its type, it lives only while that thread waits.
type BorrowedJob = &'static mut (dyn FnMut() + Send);

/// A thread that runs closures for other threads, one at a time. Dropping the proxy ends the thread.
pub(super) struct Proxy {
    mailbox: Arc<Mailbox>,
    /// Held by the caller whose job is in the mailbox, so that other callers wait their turn.
    turn: Mutex<()>,
}

/// Where a caller leaves its job. The proxy holds the lock while it runs the job.
#[derive(Default)]
struct Mailbox {
    instruction: Mutex<Instruction>,
    changed: Condvar,
}

#[derive(Default)]
enum Instruction {
    #[default]
    Wait,
    Run(BorrowedJob),
    End,
}

impl Proxy {
    pub(super) fn start(name: &str) -> io::Result<Self> {
        let mailbox = Arc::<Mailbox>::default();
        let threads_mailbox = mailbox.clone();
        NewThread::new(name, CodeOwner::Recorder)?
            .start(Box::new(move || threads_mailbox.serve()))?;
        Ok(Self { mailbox, turn: Mutex::new(()) })
    }

    /// Runs `work` on the proxy's thread. A panic in it goes on in the caller.
    pub(super) fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let mut call = PendingCall::new(work);
        self.run_job(&mut || call.run());
        call.into_result().unwrap_or_else(|_| unreachable!("the proxy has run the job"))
    }

    fn run_job(&self, job: &mut (dyn FnMut() + Send)) {
        let _inside = Inside::enter();
        let _turn = lock(&self.turn);
        let mut instruction = lock(&self.mailbox.instruction);
        // SAFETY: this function returns only after the proxy has finished the job.
        *instruction = Instruction::Run(unsafe { without_lifetime(job) });
        self.mailbox.changed.notify_all();
        drop(
            self.mailbox
                .changed
                .wait_while(instruction, |instruction| matches!(instruction, Instruction::Run(_))),
        );
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        *lock(&self.mailbox.instruction) = Instruction::End;
        self.mailbox.changed.notify_all();
    }
}

impl Mailbox {
    fn serve(&self) {
        // The recorder thread may be waiting for this one, so a commit here must not wait for room.
        let _inside = Inside::enter();
        let mut instruction = lock(&self.instruction);
        loop {
            match mem::take(&mut *instruction) {
                Instruction::Wait => {}
                Instruction::Run(job) => {
                    job();
                    self.changed.notify_all();
                }
                Instruction::End => return,
            }
            instruction = self.changed.wait(instruction).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// Runs `work` on the thread that `spawn` starts, and waits for it. If `spawn` fails, it gives the
/// work back. A panic in the work goes on in the caller.
pub(super) fn run_on_new_thread<T: Send, F: FnOnce() -> T + Send>(
    spawn: impl FnOnce(&str, Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>>,
    name: &str,
    work: F,
) -> Result<T, (F, io::Error)> {
    let mut call = PendingCall::new(work);
    let mut job = || call.run();
    // SAFETY: `spawn` either drops the job and fails, or gives it to a thread that is joined here.
    let job = unsafe { without_lifetime(&mut job) };
    let failure = spawn(name, Box::new(job)).map(JoinHandle::join).err();
    let never_ran = || io::Error::other("the thread has ended before its work");
    call.into_result().map_err(|work| (work, failure.unwrap_or_else(never_ran)))
}

/// A closure before it has run, or its outcome afterwards.
struct PendingCall<F, T> {
    work: Option<F>,
    outcome: Option<thread::Result<T>>,
}

impl<T, F: FnOnce() -> T> PendingCall<F, T> {
    fn new(work: F) -> Self {
        Self { work: Some(work), outcome: None }
    }

    /// Runs the closure, and catches its panic.
    fn run(&mut self) {
        if let Some(work) = self.work.take() {
            self.outcome = Some(panic::catch_unwind(AssertUnwindSafe(work)));
        }
    }

    /// The closure's result, or the closure if it has not run.
    fn into_result(self) -> Result<T, F> {
        match self.outcome {
            Some(Ok(result)) => Ok(result),
            Some(Err(panic)) => panic::resume_unwind(panic),
            None => Err(self.work.expect("a call without an outcome has not run")),
        }
    }
}

/// # Safety
///
/// The result must not be used after the borrow of `job` has ended.
unsafe fn without_lifetime(job: &mut (dyn FnMut() + Send)) -> BorrowedJob {
    // SAFETY: only the lifetimes change, and the caller keeps to the true ones.
    unsafe { mem::transmute::<&mut (dyn FnMut() + Send), BorrowedJob>(job) }
}

/// Locks a mutex that cannot be poisoned, since no job unwinds.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_borrows_from_its_caller_and_runs_on_the_proxy() {
        let proxy = Proxy::start("proxy").unwrap();
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let mut names = Vec::new();
                    for _ in 0..50 {
                        proxy.run(|| names.push(thread::current().name().map(str::to_owned)));
                    }
                    assert_eq!(names, vec![Some("proxy".to_owned()); 50]);
                });
            }
        });
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_proxy_goes_on() {
        let proxy = Proxy::start("proxy").unwrap();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| proxy.run(|| panic!("in the job"))));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"in the job"));
        assert_eq!(proxy.run(|| 7), 7);
    }

    #[test]
    fn work_comes_back_if_there_is_no_thread_for_it() {
        let refuse = |_: &str, _| Err(io::Error::other("no thread"));
        let Err((work, cause)) = run_on_new_thread(refuse, "none", || 7) else { panic!() };
        assert_eq!((work(), &*cause.to_string()), (7, "no thread"));
    }
}
