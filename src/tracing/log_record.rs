//! Records of the crate `log`. `tracing-log` sends all records of one level through one call site,
//! here called their carrier. A record's real target, file and line are in its fields.

use std::fmt;
use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;
use tracing_core::field::{Field, Visit};
use tracing_core::{Event, Metadata};

use super::definition::Definition;

const FIELDS: [&str; 5] = ["message", "log.target", "log.module_path", "log.file", "log.line"];
const TARGET: usize = 1;
const FILE: usize = 3;
const LINE: usize = 4;

pub(super) fn is_carrier(metadata: &Metadata<'_>) -> bool {
    metadata.target() == "log" && metadata.fields().iter().map(|field| field.name()).eq(FIELDS)
}

/// A hash of the record's level, target, file and line, or `None` if the recorder logged it.
pub(super) fn key(event: &Event<'_>) -> Option<u64> {
    let mut hasher = FixedState::default().build_hasher();
    let mut is_ours = false;
    hasher.write(event.metadata().level().as_str().as_bytes());
    let mut line = None;
    event.record(&mut OriginVisitor(&mut line, |index, text: &str| {
        is_ours |= index == TARGET && text == super::sites::OWN_TARGET;
        hasher.write(text.as_bytes());
    }));
    hasher.write_u32(line.unwrap_or(0));
    (!is_ours).then(|| hasher.finish())
}

/// The definition for the place that logged the record, with the message as its one field.
pub(super) fn definition(event: &Event<'_>) -> Definition {
    let mut definition = Definition::of(event.metadata());
    definition.name = None;
    definition.fields.truncate(1);
    event.record(&mut OriginVisitor(&mut definition.line, |index, text: &str| match index {
        TARGET => definition.target = text.to_owned(),
        _ => definition.file = Some(text.to_owned()),
    }));
    definition
}

/// A visitor that stores a record's line, and gives its target and file to a closure.
struct OriginVisitor<'a, F>(&'a mut Option<u32>, F);

impl<F: FnMut(usize, &str)> Visit for OriginVisitor<'_, F> {
    fn record_str(&mut self, field: &Field, value: &str) {
        if matches!(field.index(), TARGET | FILE) {
            self.1(field.index(), value);
        }
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.index() == LINE {
            *self.0 = value.try_into().ok();
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}
