//! A recording as the commands and the report see it: tables of events.
//!
//! An event type has a [`Schema`], which lists its [`Column`]s. An event has a [`Cell`] for each
//! column, and so has a struct within the event. A cell is decoded only on demand: as a [`Datum`] to
//! compute with, or as one line of text. A [`CallStack`] gives frames and the names of their
//! functions. A [`FieldPath`] leads to a nested cell, and an [`EventFilter`] chooses events by
//! conditions on such cells.
//!
//! This folder is built on the low-level reader, [`jfr_format::raw`]. Other code needs that reader
//! only to copy or count a chunk's bytes, or to print exactly what the JDK prints.

mod cell;
mod column;
mod datum;
mod field_path;
mod fields;
mod filter;
mod measure;
mod stack;
mod text;
pub(crate) mod time;

pub(crate) use self::cell::{Cell, CellReader, Content};
pub(crate) use self::column::{Column, ColumnKind, CommonField, Schema, ValueType, schemas};
pub(crate) use self::datum::{Datum, date_and_time, unit_name};
pub(crate) use self::field_path::{FieldPath, FieldSearch};
pub(crate) use self::fields::Fields;
pub(crate) use self::filter::EventFilter;
pub(crate) use self::stack::{CallStack, MAX_FRAMES, Notation, StackFrame, StackTexts};
pub(crate) use self::text::clipped;
