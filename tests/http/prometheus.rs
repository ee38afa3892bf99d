//! The example `monitored_service`, and the real Prometheus as the judge of `/metrics`.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, net};

use jfr::http::Service;
use jfr_testing::{example, isolated};
use serde_json::Value;

use crate::client::Client;
use crate::metrics::{Scrape, hostile_flow};
use crate::{alone, wait_until};

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Starts the example, and has it make its load.
fn loaded_example(folder: &Path) -> (Running, Client) {
    let mut command = example("monitored_service", folder);
    let mut running =
        Running(command.env("JFR_CONTROL", "off").stdout(Stdio::piped()).spawn().unwrap());
    let mut line = String::new();
    BufReader::new(running.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let address = line.trim().strip_prefix("http://").unwrap().parse().unwrap();
    Client::new(address, "").ask("POST /load").expect(200);
    (running, Client::new(address, "/jfr"))
}

#[test]
fn a_restart_gives_the_same_series() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| {
        let (_running, client) = loaded_example(folder.path());
        Scrape::of(&client).0.into_keys().collect::<Vec<_>>()
    });
    assert_eq!(first.iter().filter(|series| series.starts_with("jfr_flow_info")).count(), 4);
    assert_eq!(first, second);
}

#[test]
#[ignore = "needs prometheus and promtool"]
fn prometheus_scrapes_the_known_counts() {
    isolated("", || {
        let folder = tempfile::tempdir().unwrap();
        let (_example, service) = loaded_example(folder.path());
        let hostile = alone(Service::new());
        jfr::flow::start_monitoring(Duration::ZERO);
        hostile_flow();
        for client in [&service, &hostile] {
            fs::write("page", client.ask("GET /metrics").expect(200)).unwrap();
            let mut promtool = Command::new("promtool");
            promtool.args(["check", "metrics"]).stdin(fs::File::open("page").unwrap());
            let output = promtool.output().expect("promtool is not in PATH");
            assert!(output.status.success(), "{output:?}");
        }

        let job = |name, path, client: &Client| {
            let targets = format!("[{{targets: ['{}']}}]", client.address);
            format!("- {{job_name: {name}, metrics_path: {path}, static_configs: {targets}}}\n")
        };
        let jobs = job("shop", "/jfr/metrics", &service) + &job("hostile", "/metrics", &hostile);
        let config = format!("global: {{scrape_interval: 2s}}\nscrape_configs:\n{jobs}");
        fs::write("prometheus.yml", config).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new("prometheus");
        command.args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--log.level=warn",
        ]);
        let _prometheus =
            Running(command.arg(format!("--web.listen-address={address}")).spawn().unwrap());

        let api = Client::new(address, "");
        wait_until(|| {
            net::TcpStream::connect(address).is_ok() && api.ask("GET /-/ready").status == 200
        });
        let query = |query: &str| {
            let encoded: String = query.bytes().map(|byte| format!("%{byte:02x}")).collect();
            // There is no result before the first scrape, or after one that has timed out.
            let mut result = Value::Null;
            wait_until(|| {
                let reply = api.ask(&format!("GET /api/v1/query?query={encoded}")).json(200);
                result = reply["data"]["result"][0].clone();
                !result.is_null()
            });
            result
        };
        for (expression, expected) in [
            (r#"sum(jfr_flow_duration_seconds_count{job="shop"})"#, "48"),
            (r#"sum(jfr_flow_duration_seconds_count{flow="GET /users/{id}",end_labels=""})"#, "40"),
            (r#"jfr_flow_duration_seconds_count{end_labels="4xx"}"#, "5"),
            (r#"jfr_flow_duration_seconds_bucket{end_labels="5xx",le="0.01"}"#, "0"),
            (r#"jfr_flow_duration_seconds_bucket{end_labels="5xx",le="+Inf"}"#, "3"),
            (r#"jfr_block_runs_total{block="cache",block_end_labels="hit"}"#, "30"),
            (r#"jfr_block_seconds_total{block="query"} >= bool 0.1"#, "1"),
            (r#"jfr_errors_total{type=~".*ParseIntError"}"#, "5"),
            (r#"jfr_events_lost_total{job="shop"}"#, "0"),
        ] {
            assert_eq!(query(expression)["value"][1], expected, "{expression}");
        }
        let flow = query(r#"jfr_flow_info{job="hostile"}"#)["metric"]["flow"].take();
        let flow = flow.as_str().unwrap();
        assert!(flow.starts_with("a\"b\\c\n} 1") && flow.ends_with("[2J<script>"), "{flow:?}");
    });
}
