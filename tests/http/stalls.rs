//! Clients that stall or send junk.

use std::io::Read;
use std::time::Duration;

use jfr::http::Service;
use jfr_testing::isolated;

use crate::client::{Client, Response};
use crate::{MANY, alone, both, chunk_files, many_steps, steps, wait_until};

/// No timeout helps a test that uses this one.
fn patient() -> Service {
    Service::new().timeout(Duration::MAX)
}

#[test]
fn silent_clients_and_junk_keep_nobody_out() {
    let client = alone(patient());
    let starts =
        [&b""[..], b"GET /rec", b"POST /recordings HTTP/1.1\r\nContent-Length: 9\r\n\r\nn"];
    let mut stalled: Vec<_> = starts.iter().cycle().take(150).map(|it| client.raw(it)).collect();
    assert_eq!(Response::read(client.raw(b"\x16\x03\x01\0junk\r\n\r\n")).status, 400);
    assert_eq!(client.send("GET /", &[&format!("X: {}", "x".repeat(200_000))], "").status, 431);
    client.ask("GET /event-types").json(200);
    assert_eq!(stalled[0].read(&mut [0]).unwrap_or(0), 0, "the oldest has made room");
}

#[test]
fn a_request_must_arrive_in_time() {
    let client = alone(Service::new().timeout(Duration::from_secs(2)));
    let mut silent = client.raw(b"");
    let partial = client.begin("POST /recordings", &["Content-Length: 9"], "n");
    Response::read(partial).fails(408, "timeout", "body");
    assert_eq!(silent.read(&mut [0]).unwrap_or(0), 0);
}

#[test]
fn a_stalled_download_lets_go_of_its_chunks() {
    isolated("maxchunksize=1m", || {
        let clients = both(&Service::new().timeout(Duration::from_secs(2)));
        let recording = jfr::Recording::builder().start().unwrap();
        many_steps();
        let stalled = clients.each_ref().map(|client| client.ask("GET /dump"));
        assert_eq!(Client::new(clients[1].address, "").ask("GET /own").expect(200), b"own");
        drop(recording);
        wait_until(|| chunk_files().is_empty());
        for response in stalled {
            assert_eq!(response.status, 200);
            assert!(response.body().is_none());
        }
    });
}

#[test]
fn stalled_downloads_give_way_to_another() {
    isolated("", || {
        let client = alone(patient());
        let _recording = jfr::Recording::builder().start().unwrap();
        many_steps();
        let _stalled = [(); 4].map(|()| client.ask("GET /dump"));
        client.ask("GET /recordings").json(200);
        assert_eq!(steps(&client.ask("GET /dump").expect(200)).len(), MANY as usize);
    });
}

#[test]
fn a_crowd_of_downloads_is_told_to_come_back() {
    isolated("", || {
        let client = alone(patient());
        let _recording = jfr::Recording::builder().start().unwrap();
        many_steps();
        let crowd: Vec<_> = (0..60).map(|_| client.begin("GET /dump", &[], "")).collect();
        let refused = crowd.into_iter().rev().map(Response::read).find(|it| it.status != 200);
        let refused = refused.expect("all were served");
        assert_eq!(refused.header("retry-after"), Some("5"));
        refused.fails(503, "busy", "try again");
    });
}
