//! `fastrace`, through its quickest path: local spans and events, many under one root.
//!
//! It has no file format, so its reporter only counts, and its CPU time includes no writing.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use fastrace::collector::{Config, Reporter};
use fastrace::prelude::{Event, LocalSpan, Span, SpanContext, SpanRecord};

use super::{Batch, Recorder};
use crate::case::Case;
use crate::output::Output;
use crate::workload::{Request, repeat};

const EVENT_NAME: &str = "RestCall";
const EVENTS_PER_ROOT: u64 = 250;
const COUNT_FILE: &str = "reported.txt";

static REPORTED: AtomicU64 = AtomicU64::new(0);

pub struct Fastrace {
    folder: PathBuf,
}

impl Recorder for Fastrace {
    const NAME: &str = "fastrace";
    const LABEL: &str = "fastrace, only counted";
    const CASES: &[(Case, Batch<Self>)] = &[
        // A span with no root is not recorded.
        (Case::Disabled, |_, count| repeat(count, span)),
        (Case::Instant, |_, count| under_roots(count, event)),
        (Case::BeginCommit, |_, count| under_roots(count, span)),
    ];

    fn start(_: Case, folder: &Path) -> Result<Self> {
        fastrace::set_reporter(Counter, Config::default());
        Ok(Self { folder: folder.into() })
    }

    fn settle(&self) -> Result<()> {
        // One flush does not always deliver everything.
        loop {
            let before = REPORTED.load(Ordering::Relaxed);
            fastrace::flush();
            if REPORTED.load(Ordering::Relaxed) == before {
                return Ok(());
            }
        }
    }

    fn finish(self) -> Result<()> {
        self.settle()?;
        Ok(fs::write(self.folder.join(COUNT_FILE), REPORTED.load(Ordering::Relaxed).to_string())?)
    }

    fn count(folder: &Path) -> Result<Option<Output>> {
        let events = fs::read_to_string(folder.join(COUNT_FILE))?.parse()?;
        Ok(Some(Output { events, bytes: None, frames: None }))
    }
}

struct Counter;

impl Reporter for Counter {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        let count =
            |span: &SpanRecord| u64::from(span.name == EVENT_NAME) + span.events.len() as u64;
        REPORTED.fetch_add(spans.iter().map(count).sum(), Ordering::Relaxed);
    }
}

fn under_roots(count: u64, commit: impl Fn(&Request)) {
    for done in (0..count).step_by(EVENTS_PER_ROOT as usize) {
        let root = Span::root("root", SpanContext::random());
        let _parent = root.set_local_parent();
        repeat(EVENTS_PER_ROOT.min(count - done), &commit);
    }
}

#[inline(always)]
fn event(request: &Request) {
    LocalSpan::add_event(Event::new(EVENT_NAME).with_properties(|| properties(request)));
}

#[inline(always)]
fn span(request: &Request) {
    drop(LocalSpan::enter_with_local_parent(EVENT_NAME).with_properties(|| properties(request)));
}

/// The strings are borrowed, which is in its favour: most programs would have to copy them.
fn properties(request: &Request) -> [(&'static str, Cow<'static, str>); 3] {
    [
        ("path", request.path.into()),
        ("key", request.key.into()),
        ("data_size", request.data_size.to_string().into()),
    ]
}
