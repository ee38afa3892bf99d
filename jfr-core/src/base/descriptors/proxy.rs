//! Runs a closure on another thread while the caller waits, so that it can borrow from the caller.

#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::{io, mem};

use crate::base::config::budget::Code;
use crate::base::fork::gate::NewThread;
use crate::base::lock::Inside;

/// A closure on the stack of a thread that waits. It lives only as long as that thread waits.
type Job = &'static mut (dyn FnMut() + Send);

/// A thread that runs closures for others, one at a time. It ends when this is dropped.
pub(super) struct Keeper {
    desk: Arc<Desk>,
    /// Held by the caller whose job is on the desk.
    turn: Mutex<()>,
}

#[derive(Default)]
struct Desk {
    order: Mutex<Order>,
    changed: Condvar,
}

#[derive(Default)]
enum Order {
    #[default]
    Wait,
    Run(Job),
    End,
}

impl Keeper {
    pub(super) fn start(name: &str) -> io::Result<Self> {
        let desk = Arc::<Desk>::default();
        let threads_desk = desk.clone();
        NewThread::new(name, Code::Ours)?.start(Box::new(move || threads_desk.serve()))?;
        Ok(Self { desk, turn: Mutex::new(()) })
    }

    /// Runs `work` on the keeper's thread. A panic in it goes on in the caller.
    pub(super) fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let mut call = Call::new(work);
        self.run_job(&mut || call.run());
        call.into_result().unwrap_or_else(|_| unreachable!("the keeper has run the job"))
    }

    fn run_job(&self, job: &mut (dyn FnMut() + Send)) {
        let _inside = Inside::enter();
        let _turn = lock(&self.turn);
        let mut order = lock(&self.desk.order);
        // SAFETY: this function returns only after the keeper has taken the job off the desk.
        *order = Order::Run(unsafe { without_lifetime(job) });
        self.desk.changed.notify_all();
        drop(self.desk.changed.wait_while(order, |order| matches!(order, Order::Run(_))));
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        *lock(&self.desk.order) = Order::End;
        self.desk.changed.notify_all();
    }
}

impl Desk {
    fn serve(&self) {
        // The recorder thread may be waiting for this one, so a commit here must not wait for room.
        let _inside = Inside::enter();
        let mut order = lock(&self.order);
        loop {
            match mem::take(&mut *order) {
                Order::Wait => {}
                Order::Run(job) => {
                    job();
                    self.changed.notify_all();
                }
                Order::End => return,
            }
            order = self.changed.wait(order).unwrap_or_else(PoisonError::into_inner);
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
    let mut call = Call::new(work);
    let mut job = || call.run();
    // SAFETY: `spawn` either drops the job and fails, or gives it to a thread that is joined here.
    let job = unsafe { without_lifetime(&mut job) };
    let failure = spawn(name, Box::new(job)).map(JoinHandle::join).err();
    let never_ran = || io::Error::other("the thread has ended before its work");
    call.into_result().map_err(|work| (work, failure.unwrap_or_else(never_ran)))
}

/// A closure before it has run, or its outcome afterwards.
struct Call<F, T> {
    work: Option<F>,
    outcome: Option<thread::Result<T>>,
}

impl<T, F: FnOnce() -> T> Call<F, T> {
    fn new(work: F) -> Self {
        Self { work: Some(work), outcome: None }
    }

    /// It never unwinds.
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
unsafe fn without_lifetime(job: &mut (dyn FnMut() + Send)) -> Job {
    // SAFETY: only the lifetimes change, and the caller keeps to the true ones.
    unsafe { mem::transmute::<&mut (dyn FnMut() + Send), Job>(job) }
}

/// No job unwinds, so nothing is poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_borrows_from_its_caller_and_runs_on_the_keeper() {
        let keeper = Keeper::start("keeper").unwrap();
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let mut names = Vec::new();
                    for _ in 0..50 {
                        keeper.run(|| names.push(thread::current().name().map(str::to_owned)));
                    }
                    assert_eq!(names, vec![Some("keeper".to_owned()); 50]);
                });
            }
        });
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_keeper_goes_on() {
        let keeper = Keeper::start("keeper").unwrap();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| keeper.run(|| panic!("in the job"))));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"in the job"));
        assert_eq!(keeper.run(|| 7), 7);
    }

    #[test]
    fn work_comes_back_if_there_is_no_thread_for_it() {
        let refuse = |_: &str, _| Err(io::Error::other("no thread"));
        let Err((work, cause)) = run_on_new_thread(refuse, "none", || 7) else { panic!() };
        assert_eq!((work(), &*cause.to_string()), (7, "no thread"));
    }
}
