//! Recordings that only declare types.

use jfr_annotations::EventType;
use jfr_format::cut::Cutter;
use jfr_format::header::Header;
use jfr_format::write::metadata_record;

use crate::base::clock::Moment;
use crate::base::os;

/// A recording that declares every event type, and has no events.
pub fn metadata_chunk() -> Vec<u8> {
    chunk_declaring(super::event_types().into_iter())
}

pub(super) fn chunk_declaring<'a>(types: impl ExactSizeIterator<Item = &'a EventType>) -> Vec<u8> {
    let metadata = metadata_record(types, os::utc_offset());
    let mut bytes = Vec::new();
    let header = Header { duration_nanos: 1, ..Moment::now().empty_chunk() };
    _ = Cutter::new(&metadata).finish(header).write_to(&mut bytes);
    bytes
}
