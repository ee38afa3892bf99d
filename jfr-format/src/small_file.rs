//! Reads a file that a user named, without waiting on a pipe or reading a device for ever.
//!
//! This module is internal, and may change in any release.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// Reads up to `limit + 1` bytes of a regular file, so the caller can tell that a file is too large.
pub fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    // The kind is checked first, because opening a pipe waits for a writer.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        let kind = if metadata.is_dir() { "a folder" } else { "a pipe, socket or device" };
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            format!("it is {kind}, not a file"),
        ));
    }
    // Files in `/proc` have no length, and reading some of them waits.
    let mut bytes = Vec::new();
    File::open(path)?.take(metadata.len().min(limit as u64 + 1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}
