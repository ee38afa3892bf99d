//! `rust.Panic`.

use std::panic::{self, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;

use crate::specimens::{alone, fail, of_type, recorded, sources, texts};

fn panic_once() {
    catch_unwind(|| panic!("once")).unwrap_err();
}

#[test]
fn each_panic_has_its_message_and_place_caught_or_not() {
    alone(|| {
        let events = recorded("rust.Panic", "*#threshold=1h,*#throttle=0/s", || {
            panic_once();
            thread::spawn(|| panic!("number {}", std::hint::black_box(2))).join().unwrap_err();
            catch_unwind(|| panic::panic_any(3)).unwrap_err();
        });
        let mut seen = Vec::from_iter(texts(&events, "message").into_iter().zip(sources(&events)));
        seen.sort();
        let expected = [("null", "panic::panic_any("), ("number 2", "panic!"), ("once", "panic!")];
        assert_eq!(seen.len(), 3);
        for ((message, source), expected) in seen.iter().zip(expected) {
            assert!(message == expected.0 && source.starts_with(expected.1), "{seen:?}");
        }
    });
}

#[test]
fn a_storm_of_errors_crowds_out_no_panic() {
    alone(|| {
        let is_over = AtomicBool::new(false);
        let events = recorded("rust.Panic", "", || {
            thread::scope(|scope| {
                scope.spawn(|| {
                    while !is_over.load(Relaxed) {
                        fail("storm", 1000);
                    }
                });
                fail("storm", 10_000);
                (0..1000).for_each(|_| panic_once());
                is_over.store(true, Relaxed);
            });
        });
        assert_eq!(events.len(), 1000);
    });
}

#[test]
fn the_programs_hook_runs_too_whenever_it_was_set() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    alone(|| {
        panic::set_hook(Box::new(|_| _ = CALLS.fetch_add(1, Relaxed)));
        let events = recorded("rust.Panic", "", || {
            panic_once();
            panic::set_hook(Box::new(|_| _ = CALLS.fetch_add(10, Relaxed)));
            panic_once();
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                CALLS.fetch_add(100, Relaxed);
                earlier(info);
            }));
            panic_once();
        });
        drop(panic::take_hook());
        assert_eq!((events.len(), CALLS.load(Relaxed)), (3, 121));
    });
}

#[test]
fn a_dump_at_a_panic_has_that_panic() {
    alone(|| {
        let _recording = jfr_testing::start("dumponpanic=true,filename=fault.jfr");
        panic_once();
        jfr_testing::wait_until(|| std::fs::exists("fault.jfr").unwrap());
        let events = of_type(&jfr_testing::read("fault.jfr".as_ref()), "rust.Panic");
        assert_eq!(texts(&events, "message"), ["once"]);
    });
}

#[test]
fn it_can_be_disabled_and_a_capture_has_it_all_the_same() {
    alone(|| {
        assert!(recorded("rust.Panic", "rust.Panic#enabled=false", panic_once).is_empty());
        assert_eq!(texts(&jfr::test::capture(panic_once), "message"), ["once"]);
    });
}
