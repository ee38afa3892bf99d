//! The routes under `/flows`.

use std::thread;

use jfr::flow;
use jfr::http::Service;
use jfr_testing::isolated;
use serde_json::{Value, json};

use crate::{alone, both, wait_until};

pub(crate) const HOSTILE: &str = "a\"b\\c\n} 1\r\u{1b}[2J<script>";

pub(crate) fn look_up(result: &str) {
    let _flow = flow::begin(["GET", "/cart"]);
    flow::block("cache").end_with(result);
}

pub(crate) fn column(list: &Value, key: &str) -> Value {
    list["flows"].as_array().unwrap().iter().map(|flow| flow[key].clone()).collect()
}

#[test]
fn flows_are_switched_listed_and_found_by_number_or_key() {
    isolated("", || {
        for client in both(&Service::new()) {
            let off = client.ask("GET /flows").json(200);
            assert_eq!(off["monitoring"], "off");
            assert_eq!([&off["flows"], &off["overflows"]], [&json!([]); 2]);
            client.ask("GET /flows/snapshot").fails(404, "no_data", "POST monitor=10s");
            client.ask("GET /flows/1").fails(404, "not_found", "monitoring is off");

            let on = client.send("POST /flows", &[], "Monitor=ON&stacks=false").json(200);
            assert_eq!(on, json!({ "monitoring": "on", "stacks": false, "last": null }));
            ["hit", "miss", "hit", HOSTILE].into_iter().for_each(look_up);
            let list = client.ask("GET /flows").json(200);
            assert_eq!(column(&list, "count"), json!([2, 1, 1]));
            assert_eq!(column(&list, "title"), json!(vec!["GET /cart cache"; 3]));
            let names = ["hit", "miss", HOSTILE].map(|end| format!("GET /cart cache [{end}]"));
            assert_eq!(column(&list, "name"), json!(names));

            let key = list["flows"][1]["key"].as_str().unwrap();
            for id in ["2", key, &key.to_uppercase()] {
                let flow = client.ask(&format!("GET /flows/{id}")).json(200);
                assert_eq!(flow["name"], names[1]);
                let seconds = flow["response_time"].as_f64().unwrap();
                assert_eq!((seconds * 1e9).round(), flow["mean_ns"].as_f64().unwrap());
                assert!(flow["snapshot"].as_str().unwrap().starts_with("Flow 2: GET /cart cache"));
            }
            client.ask("GET /flows/4").fails(404, "not_found", "no flow \"4\"");

            let text = client.ask("GET /flows/snapshot?format=Text");
            assert_eq!(text.header("content-type"), Some("text/plain; charset=utf-8"));
            let text = String::from_utf8(text.expect(200)).unwrap();
            assert!(text.starts_with("3 flows in") && !text.contains(['\r', '\u{1b}']), "{text}");
            let off = client.ask("POST /flows?monitor=off").json(200);
            assert_eq!(column(&off["last"], "count"), json!([2, 1, 1]));
        }
    });
}

#[test]
fn a_flow_without_runs_in_the_last_interval_stays_listed() {
    isolated("", || {
        let client = alone(Service::new());
        client.ask("POST /flows?monitor=20ms").json(200);
        look_up("hit");
        wait_until(|| client.ask("GET /flows/1").json(200)["count"] == 0);
        wait_until(|| client.ask("GET /flows/snapshot").json(200)["flows"] == json!([]));
        let list = client.ask("GET /flows").json(200);
        assert_eq!(column(&list, "title"), json!(["GET /cart cache"]));
        assert_eq!(list["monitoring"].as_str().unwrap().replace(' ', ""), "20ms");
    });
}

#[test]
fn flows_that_differ_only_in_place_have_different_names() {
    isolated("", || {
        let client = alone(Service::new());
        client.ask("POST /flows?monitor=on").json(200);
        drop(flow::begin("job"));
        drop(flow::begin("job"));
        let list = client.ask("GET /flows").json(200);
        let second = format!("job ({})", &list["flows"][1]["key"].as_str().unwrap()[..8]);
        assert_eq!(column(&list, "name"), json!(["job", second]));
        // A change of the interval begins a new one.
        client.ask("POST /flows?monitor=1h").json(200);
        let idle = client.ask("GET /flows/1").json(200);
        let figures = json!([idle["count"], idle["response_time"], idle["throughput"]]);
        assert_eq!(figures, json!([0, null, 0.0]));
    });
}

#[test]
fn a_capture_needs_no_monitoring_and_leaves_it_off() {
    isolated("", || {
        let client = alone(Service::new());
        thread::spawn(|| {
            loop {
                look_up("hit");
                thread::yield_now();
            }
        });
        let capture = || client.ask("GET /flows/snapshot?duration=50ms").json(200);
        wait_until(|| column(&capture(), "title") == json!(["GET /cart cache"]));
        assert_eq!(client.ask("GET /flows").json(200)["monitoring"], "off");
    });
}

#[test]
fn a_third_capture_is_refused_and_other_requests_are_served() {
    isolated("", || {
        let client = alone(Service::new());
        let (sender, responses) = std::sync::mpsc::channel();
        for _ in 0..3 {
            let (stream, sender) =
                (client.begin("GET /flows/snapshot?duration=60s", &[], ""), sender.clone());
            thread::spawn(move || sender.send(crate::client::Response::read(stream)).unwrap());
        }
        responses.recv().unwrap().fails(403, "refused", "2 captures");
        client.ask("GET /metrics").expect(200);
    });
}

#[test]
fn a_wrong_option_is_named_and_switches_nothing() {
    isolated("", || {
        let client = alone(Service::new());
        for (line, words) in [
            ("POST /flows", "nothing to switch"),
            ("POST /flows?monitor=often", "often"),
            ("POST /flows?monitor=on&stacks=perhaps", "perhaps"),
            ("POST /flows?duration=1s", "duration"),
            ("GET /flows?monitor=on", "monitor"),
            ("GET /flows/1?monitor=on", "monitor"),
            ("GET /flows/snapshot?monitor=on", "monitor"),
            ("GET /flows/snapshot?duration=61s", "at most 60 s"),
            ("GET /flows/snapshot?duration=0", "more than 0"),
            ("GET /flows/snapshot?format=xml", "json or text"),
        ] {
            client.ask(line).fails(400, "invalid", words);
        }
        assert_eq!(client.ask("PUT /flows/snapshot").header("allow"), Some("GET, HEAD"));
        assert_eq!(client.ask("GET /flows").json(200)["monitoring"], "off");
    });
}
