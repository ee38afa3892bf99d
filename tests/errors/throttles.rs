//! The `throttle` setting. Its windows here are an hour, so that the counts depend on no timing.

use std::cell::Cell;
use std::time::Duration;
use std::{fmt, thread};

use jfr::{Event, RecordingBuilder, instrument};
use jfr_testing::{dump, start};

use crate::specimens::{alone, finish, of_type, recorded, texts};

#[derive(Event)]
#[name("test.Limited")]
#[throttle("7/h")]
struct Limited;

#[derive(Event)]
#[name("test.Free")]
struct Free(u32);

#[instrument(name = "test.Call", throttle = "7/h")]
fn plain() {}

#[instrument(name = "test.Returning", throttle = "7/h", ret)]
fn returning() -> u8 {
    1
}

#[instrument(name = "test.Waiting", throttle = "7/h")]
async fn waiting() {}

fn kept_of(tries: usize, name: &str, options: &str, commit: impl Fn()) -> usize {
    recorded(name, options, || (0..tries).for_each(|_| commit())).len()
}

#[test]
fn each_way_to_commit_gets_exactly_the_rate() {
    let ways: [fn(); _] = [
        || Limited.commit(),
        || Limited.commit_with_duration(Duration::from_millis(1)),
        || Limited.begin().commit(),
        || drop(Limited.begin()),
        || Limited.begin().commit_with_duration(Duration::from_millis(1)),
        || Limited::timer().commit_with(|| Limited),
    ];
    alone(|| {
        for (index, way) in ways.into_iter().enumerate() {
            assert_eq!(kept_of(100, "test.Limited", "", way), 7, "{index}");
            assert_eq!(kept_of(7, "test.Limited", "", way), 7, "{index}");
        }
    });
}

#[test]
fn a_yes_from_should_commit_is_kept_and_counts_once() {
    let endings: [fn(jfr::Timed<Limited>); _] =
        [|it| it.commit(), drop, |it| it.commit_with_duration(Duration::from_millis(1))];
    alone(|| {
        for end in endings {
            let yeses = Cell::new(0);
            let kept = kept_of(100, "test.Limited", "", || {
                let mut event = Limited.begin();
                yeses
                    .set(yeses.get() + usize::from(event.should_commit() && event.should_commit()));
                end(event);
            });
            assert_eq!((yeses.get(), kept), (7, 7));
        }
    });
}

#[test]
fn functions_are_throttled() {
    alone(|| {
        assert_eq!(kept_of(100, "test.Call", "", plain), 7);
        assert_eq!(kept_of(100, "test.Returning", "", || _ = returning()), 7);
        assert_eq!(kept_of(100, "test.Waiting", "", || finish(waiting())), 7);
    });
}

#[test]
fn a_setting_gives_replaces_or_lifts_a_throttle() {
    alone(|| {
        assert_eq!(kept_of(100, "test.Free", "test.Free#throttle=3/h", || Free(0).commit()), 3);
        for (rate, kept) in [("20/h", 20), ("off", 100), ("0/s", 0)] {
            let options = format!("*#throttle={rate}");
            assert_eq!(kept_of(100, "test.Limited", &options, || Limited.commit()), kept);
        }
    });
}

#[test]
fn a_change_takes_effect_while_running_and_a_bad_one_is_refused() {
    alone(|| {
        let recording = start("");
        for rate in ["3/h", "off", "5/h"] {
            recording.set("test.Free#throttle", rate).unwrap();
            (0..100).for_each(|number| Free(number).commit());
        }
        for bad in ["100", "-1/s", "fast", "1/fortnight"] {
            let error = recording.set("test.Free#throttle", bad).unwrap_err().to_string();
            assert!(error.contains(bad), "{error}");
            assert!(format!("test.Free#throttle={bad}").parse::<RecordingBuilder>().is_err());
        }
        Free(0).commit();
        assert_eq!(of_type(&dump(&recording), "test.Free").len(), 3 + 100 + 5);
    });
}

#[test]
fn the_highest_rate_of_the_running_recordings_holds() {
    alone(|| {
        let low = start("test.Free#throttle=3/h");
        let commit = || Free(0).commit();
        assert_eq!(kept_of(100, "test.Free", "test.Free#throttle=240/d", commit), 100);
        assert_eq!(kept_of(100, "test.Free", "test.Free#throttle=10/h", commit), 10);
        assert_eq!(kept_of(100, "test.Free", "", commit), 100);
        (0..100).for_each(|_| commit());
        assert_eq!(of_type(&dump(&low), "test.Free").len(), 213);
    });
}

#[test]
fn another_recording_does_not_refill_the_window() {
    alone(|| {
        let recording = start("");
        for _ in 0..3 {
            (0..100).for_each(|_| Limited.commit());
            start("").stop().unwrap();
        }
        assert_eq!(of_type(&dump(&recording), "test.Limited").len(), 7);
    });
}

#[test]
fn events_under_the_threshold_use_none_of_the_rate() {
    alone(|| {
        let events = recorded("test.Limited", "test.Limited#threshold=1h", || {
            for _ in 0..100 {
                Limited.commit();
                Limited.begin().commit();
                Limited.commit_with_duration(Duration::from_secs(1));
            }
            (0..100).for_each(|_| Limited.commit_with_duration(Duration::from_secs(3600)));
        });
        assert_eq!(events.len(), 7);
    });
}

#[test]
fn what_is_turned_away_is_not_built_or_formatted_or_counted_as_lost() {
    #[derive(Event)]
    #[jfr(name = "test.Shown", throttle = "7/h")]
    struct Shown<'a>(#[jfr(display)] &'a dyn fmt::Display);

    alone(|| {
        let (formatted, built) = (Cell::new(0), Cell::new(0));
        let text = fmt::from_fn(|f| write!(f, "{}", formatted.replace(formatted.get() + 1)));
        let recording = start("");
        for _ in 0..100 {
            Shown(&text).commit();
            Limited::timer().commit_with(|| {
                built.set(built.get() + 1);
                Limited
            });
        }
        recording.stop().unwrap();
        assert_eq!((formatted.get(), built.get(), recording.info().unwrap().lost()), (7, 7, 0));
    });
}

#[test]
fn threads_share_the_rate() {
    alone(|| {
        let events = recorded("test.Free", "test.Free#throttle=100/h", || {
            let commit = || (0..5000).for_each(|number| Free(number).commit());
            thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(commit)));
        });
        assert_eq!(events.len(), 100);
    });
}

#[test]
fn a_capture_has_every_event_and_a_recording_beside_it_the_rate() {
    alone(|| {
        let commit = || (0..100).for_each(|_| Limited.commit());
        let capture = || assert_eq!(jfr::test::capture(commit).len(), 100);
        capture();
        assert_eq!(recorded("test.Limited", "", capture).len(), 7);
    });
}

#[test]
fn the_rate_is_among_the_active_settings() {
    alone(|| {
        let settings = recorded("jdk.ActiveSetting", "", || Limited.commit());
        assert!(texts(&settings, "value").contains(&"7/h".to_owned()));
    });
}
