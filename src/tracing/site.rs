//! A call site that has its event type, and the way of its values into an event.

use std::fmt::Write;

use jfr_core::{CallSite, Span};

use super::values::Values;
use crate::dynamic::{Kind, Type, Value};

pub(super) struct Site {
    /// Its fields are `fields`, `level`, a span's `busy`, and `mismatched` unless all are text.
    pub(super) of: Type,
    /// The name that `tracing` has for each, and the kind of its first value.
    pub(super) fields: Vec<(&'static str, Kind)>,
    pub(super) level: &'static str,
}

impl Site {
    /// The number of its own fields.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.fields.len()
    }

    /// Records an event that the settings have let through. `busy` is in nanoseconds.
    pub(super) fn write(
        &self,
        span: Option<&Span>,
        caller: &CallSite,
        values: &Values,
        busy: Option<i64>,
    ) {
        let mut mismatched = String::new();
        for (index, &(name, kind)) in self.fields.iter().enumerate() {
            if !fits(values.get(index), kind) {
                note(&mut mismatched, name, values.get(index));
            }
        }
        self.of.write_with(span, caller, |index| match (index.checked_sub(self.len()), busy) {
            (None, _) => values.get(index),
            (Some(0), _) => self.level.into(),
            (Some(1), Some(busy)) => busy.into(),
            _ if mismatched.is_empty() => Value::Missing,
            _ => mismatched.as_str().into(),
        });
    }
}

/// Whether a reader will get the value back from a field of this kind.
#[inline]
fn fits(value: Value<'_>, kind: Kind) -> bool {
    match kind {
        Kind::Text => true,
        Kind::Bool => matches!(value, Value::Bool(_)),
        Kind::Unsigned => value.integer::<u64>().is_some(),
        Kind::Integer => value.integer::<i64>().is_some() || value == Value::Missing,
        Kind::Float => value.float().is_some() || value == Value::Missing,
    }
}

#[cold]
fn note(mismatched: &mut String, name: &str, value: Value<'_>) {
    let separator = if mismatched.is_empty() { "" } else { ", " };
    _ = write!(mismatched, "{separator}{name}={value}");
}
