//! Waits for what another thread or process does.

use std::thread;
use std::time::{Duration, Instant};

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    wait_for(|| holds().then_some(()));
}

#[track_caller]
pub fn wait_for<T>(mut result: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = result() {
            return result;
        }
        assert!(start.elapsed() < Duration::from_secs(120), "it has not come to pass");
        // Pauses grow, since a look may cost a dump or a request.
        thread::sleep(Duration::from_millis(2) + start.elapsed().min(Duration::from_secs(1)) / 50);
    }
}
