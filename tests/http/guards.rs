//! Who is let in, and what nobody may ask.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};

use jfr::http::Service;
use jfr_testing::isolated;

use crate::both;
use crate::client::Client;

#[test]
fn it_serves_on_loopback_until_it_is_dropped() {
    // In a process of its own, so that no other test takes the port.
    isolated("", || {
        let server = Service::new().serve(0).unwrap();
        let address = server.address();
        assert_eq!(address.ip(), Ipv4Addr::LOCALHOST);
        let client = Client::new(address, "");
        let _stalled = client.raw(b"GET /");
        client.ask("GET /").json(200);
        let taken = Service::new().serve(address.port()).unwrap_err().to_string();
        assert!(taken.contains(&address.port().to_string()), "{taken}");
        drop(server);
        TcpListener::bind(address).unwrap();
    });
}

#[tokio::test]
async fn it_can_be_started_and_dropped_inside_a_runtime() {
    let server = Service::new().serve(0).unwrap();
    Client::new(server.address(), "").ask("GET /").json(200);
}

#[test]
fn any_other_address_needs_a_token() {
    for address in ["0.0.0.0:0", "[::]:0"] {
        let error = Service::new().serve_on(address).unwrap_err().to_string();
        assert!(error.contains("needs a token") && error.contains(address), "{error}");
    }
    let error = Service::new().token(" \n").serve_on("0.0.0.0:0").unwrap_err();
    assert!(error.to_string().contains("empty"), "{error}");

    let server = Service::new().token("sesame").serve_on("0.0.0.0:0").unwrap();
    let client = Client::new((Ipv4Addr::LOCALHOST, server.address().port()).into(), "");
    client.ask("GET /").fails(401, "unauthorized", "Bearer");
}

#[test]
fn only_the_whole_token_opens_and_it_is_never_shown() {
    let service = Service::new().token("sesame\r\n");
    assert!(!format!("{service:?}").contains("sesame"));
    for client in both(&service) {
        let with = |value| client.send("GET /", &[&format!("Authorization: {value}")], "");
        for wrong in ["Bearer", "Bearer sesam", "Bearer sesamee", "Bearer Sesame", "Basic sesame"] {
            with(wrong).fails(401, "unauthorized", "missing or wrong");
        }
        assert_eq!(client.ask("GET /no-route").header("www-authenticate"), Some("Bearer"));
        with("Bearer sesame").json(200);
        with("bearer  sesame").json(200);
    }
    let client = crate::in_axum(|app| app.nest_service("/debug/jfr", Service::new().token("")));
    client.send("GET /", &["Authorization: Bearer "], "").fails(500, "failed", "empty");
}

#[test]
fn a_host_name_must_be_known() {
    for client in both(&Service::new().allow_host("Shop.test")) {
        let under = |host| client.send("GET /", &[&format!("Host: {host}")], "");
        for host in ["localhost", "LOCALHOST.:80", "[::1]:9", "[::1]", "192.0.2.1", "shop.test:8"] {
            under(host).json(200);
        }
        for host in ["other.test", "localhost.other.test", "127.0.0.1.other.test:80", "a.shop.test"]
        {
            under(host).fails(403, "refused", host);
        }
    }
}

#[test]
fn no_other_site_can_start_a_recording() {
    isolated("", || {
        for client in both(&Service::new()) {
            for header in [
                "Origin: http://other.test",
                "Origin: null",
                "Origin: http://127.0.0.1:1",
                "Sec-Fetch-Site: cross-site",
                "Sec-Fetch-Site: same-site",
            ] {
                client.send("POST /recordings", &[header], "").fails(403, "refused", "not allowed");
            }
            let own = format!("Origin: http://{}", client.address);
            client.send("GET /recordings", &[&own, "Sec-Fetch-Site: same-origin"], "").json(200);
        }
        assert!(jfr::recordings().is_empty());
    });
}

#[test]
fn no_request_names_a_file_or_makes_commits_wait() {
    isolated("", || {
        let _recording = jfr::Recording::builder().name("a").start().unwrap();
        for client in both(&Service::new()) {
            for (line, body) in [
                ("POST /recordings?filename=a.jfr", ""),
                ("POST /recordings", "name=b File_Name=a.jfr"),
                ("POST /recordings", r#"{"settings": "a.jfc"}"#),
                ("PATCH /recordings/a?settings=a.jfc", ""),
                ("POST /recordings/a/stop?%66ilename=a.jfr", ""),
                ("GET /dump?filename=a.jfr", ""),
            ] {
                client.send(line, &[], body).fails(403, "refused", "names a file");
            }
            client.ask("POST /recordings?overflow=block").fails(403, "refused", "overflow");
        }
        assert_eq!(jfr::recordings().len(), 1);
        assert_eq!(fs::read_dir(".").unwrap().count(), 0);
    });
}
