//! `rust.ErrorHotspot` names the sites above its rate.

use jfr::read::Event;
use jfr_testing::{dump, start, wait_until};

use crate::specimens::{alone, fail, of_type, recorded, sources};

/// With so long a period, the one report is at the stop.
fn hotspots(options: &str) -> Vec<Event> {
    recorded("rust.ErrorHotspot", &format!("rust.ErrorHotspot#period=1h,{options}"), || {
        fail("noisy", 100_000);
        fail("quiet", 30);
    })
}

const NOISY: &str = r#"fail("noisy", 100_000);"#;
const QUIET: &str = r#"fail("quiet", 30);"#;

#[test]
fn a_site_above_the_rate_is_named_with_its_own() {
    alone(|| {
        let events = hotspots("rust.Error#enabled=false,rust.ErrorStatistics#enabled=false");
        assert_eq!(sources(&events), [NOISY]);
        let errors = events[0].get::<f64>("rate").unwrap() * events[0].duration().as_secs_f64();
        assert!((99_000.0..101_000.0).contains(&errors), "{errors}");
        assert_eq!(events[0].get::<String>("type").unwrap(), "str");
        assert!(events[0].stack_trace().is_none());
    });
}

#[test]
fn the_rate_is_a_setting_and_the_lowest_holds() {
    alone(|| {
        assert_eq!(sources(&hotspots("rust.ErrorHotspot#rate=1/m")), [NOISY, QUIET]);
        assert!(hotspots("rust.ErrorHotspot#rate=100000/s").is_empty());
        assert!(hotspots("rust.ErrorHotspot#rate=off").is_empty());
        let _other = start("rust.ErrorHotspot#rate=1/m,rust.ErrorHotspot#period=1h");
        assert_eq!(sources(&hotspots("rust.ErrorHotspot#rate=off")), [NOISY, QUIET]);
    });
}

#[test]
fn it_comes_each_period_while_the_recording_runs() {
    alone(|| {
        let recording = start("rust.ErrorHotspot#period=50ms");
        wait_until(|| {
            fail("noisy", 1000);
            of_type(&dump(&recording), "rust.ErrorHotspot").len() >= 3
        });
    });
}
