//! A call site of `tracing` together with its event type, and how its values are written.

use std::fmt::Write;

use jfr_core::{CallSite, Span};

use super::values::CopiedValues;
use crate::dynamic::{Kind, Type, Value};

pub(super) struct TracingSite {
    /// The event type. Its fields are `fields`, then `level`, a span's `busy`, and `mismatched`
    /// unless all are text.
    pub(super) ty: Type,
    /// For each field of the call site: its name in `tracing`, and the kind of its first value.
    pub(super) fields: Vec<(&'static str, Kind)>,
    pub(super) level: &'static str,
}

impl TracingSite {
    /// The number of fields that the call site declares.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.fields.len()
    }

    /// Records an event that the settings have let through. `busy` is in nanoseconds.
    pub(super) fn write(
        &self,
        span: Option<&Span>,
        caller: &CallSite,
        values: &CopiedValues,
        busy: Option<i64>,
    ) {
        let mut mismatched = String::new();
        for (index, &(name, kind)) in self.fields.iter().enumerate() {
            if !fits(values.get(index), kind) {
                add_mismatch(&mut mismatched, name, values.get(index));
            }
        }
        self.ty.write_with(span, caller, |index| match (index.checked_sub(self.len()), busy) {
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
fn add_mismatch(mismatched: &mut String, name: &str, value: Value<'_>) {
    let separator = if mismatched.is_empty() { "" } else { ", " };
    _ = write!(mismatched, "{separator}{name}={value}");
}
