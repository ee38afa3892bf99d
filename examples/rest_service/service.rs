//! A key-value store over HTTP: `PUT` and `GET` on `/values/{key}`.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{StatusCode, Uri};
use axum::routing::get;
use jfr::Event;

use crate::archive;
use crate::events::{CacheStats, Configuration, RestCall};

const MAX_VALUE_SIZE: usize = 1 << 20;

#[derive(Default)]
struct Cache {
    values: HashMap<String, Bytes>,
    hits: u64,
    misses: u64,
}

type Shared = Arc<Mutex<Cache>>;

pub(crate) fn router(address: SocketAddr) -> Router {
    let cache = Shared::default();

    // This hook does not keep the cache alive, and goes away with it.
    CacheStats::periodic_weak(&cache, |cache| {
        let Cache { ref values, hits, misses } = *cache.lock().unwrap();
        CacheStats { entries: values.len(), hits, misses }.commit();
    });
    // This one is detached, so it stays for the life of the program.
    let configuration = Configuration { address, max_value_size: MAX_VALUE_SIZE };
    Configuration::periodic(move || configuration.commit()).detach();

    Router::new()
        .route("/values/{key}", get(load).put(store))
        .layer(DefaultBodyLimit::max(MAX_VALUE_SIZE))
        .with_state(cache)
}

/// Answers a PUT.
#[jfr::instrument(flow("PUT"), name = "demo.Store", category("Demo", "HTTP"), fields(%key))]
async fn store(State(cache): State<Shared>, Path(key): Path<String>, uri: Uri, value: Bytes) {
    let call = RestCall { path: uri.path(), key: &key, data_size: value.len() }.begin();
    archive::save(value.len()).await;
    cache.lock().unwrap().values.insert(key.clone(), value);
    call.commit();
}

/// Answers a GET, from the cache or else from the archive.
#[jfr::instrument(flow("GET"), name = "demo.Load", category("Demo", "HTTP"), fields(%key), err)]
async fn load(
    State(cache): State<Shared>,
    Path(key): Path<String>,
    uri: Uri,
) -> Result<Bytes, StatusCode> {
    // Dropping it commits it too, so it covers both ways out.
    let mut call = RestCall { path: uri.path(), key: &key, data_size: 0 }.begin();
    let value = match look_up(&cache, &key) {
        Some(value) => value,
        None => archive::fetch(&key).await.map_err(|_| StatusCode::NOT_FOUND)?,
    };
    call.data_size = value.len();
    Ok(value)
}

fn look_up(cache: &Shared, key: &str) -> Option<Bytes> {
    let block = jfr::flow::block("cache");
    let mut cache = cache.lock().unwrap();
    let value = cache.values.get(key).cloned();
    if value.is_some() {
        cache.hits += 1;
    } else {
        cache.misses += 1;
        block.end_with("miss");
    }
    value
}
