//! Turns events into text, JSON or XML.

mod float;
mod iso;
mod json;
mod order;
mod tree;
mod xml;

use std::io::{self, Write};
use std::{panic, thread};

use anyhow::Result;
use jfr_format::read::{Chunk, Event};

use self::json::{Json, JsonLines};
use self::order::ByEnd;
use self::tree::{Syntax, Tree};
use self::xml::Xml;

/// How much is gathered for one write: little enough to stay in the processor's cache.
const BUFFER: usize = 128 << 10;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Json,
    JsonLines,
    Xml,
}

/// Writes events to standard output, a batch at a time.
pub(crate) struct Printer {
    format: Format,
    stack_depth: usize,
    order: ByEnd,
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
            let printing = thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, print)?;
            printing.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }

    /// Writes these events of `chunk` in the order in which they ended, and flushes.
    pub(crate) fn batch(&mut self, chunk: &Chunk, events: impl Iterator<Item = Event>) -> Result<()> {
        if !self.has_begun {
            self.has_begun = true;
            self.buffer.extend_from_slice(self.format.head_and_foot().0.as_bytes());
        }
        events.for_each(|event| self.order.push(event));
        match self.format {
            Format::Json => self.trees::<Json>(chunk)?,
            Format::JsonLines => self.trees::<JsonLines>(chunk)?,
            Format::Xml => self.trees::<Xml>(chunk)?,
        }
        Ok(flush(&mut self.buffer)?)
    }

    fn trees<S: Syntax>(&mut self, chunk: &Chunk) -> Result<()> {
        let mut tree = Tree::<S>::new(chunk.raw(), chunk.raw().clock(), self.stack_depth);
        for event in self.order.drain() {
            tree.event(&event, !self.has_events, &mut self.buffer)?;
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
            Self::JsonLines => ("", ""),
        }
    }
}

fn flush(buffer: &mut Vec<u8>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let written = out.write_all(buffer).and_then(|()| out.flush());
    buffer.clear();
    written
}
