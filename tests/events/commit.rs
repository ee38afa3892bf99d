//! The ways to commit an event.

use std::rc::Rc;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use jfr::{Event, Timed, Timer};

use crate::{recorded, texts};

#[derive(Event)]
#[enabled(false)]
struct Step<'a> {
    how: &'a str,
}

const ON: &str = "*.Step#enabled=true";
const SLOW_ONLY: &str = "*.Step#enabled=true,*.Step#threshold=1h";
const PAUSE: Duration = Duration::from_millis(20);

fn steps(options: &str, work: impl FnOnce()) -> Vec<jfr_format::read::Event> {
    recorded::<Step<'_>>(options, work)
}

#[inline(never)]
fn every_way() {
    Step { how: "instant" }.commit();
    Step { how: "measured" }.commit_with_duration(PAUSE);
    Step { how: "timed" }.begin().commit();
    Step::timer().commit_with(|| Step { how: "timer" });
    let _dropped = Step { how: "dropped" }.begin();
}

#[test]
fn every_way_records_one_event_with_the_caller_on_top() {
    let events = steps(ON, every_way);
    assert_eq!(texts(&events, "how"), ["instant", "measured", "timed", "timer", "dropped"]);
    for event in &events {
        let frames: Vec<_> = event.stack_trace().unwrap().frames().collect();
        assert_eq!(frames[0].method(), "every_way", "{event:?} {frames:?}");
    }
}

