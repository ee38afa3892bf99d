//! `tower-http`'s trace layer on axum.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread;

use axum::Router;
use axum::routing::get;
use jfr::Event;
use jfr_testing::{dump, isolated, start};
use tower_http::trace::TraceLayer;
use tracing_subscriber::prelude::*;

use crate::scopes::Step;
use crate::{named, scope, text};

async fn item(uri: axum::http::Uri) -> &'static str {
    tokio::task::yield_now().await;
    Step.commit();
    tokio::task::yield_now().await;
    tracing::info!(name: "found", target: "shop", path = uri.path());
    "ok"
}

fn fetch(address: SocketAddr, number: usize) {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET /items/{number} HTTP/1.0\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.ends_with("ok"), "{response}");
}

#[test]
fn each_request_is_a_scope_with_its_span_and_its_events() {
    isolated("", || {
        tracing_subscriber::registry().with(jfr::tracing::layer()).init();
        let recording = start("tracing.tower_http.*#enabled=true");
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let app = Router::new().route("/items/{id}", get(item)).layer(TraceLayer::new_for_http());
        runtime.spawn(axum::serve(listener, app).into_future());
        thread::scope(|clients| (0..20).for_each(|n| _ = clients.spawn(move || fetch(address, n))));
        drop(runtime);

        let events = dump(&recording);
        let requests = named(&events, "tracing.tower_http.trace.make_span.request");
        assert_eq!(requests.iter().map(|it| scope(it)).collect::<BTreeSet<_>>().len(), 20);
        for request in requests {
            let only = |prefix| {
                let mut found = named(&events, prefix);
                found.retain(|event| scope(event) == scope(request));
                assert_eq!(found.len(), 1, "{prefix}");
                found[0]
            };
            assert_eq!(text(request, "method"), Some("GET"));
            assert_eq!(text(only("tracing.shop.found"), "path"), text(request, "uri"));
            let response = only("tracing.tower_http.trace.on_response.");
            assert_eq!(response.get::<u64>("status").unwrap(), 200);
            assert!(request.start_time() <= only("own.Step").start_time());
        }
    });
}
