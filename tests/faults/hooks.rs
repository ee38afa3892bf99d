//! A periodic hook of the program's never returns.

use std::fs;
use std::sync::mpsc::channel;

use jfr::Event;
use jfr_testing::{start, wait_until};

use crate::logger::log_to;
use crate::specimens::{alone, check};

#[derive(Event)]
#[jfr(name = "test.Stuck", period = "100 ms")]
struct Stuck;

#[test]
fn a_blocked_hook_is_logged_once_and_shown_until_it_returns() {
    alone(|| {
        log_to("log");
        let (release, released) = channel::<()>();
        let _hook = Stuck::periodic(move || _ = released.recv());
        let _recording = start("");
        let shown = "A periodic hook of test.Stuck has been blocked for";
        let logged = || fs::read_to_string("log").unwrap().matches("test.Stuck is blocked").count();
        wait_until(|| logged() > 0);
        assert!(check().contains(shown));
        drop(release);
        wait_until(|| !check().contains(shown));
        assert_eq!(logged(), 1);
    });
}
