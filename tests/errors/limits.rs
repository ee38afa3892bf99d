//! The two limits on samples, on the real clock.

use std::fs;
use std::time::{Duration, Instant};

use jfr::{RecordingBuilder, Scope};
use jfr_testing::start;

use crate::specimens::{alone, fail, recorded, sum, texts};

fn samples(options: &str) -> usize {
    recorded("rust.Error", options, || fail("noisy", 1000)).len()
}

#[test]
fn a_storm_hides_no_rare_error_of_its_type() {
    alone(|| {
        let began = Instant::now();
        let events = recorded("rust.Error", "", || {
            for _ in 0..4 {
                let round = Instant::now();
                while round.elapsed() < Duration::from_millis(300) {
                    fail("noisy", 1000);
                }
                fail("rare", 1);
            }
        });
        let messages = texts(&events, "message");
        assert_eq!(messages.iter().filter(|message| *message == "rare").count(), 4);
        let most = 35 * (began.elapsed().as_secs() as usize + 1);
        assert!((9..=most + 4).contains(&messages.len()), "{}", messages.len());
    });
}

#[test]
fn the_samples_of_a_burst_weigh_its_count_and_have_its_thread_scope_and_stack() {
    alone(|| {
        let burst = || {
            for number in 0..100_000 {
                fail(if number < 1000 { "timeout" } else { "disk full" }, 1);
            }
        };
        let events = recorded("rust.Error", "", || {
            let thread = std::thread::Builder::new().name("bursting".into());
            thread.spawn(move || Scope::new().run(burst)).unwrap().join().unwrap();
        });
        assert_eq!(sum(&events, "weight"), 100_000);
        let (early, late): (Vec<_>, Vec<_>) = events
            .iter()
            .cloned()
            .partition(|it| it.get::<String>("message").unwrap() == "timeout");
        assert!(late.len() >= 20 && sum(&early, "weight") < 10_000, "{}", late.len());
        for event in &events {
            assert_eq!(event.get::<String>("eventThread.javaName").unwrap(), "bursting");
            assert_ne!(event.get::<u64>("scopeId").unwrap(), 0);
            assert_eq!(event.stack_trace().is_some(), events[0].stack_trace().is_some());
        }
    });
}

#[test]
fn without_limits_each_error_is_a_sample_of_weight_one() {
    alone(|| {
        let options = "rust.Error#throttle=off,rust.Error#typeThrottle=off";
        let events = recorded("rust.Error", options, || fail("noisy", 1000));
        assert_eq!((events.len(), sum(&events, "weight")), (1000, 1000));
    });
}

#[test]
fn the_limit_of_a_type_leaves_a_site_five_samples_and_the_overall_one_may_not() {
    alone(|| {
        let (began, kept) = (Instant::now(), samples("rust.Error#typeThrottle=0/s"));
        assert!((5..=5 * (began.elapsed().as_secs() + 1)).contains(&(kept as u64)), "{kept}");
        assert_eq!(samples("rust.Error#throttle=3/h"), 3);
        assert_eq!(samples("rust.Error#throttle=0/s"), 0);
    });
}

#[test]
fn the_highest_limits_of_the_running_recordings_hold() {
    alone(|| {
        let _other = start("rust.Error#throttle=off,rust.Error#typeThrottle=off");
        assert_eq!(samples("rust.Error#throttle=1/s,rust.Error#typeThrottle=1/s"), 1000);
    });
}

#[test]
fn a_settings_file_sets_them() {
    alone(|| {
        let file = r#"<configuration version="2.0"><event name="rust.Error">
            <setting name="throttle">off</setting><setting name="typeThrottle">off</setting>
            </event></configuration>"#;
        fs::write("errors.jfc", file).unwrap();
        assert_eq!(samples("settings=errors.jfc"), 1000);
    });
}

#[test]
fn a_bad_rate_is_refused() {
    for key in ["rust.Error#throttle", "rust.Error#typeThrottle", "rust.ErrorHotspot#rate"] {
        let error = format!("{key}=often").parse::<RecordingBuilder>().unwrap_err().to_string();
        assert!(error.contains(key) && error.contains("often"), "{error}");
    }
}

#[test]
fn weights_leave_out_the_errors_of_earlier_recordings() {
    alone(|| {
        let at_one_site = |times| fail("noisy", times);
        recorded("rust.Error", "", || at_one_site(10_000));
        assert_eq!(sum(&recorded("rust.Error", "", || at_one_site(3)), "weight"), 3);
    });
}
