//! The attribute with Tokio, axum and `async-trait`.

use std::future::pending;
use std::net::Ipv4Addr;

use async_trait::async_trait;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use jfr::instrument;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;

use crate::{finish, names, numbers, pause, recorded, texts, tokio_runtime};

#[async_trait]
trait Store: Sync {
    async fn load(&self, key: &str) -> Result<usize, String>;

    #[instrument(fields(key), ret)]
    async fn has(&self, key: String) -> bool {
        self.load(&key).await.is_ok()
    }
}

/// Implements the trait under these attributes for the block, and these for the method.
macro_rules! store {
    ($name:ident, $(#[$block:meta])*, $(#[$method:meta])*) => {
        struct $name(usize);

        $(#[$block])*
        impl Store for $name {
            $(#[$method])*
            async fn load(&self, key: &str) -> Result<usize, String> {
                pause().await;
                key.parse().map(|number: usize| number + self.0).map_err(|_| format!("no {key}"))
            }
        }
    };
}

store!(Before, #[instrument(ret, err)] #[async_trait],);
store!(After, #[async_trait] #[instrument(ret, err)],);
store!(Inside, #[async_trait], #[instrument(ret, err)]);

#[test]
fn async_trait_works_with_the_attribute_in_any_place() {
    let stores: [(&dyn Store, _); 3] =
        [(&Before(1), "Before"), (&After(1), "After"), (&Inside(1), "Inside")];
    for (store, name) in stores {
        let events = recorded("", || {
            assert_eq!(finish(store.load("1")), Ok(2));
            assert!(!finish(store.has("x".to_owned())));
        });
        let load = format!("{name}.Store.load");
        assert_eq!(names(&events), [&load, &load, "Store.has"]);
        assert_eq!(texts(&events, "outcome"), ["ok", "error", "ok"]);
        assert_eq!(texts(&events, "result"), ["2", "null", "false"]);
        assert_eq!(numbers(&events, "polls"), [2; 3]);
        assert_eq!(texts(&events[2..], "key"), ["x"]);
    }
}

#[test]
fn fields_under_async_trait_can_use_self_and_arguments() {
    struct Early(usize);
    struct Late(usize);
    #[instrument(fields(key, size: usize = self.0))]
    #[async_trait]
    impl Store for Early {
        async fn load(&self, key: &str) -> Result<usize, String> {
            Ok(key.len())
        }
    }
    #[async_trait]
    #[instrument(fields(key, size: usize = self.0))]
    impl Store for Late {
        async fn load(&self, key: &str) -> Result<usize, String> {
            Ok(key.len())
        }
    }
    let events = recorded("", || _ = (finish(Early(1).load("a")), finish(Late(2).load("b"))));
    assert_eq!(texts(&events, "key"), ["a", "b"]);
    assert_eq!(numbers(&events, "size"), [1, 2]);
}

#[test]
fn an_aborted_task_is_cancelled_and_one_that_panics_says_so() {
    #[instrument]
    async fn hang(started: oneshot::Sender<()>) {
        started.send(()).unwrap();
        pending().await
    }
    #[instrument]
    async fn fail() {
        panic!("failing");
    }
    let events = recorded("", || {
        tokio_runtime().block_on(async {
            let (started, has_started) = oneshot::channel();
            let task = tokio::spawn(hang(started));
            has_started.await.unwrap();
            task.abort();
            assert!(task.await.unwrap_err().is_cancelled());
            assert!(tokio::spawn(fail()).await.unwrap_err().is_panic());
        });
    });
    let mut outcomes: Vec<_> = names(&events).into_iter().zip(texts(&events, "outcome")).collect();
    outcomes.sort();
    assert!(outcomes[0].0.ends_with("fail") && outcomes[1].0.ends_with("hang"));
    assert_eq!([&outcomes[0].1, &outcomes[1].1], ["panic", "cancelled"]);
}

#[instrument(scope, fields(%key), err)]
async fn handler(
    State(store): State<&'static dyn Store>,
    Path(key): Path<String>,
) -> Result<String, StatusCode> {
    Ok(store.load(&key).await.map_err(|_| StatusCode::NOT_FOUND)?.to_string())
}

#[test]
fn an_axum_handler_ties_its_calls_to_the_request() {
    let mut events = recorded("", || {
        tokio_runtime().block_on(async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
            let address = listener.local_addr().unwrap();
            let router = axum::Router::new().route("/{key}", get(handler));
            tokio::spawn(axum::serve(listener, router.with_state(&Inside(1))).into_future());
            for (key, status) in [("1", "200"), ("x", "404")] {
                let mut stream = TcpStream::connect(address).await.unwrap();
                let request = format!("GET /{key} HTTP/1.0\r\n\r\n");
                stream.write_all(request.as_bytes()).await.unwrap();
                let mut response = String::new();
                stream.read_to_string(&mut response).await.unwrap();
                assert_eq!(response.split(' ').nth(1), Some(status), "{response}");
            }
        });
    });
    events.sort_by_key(|event| (event.name().to_owned(), event.start_time()));
    let (loads, handlers) = events.split_at(2);
    assert_eq!(texts(handlers, "key"), ["1", "x"]);
    assert_eq!(texts(handlers, "error"), ["null", "404 Not Found"]);
    let scopes = numbers(handlers, "scopeId");
    assert_eq!(numbers(loads, "scopeId"), scopes);
    assert!(scopes[0] != scopes[1] && !scopes.contains(&0));
}
