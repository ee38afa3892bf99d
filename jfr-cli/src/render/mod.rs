//! Turns events into text, JSON or XML.

pub(crate) mod float;
mod iso;
mod json;
mod kept;
mod order;
mod syntax;
mod text;
mod tree;
mod xml;

use std::io::{self, Write};
use std::ops::Range;
use std::{panic, thread};

use anyhow::Result;
use jfr_format::read::{Chunk, Error, Event};

use self::iso::TimeBase;
use self::json::{Json, JsonLines};
use self::order::ByEnd;
use self::syntax::Syntax;
use self::text::Text;
use self::tree::Tree;
use self::xml::Xml;
use crate::event_filter::EventFilter;

/// How much is gathered for one write: little enough to stay in the processor's cache.
const BUFFER: usize = 128 << 10;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Text { exact: bool },
    Json,
    JsonLines,
    Xml,
}

/// Writes events to standard output, a batch at a time.
pub(crate) struct Printer {
    format: Format,
    stack_depth: usize,
    order: ByEnd,
    time_base: Option<TimeBase>,
    buffer: Vec<u8>,
    /// Nothing is written before the first batch, so that a missing file gives only the error.
    has_begun: bool,
    has_events: bool,
}

impl Printer {
    /// Lends `work` a printer, and completes the document even if `work` fails.
    pub(crate) fn run<T: Send>(
        format: Format,
        stack_depth: usize,
        work: impl FnOnce(&mut Self) -> Result<T> + Send,
    ) -> Result<T> {
        let print = || {
            let mut printer = Self {
                format,
                stack_depth,
                order: ByEnd::default(),
                time_base: None,
                buffer: Vec::new(),
                has_begun: false,
                has_events: false,
            };
            let outcome = work(&mut printer);
            let finished = printer.finish();
            outcome.and_then(|value| finished.map(|()| value))
        };
        // The deepest values need more stack than a main thread has on Windows.
        thread::scope(|scope| {
            let printing =
                thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, print)?;
            printing.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }

    /// Writes the wanted events among these offsets in the order in which they ended, and flushes.
    pub(crate) fn batch(
        &mut self,
        chunk: &Chunk,
        offsets: Range<usize>,
        filter: &EventFilter,
        mut damaged: impl FnMut(Error),
    ) -> Result<()> {
        filter.enter(chunk)?;
        if !self.has_begun {
            self.has_begun = true;
            self.buffer.extend_from_slice(self.format.head_and_foot().0.as_bytes());
        }
        for event in chunk.events_in(offsets.clone(), |event_type| filter.wants_type(event_type)) {
            match event {
                Ok(event) if filter.wants(&event) => self.order.push(chunk.raw(), event),
                Ok(_) => {}
                Err(error) => damaged(error),
            }
        }
        match self.format {
            Format::Text { exact } => self.texts(chunk, offsets, exact)?,
            Format::Json => self.trees::<Json>(chunk)?,
            Format::JsonLines => self.trees::<JsonLines>(chunk)?,
            Format::Xml => self.trees::<Xml>(chunk)?,
        }
        Ok(flush(&mut self.buffer)?)
    }

    fn texts(&mut self, chunk: &Chunk, offsets: Range<usize>, exact: bool) -> Result<()> {
        let base = *self.time_base.insert(TimeBase::after(self.time_base, chunk.raw()));
        let mut text = Text::new(base, self.stack_depth, exact);
        if chunk.event_types().any(Text::gives_context) {
            let contexts = chunk.events_in(offsets, Text::gives_context).flatten();
            contexts.for_each(|event| text.add_context(&event));
        }
        self.write_each(|event, _, out| text.event(event, out))
    }

    fn trees<S: Syntax>(&mut self, chunk: &Chunk) -> Result<()> {
        let base = *self.time_base.insert(TimeBase::after(self.time_base, chunk.raw()));
        let mut tree = Tree::<S>::new(chunk.raw(), base, self.stack_depth);
        self.write_each(|event, is_first, out| tree.event(event, is_first, out))
    }

    fn write_each(
        &mut self,
        mut write: impl FnMut(&Event, bool, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        for event in self.order.drain() {
            write(&event, !self.has_events, &mut self.buffer)?;
            self.has_events = true;
            if self.buffer.len() >= BUFFER {
                flush(&mut self.buffer)?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        if self.has_begun {
            self.buffer.extend_from_slice(self.format.head_and_foot().1.as_bytes());
        }
        Ok(flush(&mut self.buffer)?)
    }
}

impl Format {
    fn head_and_foot(self) -> (&'static str, &'static str) {
        match self {
            Self::Json => (Json::HEAD, Json::FOOT),
            Self::Xml => (Xml::HEAD, Xml::FOOT),
            Self::Text { .. } | Self::JsonLines => ("", ""),
        }
    }
}

fn flush(buffer: &mut Vec<u8>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let written = out.write_all(buffer).and_then(|()| out.flush());
    buffer.clear();
    written
}
