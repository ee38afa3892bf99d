//! The handles of periodic hooks.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use jfr::Event;

use crate::{recorded, texts};

#[test]
fn a_hook_runs_until_its_handle_is_dropped_unless_it_is_detached() {
    #[derive(Event)]
    #[period("endChunk")]
    struct Beat<'a>(&'a str);

    // The type need not be `'static`.
    fn hook<'a>(_: &'a str, text: &'static str) -> jfr::PeriodicHook {
        Beat::<'a>::periodic(move || Beat(text).commit())
    }
    fn beats() -> Vec<String> {
        let mut beats = texts(&recorded::<Beat<'_>>("", || {}), "0");
        beats.sort();
        beats
    }

    let held = hook("", "held");
    hook("", "detached").detach();
    assert_eq!(beats(), ["detached", "held"]);
    drop(held);
    assert_eq!(beats(), ["detached"]);
}

#[test]
fn a_weak_hook_ends_with_its_subject() {
    #[derive(Event)]
    #[period("endChunk")]
    struct Size(Arc<str>);

    let subject = Arc::<str>::from("alive");
    let (held_by_hook, released) = mpsc::channel::<()>();
    Size::periodic_weak(&subject, move |subject| {
        let _ = &held_by_hook;
        Size(subject.into()).commit();
    });
    assert_eq!(texts(&recorded::<Size>("", || drop(Arc::clone(&subject))), "0"), ["alive"]);

    assert!(recorded::<Size>("", || drop(subject)).is_empty());
    let released = released.recv_timeout(Duration::from_secs(30));
    assert_eq!(released, Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn a_hook_keeps_its_state_between_periods() {
    #[derive(Event)]
    #[jfr(period = "1 ms", enabled = false)]
    struct Count(u32);

    let (ran, runs) = mpsc::channel();
    let mut count = 0;
    let _hook = Count::periodic(move || {
        count += 1;
        Count(count).commit();
        let _ = ran.send(());
    });
    let events = recorded::<Count>("*.Count#enabled=true", || {
        (0..3).for_each(|_| runs.recv_timeout(Duration::from_secs(30)).unwrap());
    });
    let counts: Vec<u32> = events.iter().map(|event| event.get("0").unwrap()).collect();
    assert_eq!(counts[..3], [1, 2, 3]);
}
