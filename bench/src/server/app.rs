//! The service: eight routes behind two layers, each request served with its marks or without.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::routing::get;
use jfr::Event;
use jfr::flow::{self, FlowExt};
use tracing::{Instrument, info, info_span};

use crate::recorders::jfr::event;
use crate::workload::REQUEST;

pub const ROUTES: [&str; 8] =
    ["/", "/cart", "/checkout", "/health", "/items", "/login", "/orders", "/search"];

/// Whether requests take the marked code now.
pub static IS_MARKING: AtomicBool = AtomicBool::new(false);
pub static REQUESTS: AtomicU64 = AtomicU64::new(0);
pub static MARKED_HANDLERS: AtomicU64 = AtomicU64::new(0);

/// A flow around the request, and in it a marked handler with three blocks and one event.
pub trait Marks: 'static {
    fn in_flow(
        rest: impl Future<Output = Response> + Send,
    ) -> impl Future<Output = Response> + Send;
    fn handle(route: &'static str) -> impl Future<Output = ()> + Send;
}

pub fn router<M: Marks>() -> Router {
    let handlers = [
        get(route::<M, 0>),
        get(route::<M, 1>),
        get(route::<M, 2>),
        get(route::<M, 3>),
        get(route::<M, 4>),
        get(route::<M, 5>),
        get(route::<M, 6>),
        get(route::<M, 7>),
    ];
    (ROUTES.into_iter().zip(handlers))
        .fold(Router::new(), |router, (path, handler)| router.route(path, handler))
        .layer(from_fn(add_header))
        .layer(from_fn(count_and_mark::<M>))
}

async fn count_and_mark<M: Marks>(request: Request, next: Next) -> Response {
    REQUESTS.fetch_add(1, Relaxed);
    if IS_MARKING.load(Relaxed) {
        M::in_flow(next.run(request)).await
    } else {
        next.run(request).await
    }
}

async fn add_header(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    response.headers_mut().insert("cache-control", HeaderValue::from_static("no-store"));
    response
}

/// Each route is a function of its own, and so has stacks of its own.
async fn route<M: Marks, const INDEX: usize>() -> &'static str {
    if IS_MARKING.load(Relaxed) {
        MARKED_HANDLERS.fetch_add(1, Relaxed);
        M::handle(black_box(ROUTES[INDEX])).await;
    }
    ROUTES[INDEX]
}

pub struct JfrMarks;

impl Marks for JfrMarks {
    fn in_flow(
        rest: impl Future<Output = Response> + Send,
    ) -> impl Future<Output = Response> + Send {
        rest.in_flow("request")
    }

    #[jfr::instrument(name = "bench.RestCallHandler", fields(route))]
    async fn handle(route: &'static str) {
        drop(flow::block("parse"));
        async { event(black_box(&REQUEST)).commit() }.in_block("query").await;
        drop(flow::block(["render", route]));
    }
}

pub struct TracingMarks;

impl Marks for TracingMarks {
    fn in_flow(
        rest: impl Future<Output = Response> + Send,
    ) -> impl Future<Output = Response> + Send {
        rest.instrument(info_span!("request"))
    }

    #[tracing::instrument]
    async fn handle(route: &'static str) {
        drop(info_span!("parse").entered());
        let request = black_box(&REQUEST);
        async { info!(request.path, request.key, request.data_size) }
            .instrument(info_span!("query"))
            .await;
        drop(info_span!("render", route).entered());
    }
}
