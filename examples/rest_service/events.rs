//! What the service records.

use std::net::SocketAddr;

use jfr::Event;

/// One request to the store.
#[derive(Event)]
#[name("demo.RestCall")]
#[label("REST Call")]
#[category("Demo", "HTTP")]
pub(crate) struct RestCall<'a> {
    #[label("Request Path")]
    pub(crate) path: &'a str,
    #[label("Key")]
    pub(crate) key: &'a str,
    #[label("Data Size")]
    #[data_amount]
    pub(crate) data_size: usize,
}

/// How full the cache is, and how well it has served.
#[derive(Event)]
#[name("demo.CacheStats")]
#[label("Cache Statistics")]
#[category("Demo", "Cache")]
#[period("10 s")]
#[stack_trace(false)]
pub(crate) struct CacheStats {
    pub(crate) entries: usize,
    pub(crate) hits: u64,
    pub(crate) misses: u64,
}

/// How the service was set up. Each chunk holds it, so any part of a recording does.
#[derive(Event)]
#[name("demo.Configuration")]
#[label("Service Configuration")]
#[category("Demo")]
#[period("beginChunk")]
#[stack_trace(false)]
pub(crate) struct Configuration {
    pub(crate) address: SocketAddr,
    #[data_amount]
    pub(crate) max_value_size: usize,
}