#[test]
fn an_event_can_be_written_for_another_thread_with_a_stack_that_it_took_earlier() {
    use jfr_core::{CallSite, Encoder, Head, Start};

    #[inline(never)]
    fn sampled_function() -> Option<jfr_core::stack::StackId> {
        Step { how: "own" }.commit();
        jfr_core::take_stack(&CallSite::here())
    }

    let sample = || {
        let stack = sampled_function();
        let is_sampled = |it: &jfr_core::LiveThread| it.identity.name() == "sampled";
        let listed = jfr_core::live_threads().find(is_sampled).unwrap();
        if cfg!(target_os = "linux") {
            assert!(listed.stack.unwrap().contains(&(&raw const stack).addr()));
        }
        (listed.identity, stack)
    };
    let larger_than_a_page = "x".repeat(10_000);
    let events = steps(ON, || {
        let sampled = thread::Builder::new().name("sampled".into()).spawn(sample).unwrap();
        let (identity, stack) = sampled.join().unwrap();
        for (thread, how) in [(Some(&identity), &*larger_than_a_page), (None, "writer's")] {
            let head = Head { span: &Start::now().until_now(), thread, stack };
            Step::__SLOT.write(head, &|out: &mut Encoder<'_>| out.string(how));
        }
    });
    let thread_of = |how: &str| {
        let event = events.iter().find(|it| it.get::<String>("how").unwrap() == how).unwrap();
        let top = event.stack_trace().unwrap().frames().next().unwrap();
        assert_eq!(top.method(), "sampled_function");
        let thread = event.thread().unwrap();
        (thread.id(), thread.os_id(), thread.name().map(|name| name.into_owned()))
    };
    assert_eq!(events.len(), 3);
    assert_eq!(thread_of(&larger_than_a_page), thread_of("own"));
    assert_eq!(thread_of("writer's").2.as_deref(), thread::current().name());
}

#[test]
fn a_begun_event_that_is_given_a_duration_is_recorded_once() {
    #[inline(never)]
    fn measure(how: &str, duration: Duration) {
        Step { how }.begin().commit_with_duration(duration);
    }

    let long = Duration::from_secs(7200);
    let events = steps(ON, || measure("once", long));
    assert_eq!(texts(&events, "how"), ["once"]);
    assert!(events[0].duration().abs_diff(long) < long / 100, "{:?}", events[0].duration());
    assert_eq!(events[0].stack_trace().unwrap().frames().next().unwrap().method(), "measure");

    let events = steps(SLOW_ONLY, || {
        measure("short", PAUSE);
        measure("long", long);
        let mut refused = Step { how: "refused" }.begin();
        assert!(!refused.should_commit());
        refused.commit_with_duration(long);
    });
    assert_eq!(texts(&events, "how"), ["long"]);
}

#[test]
fn a_disabled_type_records_nothing() {
    let events = steps("", || {
        assert!(!Step::is_enabled());
        every_way();
        assert!(!Step { how: "asked" }.begin().should_commit());
        Step::timer().commit_with(|| unreachable!());
    });
    assert!(events.is_empty(), "{events:?}");
}

#[test]
fn a_threshold_drops_instants_and_short_events() {
    let events = steps(SLOW_ONLY, || {
        assert!(Step::is_enabled());
        every_way();
        assert!(!Step { how: "asked" }.begin().should_commit());
        Step::timer().commit_with(|| unreachable!());
        Step { how: "slow" }.commit_with_duration(Duration::from_secs(7200));
    });
    assert_eq!(texts(&events, "how"), ["slow"]);
}

#[test]
fn an_instant_has_no_duration_and_can_be_committed_again() {
    let step = Step { how: "again" };
    let events = steps(ON, || (0..2).for_each(|_| step.commit()));
    assert_eq!(
        events.iter().map(|event| event.duration()).collect::<Vec<_>>(),
        [Duration::ZERO; 2]
    );
}

#[test]
fn a_measured_event_has_its_duration_and_ends_at_its_commit() {
    let events = steps(ON, || {
        Step { how: "before" }.commit();
        Step { how: "measured" }.commit_with_duration(Duration::from_secs(1));
        Step { how: "after" }.commit();
    });
    let [before, measured, after] = &events[..] else { panic!("{events:?}") };
    assert!((0.99..1.01).contains(&measured.duration().as_secs_f64()), "{measured:?}");
    let rounding = Duration::from_micros(1);
    let window = before.start_time() - rounding..after.start_time() + rounding;
    assert!(window.contains(&measured.end_time()), "{events:?}");
}

#[test]
fn the_clock_stops_at_the_first_end_or_should_commit() {
    let stops: [fn(&mut Timed<Step<'_>>); 2] =
        [|step| step.end(), |step| assert!(step.should_commit())];
    for stop in stops {
        let mut at_most = Duration::ZERO;
        let events = steps(ON, || {
            let start = Instant::now();
            let mut step = Step { how: "begun" }.begin();
            sleep(PAUSE);
            stop(&mut step);
            at_most = start.elapsed();
            sleep(PAUSE);
            stop(&mut step);
            step.how = "changed";
            step.commit();
        });
        assert_eq!(texts(&events, "how"), ["changed"]);
        let range = PAUSE.mul_f64(0.99)..at_most.mul_f64(1.01);
        assert!(range.contains(&events[0].duration()), "{events:?} is not in {range:?}");
    }
}

#[test]
fn should_commit_decides_once() {
    let mut refused = None;
    jfr_testing::record(SLOW_ONLY, || {
        assert!(!refused.insert(Step { how: "refused" }.begin()).should_commit());
    });
    let events = steps(ON, || assert!(!refused.unwrap().should_commit()));
    assert!(events.is_empty(), "{events:?}");
}

#[test]
fn one_begun_while_disabled_records_nothing() {
    let mut begun = None;
    jfr_testing::record("", || begun = Some((Step { how: "early" }.begin(), Step::timer())));
    let (step, timer) = begun.unwrap();
    let events = steps(ON, || {
        step.commit();
        timer.commit_with(|| unreachable!());
    });
    assert!(events.is_empty(), "{events:?}");
}

#[test]
fn commit_and_discard_drop_the_fields_and_only_commit_records() {
    #[derive(Event)]
    struct Owner(Rc<str>);

    let (kept, discarded) = (Rc::<str>::from("kept"), Rc::<str>::from("discarded"));
    let events = recorded::<Owner>("", || {
        Owner(Rc::clone(&kept)).begin().commit();
        Owner(Rc::clone(&discarded)).begin().discard();
    });
    assert_eq!(texts(&events, "0"), ["kept"]);
    assert_eq!((Rc::strong_count(&kept), Rc::strong_count(&discarded)), (1, 1));
    assert!(steps(ON, || Step { how: "discarded" }.begin().discard()).is_empty());
}

#[test]
fn an_event_is_recorded_when_a_panic_drops_it() {
    let events = steps(ON, || {
        let outcome = std::panic::catch_unwind(|| {
            let _step = Step { how: "unwound" }.begin();
            panic!("the work failed");
        });
        assert!(outcome.is_err());
    });
    assert_eq!(texts(&events, "how"), ["unwound"]);
}

#[test]
fn an_event_belongs_to_the_thread_that_commits_it() {
    let events = steps(ON, || {
        let (step, timer) = (Step { how: "timed" }.begin(), Step::timer());
        sleep(PAUSE);
        let other = thread::Builder::new().name("other".into()).spawn(move || {
            step.commit();
            timer.commit_with(|| Step { how: "timer" });
            timer.commit_with(|| Step { how: "copy" });
        });
        other.unwrap().join().unwrap();
    });
    assert_eq!(texts(&events, "eventThread.javaName"), ["other"; 3]);
    assert!(events.iter().all(|event| event.duration() >= PAUSE.mul_f64(0.99)), "{events:?}");
}

#[test]
fn a_timer_takes_an_event_that_borrows_for_less_long() {
    fn finish(timer: Timer<Step<'static>>) {
        let how = String::from("local");
        timer.commit_with(|| Step { how: &how });
    }

    assert_eq!(texts(&steps(ON, || finish(Step::timer())), "how"), ["local"]);
}
