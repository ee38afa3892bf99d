//! Snapshots as data. The keys are public API.

use std::time::Duration;

use jfr_annotations::When;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{BlockStats, FlowStats, Overflow, Snapshot};

impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(4))?;
        map.serialize_entry("start_time", &When::format_utc(self.start_time))?;
        map.serialize_entry("duration_ns", &nanos(self.duration))?;
        map.serialize_entry("flows", self.flows())?;
        map.serialize_entry("overflows", self.overflows())?;
        map.end()
    }
}

impl Serialize for FlowStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(5 + SHARED_ENTRIES))?;
        map.serialize_entry("number", &self.number())?;
        map.serialize_entry("key", &self.key())?;
        map.serialize_entry("title", self.title())?;
        map.serialize_entry("overflow", &self.is_overflow())?;
        map.serialize_entry("throughput", &self.throughput)?;
        end_with_shared_entries(map, &self.root)
    }
}

impl Serialize for BlockStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(1 + SHARED_ENTRIES))?;
        map.serialize_entry("calls", &self.calls())?;
        end_with_shared_entries(map, self)
    }
}

impl Serialize for Overflow {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("location", &self.site.to_string())?;
        map.serialize_entry("reason", &self.reason())?;
        map.serialize_entry("runs", &self.runs)?;
        map.end()
    }
}

const SHARED_ENTRIES: usize = 13;

fn end_with_shared_entries<M: SerializeMap>(
    mut map: M,
    stats: &BlockStats,
) -> Result<M::Ok, M::Error> {
    let times = &stats.times;
    map.serialize_entry("labels", stats.labels())?;
    map.serialize_entry("end_labels", stats.end_labels())?;
    map.serialize_entry("location", &stats.location().map(ToString::to_string))?;
    map.serialize_entry("count", &times.count)?;
    for (key, time) in [
        ("min_ns", times.min()),
        ("mean_ns", times.mean()),
        ("max_ns", times.max()),
        ("p50_ns", times.p50()),
        ("p90_ns", times.p90()),
        ("p99_ns", times.p99()),
        ("total_ns", times.total()),
        ("self_ns", times.self_time()),
    ] {
        map.serialize_entry(key, &nanos(time))?;
    }
    map.serialize_entry("blocks", stats.blocks())?;
    map.end()
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos() as u64
}
