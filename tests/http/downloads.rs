//! Dumps: their windows, their headers and their failures.

use std::process::{self, Command};
use std::time::Duration;
use std::{fs, thread};

use jfr::http::Service;
use jfr_testing::isolated;
use jfr_testing::jdk::Jdk;

use crate::client::Response;
use crate::{MANY, alone, both, chunk_files, many_steps, step, steps};

#[test]
fn a_download_is_of_one_recording_or_of_all() {
    isolated("", || {
        let clients = both(&Service::new());
        clients[0].ask("GET /dump").fails(404, "not_found", "no recording");
        let _first = jfr::Recording::builder().start().unwrap();
        step(1);
        let _second = jfr::Recording::builder().name("second").start().unwrap();
        step(2);
        for client in clients {
            assert_eq!(steps(&client.ask("GET /dump").expect(200)), [1, 2]);
            assert_eq!(steps(&client.ask("GET /dump?name=second").expect(200)), [2]);
            let response = client.ask("GET /recordings/second/dump");
            let name = response.header("content-disposition").unwrap();
            assert!(name.starts_with("attachment; filename=\"http-") && name.ends_with(".jfr\""));
            assert!(name.contains(&format!("-pid-{}-id-2-", process::id())), "{name}");
            assert_eq!(response.header("jfr-shortfall"), None);
            assert_eq!(steps(&response.expect(200)), [2]);
        }
    });
}

#[test]
fn a_window_cuts_a_download_and_says_what_it_lacks() {
    isolated("", || {
        let client = alone(Service::new());
        let _recording = jfr::Recording::builder().start().unwrap();
        let pause = || thread::sleep(Duration::from_millis(100));
        step(1);
        pause();
        let between = client.ask("GET /dump").header("jfr-end").unwrap().replace('Z', "+00:00");
        pause();
        step(2);
        assert_eq!(steps(&client.ask(&format!("GET /dump?begin={between}")).expect(200)), [2]);
        assert_eq!(steps(&client.ask(&format!("GET /dump?end={between}")).expect(200)), [1]);

        let short = client.ask("GET /dump?maxage=1h");
        assert!(short.header("jfr-shortfall").unwrap().contains("less than was asked"));
        assert_eq!(steps(&short.expect(200)), [1, 2]);
        for window in ["begin=-2h&end=-1h", "begin=-1s&end=-1m"] {
            let response = client.ask(&format!("GET /dump?{window}"));
            response.fails(404, "no_data", "no data in the interval");
        }
        client.ask("GET /dump?maxsize=100").fails(400, "invalid", "least");

        many_steps();
        let newest = client.ask("GET /dump?maxsize=1m").expect(200);
        assert!(newest.len() <= 1 << 20);
        assert_eq!(steps(&newest).last(), Some(&(MANY - 1)));
    });
}

#[test]
fn a_failure_in_midstream_is_seen_as_one() {
    isolated("maxchunksize=1m", || {
        let clients = both(&Service::new());
        let recording = jfr::Recording::builder().start().unwrap();
        many_steps();
        recording.stop().unwrap();
        assert_eq!(steps(&clients[1].ask("GET /dump").expect(200)).len(), MANY as usize);

        let old = Response::read(clients[0].raw(b"GET /dump HTTP/1.0\r\n\r\n"));
        let responses = [old, clients[0].ask("GET /dump"), clients[1].ask("GET /dump")];
        chunk_files().iter().for_each(|path| fs::remove_file(path).unwrap());
        for response in responses {
            assert_eq!(response.status, 200);
            assert!(response.body().is_none());
        }

        // A download that begins now knows what is missing, and says so.
        let bytes = clients[0].ask("GET /dump").expect(200);
        assert!(steps(&bytes).is_empty());
        let losses = jfr::read::Reader::from_bytes(&bytes[..]).only(["rust.EventsLost"]);
        let lost: u64 = losses.map(|loss| loss.unwrap().get::<u64>("count").unwrap()).sum();
        assert!(lost >= MANY.into(), "{lost}");
    });
}

#[test]
#[ignore = "needs curl, JDK 17 and JDK 25"]
fn both_jdks_open_what_curl_downloads() {
    isolated("", || {
        for client in both(&Service::new().token("sesame")) {
            let curl = |arguments: &[&str], path| {
                let mut curl = Command::new("curl");
                curl.args(["-q", "-fsS", "--noproxy", "*", "--oauth2-bearer", "sesame"]);
                let output = curl.args(arguments).arg(client.url(path)).output().unwrap();
                assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            };
            curl(&["-d", "name=a", "-d", "demo.Step#stackTrace=true"], "/recordings");
            (0..3).for_each(step);
            curl(&["-X", "PATCH", "--data-urlencode", "demo.Step#threshold=1 s"], "/recordings/a");
            step(3);
            curl(&["-OJ"], "/recordings/a/dump?maxage=10m");
            curl(&["-X", "DELETE"], "/recordings/a");

            let file = fs::read_dir(".").unwrap().next().unwrap().unwrap().path();
            assert_eq!(file.extension().unwrap(), "jfr");
            for jdk in Jdk::both() {
                let printed = jdk.jfr("print --events demo.Step", &file);
                assert_eq!(printed.matches("demo.Step {").count(), 3, "{printed}");
                assert!(
                    printed.contains("number = 2") && printed.contains("http.step()"),
                    "{printed}"
                );
            }
            fs::remove_file(file).unwrap();
        }
    });
}
