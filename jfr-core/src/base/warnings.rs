//! Logs warnings for threads that must not run the program's code, and so must not call its logger.
//!
//! The warnings wait in a queue. The thread `jfr-log` exists only while it is passing them on.

use std::panic;

use super::{Lock, PerProcess, descriptors};

/// More warnings than this are dropped while the logger is blocked.
const MOST_WAITING: usize = 16;

#[derive(Default)]
struct WarningQueue {
    waiting: Vec<String>,
    has_thread: bool,
}

fn queue() -> &'static Lock<WarningQueue> {
    static QUEUE: PerProcess<Lock<WarningQueue>> = PerProcess::new();
    QUEUE.get_or_init(|| Lock::new(WarningQueue::default()))
}

/// Has a warning logged soon. It does not wait for the logger.
pub fn warn(message: String) {
    let mut queue = queue().lock();
    if queue.waiting.len() < MOST_WAITING {
        queue.waiting.push(message);
    }
    // If the thread cannot be started, the next warning tries again.
    if !queue.has_thread {
        queue.has_thread = descriptors::spawn_for_programs_code("jfr-log", log_all).is_ok();
    }
}

fn log_all() {
    while let Some(message) = take_next() {
        // The panic hook has reported a logger's panic by the time it gets here.
        _ = panic::catch_unwind(|| log::warn!(target: "jfr", "{message}"));
    }
}

/// Takes the oldest warning. `None` tells the thread to end, and the next warning starts a new one.
fn take_next() -> Option<String> {
    let mut queue = queue().lock();
    if queue.waiting.is_empty() {
        queue.has_thread = false;
        return None;
    }
    Some(queue.waiting.remove(0))
}
