//! Copies of the values of one span or event, which `tracing` lends only one at a time.

use std::cell::RefCell;
use std::{fmt, mem};

use jfr_core::Text;
use jfr_format::write::STRING_LIMIT;
use tracing_core::field::{Field, Visit};

use crate::dynamic::Value;

/// How many lists a thread keeps for later, and the most bytes that one keeps for a field's text.
const SPARE_LISTS: usize = 16;
const SPARE_TEXT: usize = 1024;

thread_local! {
    static SPARES: RefCell<Vec<Vec<Held>>> = const { RefCell::new(Vec::new()) };
}

/// One for each field of a call site, in buffers that the thread uses again.
pub(super) struct Values {
    /// May be longer than `len`. Those past it are missing.
    held: Vec<Held>,
    len: usize,
}

#[derive(Clone)]
struct Held {
    /// If it is text, `text` stands in for what it holds.
    value: Value<'static>,
    text: String,
}

impl Values {
    /// All are missing at first.
    #[inline]
    pub(super) fn new(len: usize) -> Self {
        let spare = SPARES.try_with(|spares| spares.try_borrow_mut().ok()?.pop());
        let mut held = spare.ok().flatten().unwrap_or_default();
        if held.len() < len {
            held.resize(len, Held { value: Value::Missing, text: String::new() });
        }
        Self { held, len }
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Value<'_> {
        self.held.get(index).map_or(Value::Missing, |held| match held.value {
            Value::Text(_) => Value::Text(&held.text),
            value => value,
        })
    }

    /// Takes over those of `newer` that are not missing.
    pub(super) fn update(&mut self, mut newer: Self) {
        for (own, newer) in self.held[..self.len].iter_mut().zip(&mut newer.held) {
            if newer.value != Value::Missing {
                mem::swap(own, newer);
            }
        }
    }

    #[inline]
    fn set(&mut self, field: &Field, value: Value<'static>) -> Option<&mut Held> {
        let held = self.held[..self.len].get_mut(field.index())?;
        held.value = value;
        Some(held)
    }
}

impl Visit for Values {
    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field, value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        if let Some(held) = self.set(field, Value::Text("")) {
            held.text.clear();
            // One character more than the encoder takes, so that it marks the cut.
            held.text.push_str(&value[..value.floor_char_boundary(STRING_LIMIT + 4)]);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.index() < self.len
            && let Some(text) = Text::try_format(format_args!("{value:?}"))
        {
            self.record_str(field, &text);
        }
    }
}

impl Drop for Values {
    #[inline]
    fn drop(&mut self) {
        for held in &mut self.held[..self.len] {
            held.value = Value::Missing;
            if held.text.capacity() > SPARE_TEXT {
                held.text = String::new();
            }
        }
        _ = SPARES.try_with(|spares| {
            if let Ok(mut spares) = spares.try_borrow_mut()
                && spares.len() < SPARE_LISTS
            {
                spares.push(mem::take(&mut self.held));
            }
        });
    }
}
