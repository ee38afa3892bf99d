//! Stands in for a slow store behind the cache. It has every key that begins with `old-`.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::body::Bytes;
use tokio::time::sleep;

/// Reads a value from the archive.
#[jfr::instrument(block, name = "demo.ArchiveRead", label = "Archive Read", category("Demo"))]
#[jfr::record_errors]
pub(crate) async fn fetch(key: &str) -> io::Result<Bytes> {
    static READS: AtomicU64 = AtomicU64::new(0);
    let reads = READS.fetch_add(1, Ordering::Relaxed);
    // For a while it is slow, which the report's flows point out.
    let millis = if (70..95).contains(&reads) { 35 } else { 4 };
    sleep(Duration::from_millis(millis + reads % 5)).await;
    key.strip_prefix("old-").ok_or_else(|| io::Error::other(format!("no value for {key}")))?;
    Ok(Bytes::from(vec![b'x'; 4096]))
}

/// Writes a value to the archive.
#[jfr::instrument(block, name = "demo.ArchiveWrite", label = "Archive Write", category("Demo"))]
pub(crate) async fn save(size: usize) {
    sleep(Duration::from_micros(size as u64 / 4)).await;
}
