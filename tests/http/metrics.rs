//! The route `/metrics`.

use std::collections::BTreeMap;
use std::time::Duration;

use jfr::Event;
use jfr::errors::RecordErr;
use jfr::flow;
use jfr::http::Service;
use jfr_testing::isolated;

use crate::client::Client;
use crate::flows::{HOSTILE, look_up};
use crate::{Step, alone};

/// The value of each series, of which none may come twice.
pub(crate) struct Scrape(pub(crate) BTreeMap<String, f64>);

impl Scrape {
    pub(crate) fn of(client: &Client) -> Self {
        let text = String::from_utf8(client.ask("GET /metrics").expect(200)).unwrap();
        let mut all = BTreeMap::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (series, value) = line.rsplit_once(' ').unwrap();
            assert!(series.starts_with("jfr_") && !series.contains(char::is_control), "{line}");
            assert_eq!(all.insert(series.to_owned(), value.parse().unwrap()), None, "{line}");
        }
        Self(all)
    }

    fn values(&self, metric: &str, part: &str) -> Vec<f64> {
        let is_meant =
            |series: &str| series.split('{').next() == Some(metric) && series.contains(part);
        self.0.iter().filter(|(series, _)| is_meant(series)).map(|(_, &value)| value).collect()
    }
}

pub(crate) fn hostile_flow() {
    let _flow = flow::begin(HOSTILE);
    flow::block("é".repeat(250)).end_with(HOSTILE);
}

#[test]
fn series_are_unique_and_outlast_intervals() {
    isolated("", || {
        let client = alone(Service::new());
        flow::use_stacks(false);
        for (round, hours) in [(1.0, 1), (2.0, 2)] {
            flow::start_monitoring(Duration::from_secs(3600 * hours));
            ["hit", "miss"].into_iter().for_each(look_up);
            hostile_flow();
            let job = flow::begin("job");
            drop(flow::block("step"));
            drop(flow::block("step"));
            drop(job);

            let scrape = Scrape::of(&client);
            assert_eq!(scrape.values("jfr_flow_duration_seconds_count", "GET /cart"), [round; 2]);
            assert_eq!(scrape.values("jfr_flow_duration_seconds_bucket", "+Inf"), [round; 4]);
            assert_eq!(scrape.values("jfr_block_runs_total", "block=\"step\""), [round; 2]);
            let escaped = r#"flow="a\"b\\c\n} 1"#;
            assert_eq!(scrape.values("jfr_flow_duration_seconds_count", escaped), [round]);
        }
        flow::stop_monitoring();
        assert_eq!(Scrape::of(&client).values("jfr_flow_duration_seconds_count", ""), [0.0; 0]);
    });
}

#[test]
fn endless_labels_make_a_bounded_number_of_series_with_true_totals() {
    isolated("", || {
        let client = alone(Service::new());
        flow::start_monitoring(Duration::from_millis(10));
        (0..5000).for_each(|number| drop(flow::begin(number.to_string())));
        let scrape = Scrape::of(&client);
        let counts = scrape.values("jfr_flow_duration_seconds_count", "");
        assert_eq!((counts.len(), counts.iter().sum()), (1001, 5000.0));
        assert_eq!(scrape.values("jfr_flow_overflows_total", file!()), [4000.0]);
    });
}

#[test]
fn errors_count_before_during_and_after_a_recording() {
    isolated("", || {
        let client = alone(Service::new());
        let fail = |times| (0..times).for_each(|_| _ = "x".parse::<u8>().record_err());
        let total = || Scrape::of(&client).values("jfr_errors_total", "ParseIntError");
        fail(1000);
        assert_eq!(total(), [1000.0]);
        client.ask("POST /recordings").json(201);
        fail(20);
        client.ask("POST /recordings/1/stop").json(200);
        fail(3);
        assert_eq!(total(), [1023.0]);

        let dump = client.ask("GET /dump").expect(200);
        let sum = |name, field| {
            let events = jfr::read::Reader::from_bytes(&dump[..]).only([name]);
            events.map(|event| event.unwrap().get::<i64>(field).unwrap()).sum::<i64>()
        };
        assert_eq!(sum("rust.ErrorStatistics", "count"), 20);
        assert!((1..=20).contains(&sum("rust.Error", "weight")));
    });
}

#[test]
fn recordings_show_and_their_losses_outlast_them() {
    isolated("memorysize=1m", || {
        let client = alone(Service::new());
        for _ in 0..2 {
            client.ask("POST /recordings?name=twin").json(201);
        }
        let text = "x".repeat(60_000);
        let lost = || Scrape::of(&client).values("jfr_events_lost_total", "")[0];
        crate::wait_until(|| {
            (0..100).for_each(|number| Step { number, text: &text }.commit());
            lost() > 0.0
        });
        let stopped = [2, 1].map(|id| client.ask(&format!("POST /recordings/{id}/stop")).json(200));
        let scrape = Scrape::of(&client);
        assert_eq!(scrape.values("jfr_recordings", "stopped"), [2.0]);
        let size = stopped.iter().map(|it| it["size"].as_f64().unwrap()).sum::<f64>();
        assert_eq!(scrape.values("jfr_recording_size_bytes", "twin"), [size]);
        for id in [1, 2] {
            client.ask(&format!("DELETE /recordings/{id}")).expect(204);
        }
        assert_eq!(lost(), stopped[1]["lost"].as_f64().unwrap());
    });
}
