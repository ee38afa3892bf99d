//! The events of one type, a row for each, written as they come.

use std::io::{self, Write};
use std::sync::Arc;

use jfr_format::raw::{Encoding, Field};
use jfr_format::read::{Event, Unit};

use super::table::{Column, Content, Table};
use crate::cell;
use crate::units::Precision;

/// These go last, so that a narrow table gives them up before the event's own fields.
const LAST: [&str; 2] = ["scopeId", "stackTrace"];

pub(super) struct Rows {
    width: Option<usize>,
    /// The table, and the names of the fields that it was made for.
    current: Option<(Table, Vec<Arc<str>>)>,
}

impl Rows {
    pub(super) fn new(width: Option<usize>) -> Self {
        Self { width, current: None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.current.is_none()
    }

    pub(super) fn add(&mut self, event: &Event, output: &mut impl Write) -> io::Result<()> {
        let fields = &event.as_struct().class().fields;
        let names = || fields.iter().map(|field| &field.name);
        // Files that were joined may hold two versions of a type, and each gets a table.
        if let Some((table, _)) = self.current.take_if(|(_, known)| !known.iter().eq(names())) {
            table.finish(output)?;
            writeln!(output)?;
        }
        let (table, _) = self.current.get_or_insert_with(|| {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|field| rank(field));
            let columns = fields.into_iter().map(|field| Column::new(&field.name, content(field)));
            (Table::new(columns.collect(), self.width), names().cloned().collect())
        });
        let mut slots: Vec<_> = event.as_struct().slots().collect();
        slots.sort_by_key(|slot| rank(slot.field));
        table.push(slots.into_iter().map(|slot| cell::text(slot, Precision::Rounded)), output)
    }

    pub(super) fn finish(self, output: &mut impl Write) -> io::Result<()> {
        self.current.map_or(Ok(()), |(table, _)| table.finish(output))
    }
}

fn rank(field: &Field) -> Option<usize> {
    LAST.iter().position(|name| *name == &*field.name)
}

fn content(field: &Field) -> Content {
    use Encoding::{Byte, Double, Float, Int, Long, Short};
    match (field.unit, field.encoding) {
        _ if field.array => Content::Text,
        (Some(Unit::Timestamp(_)), _) => Content::Time,
        (_, Byte | Short | Int | Long | Float | Double) => Content::Number,
        _ => Content::Text,
    }
}
