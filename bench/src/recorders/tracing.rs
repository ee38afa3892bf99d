//! `tracing`, at its cheapest with a layer that records nothing, and as a recorder of JSON lines.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use anyhow::Result;
use tracing::Subscriber;
use tracing::subscriber::set_global_default;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, Registry};

use super::{Batch, Recorder};
use crate::case::Case;
use crate::output::Output;
use crate::workload::{Request, call, little_work, repeat};

const LOG_FILE: &str = "log.json";

pub struct Silent;

impl<S: Subscriber> Layer<S> for Silent {}

impl Recorder for Silent {
    const NAME: &str = "tracing";
    const LABEL: &str = "tracing, records nothing";
    const CASES: &[(Case, Batch<Self>)] = &[
        (Case::Disabled, |_, count| repeat(count, event)),
        (Case::Instant, |_, count| repeat(count, event)),
        (Case::BeginCommit, |_, count| repeat(count, span)),
        (Case::FunctionDisabled, |_, count| call(count, instrumented)),
        (Case::Function, |_, count| call(count, instrumented)),
    ];

    fn start(case: Case, _: &Path) -> Result<Self> {
        let level = if case.is_disabled() { LevelFilter::WARN } else { LevelFilter::INFO };
        set_global_default(Registry::default().with(Silent).with(level))?;
        Ok(Self)
    }
}

pub struct Json {
    worker: WorkerGuard,
}

impl Recorder for Json {
    const NAME: &str = "tracing-json";
    const LABEL: &str = "tracing, JSON";
    const CASES: &[(Case, Batch<Self>)] = &[
        (Case::Instant, |_, count| repeat(count, event)),
        (Case::BeginCommit, |_, count| repeat(count, span)),
    ];

    fn start(_: Case, folder: &Path) -> Result<Self> {
        let file = BufWriter::new(File::create(folder.join(LOG_FILE))?);
        let (writer, worker) = NonBlockingBuilder::default().lossy(false).finish(file);
        let layer = tracing_subscriber::fmt::layer()
            .json()
            .with_target(false)
            .with_span_list(false)
            .with_span_events(FmtSpan::CLOSE)
            .with_writer(writer);
        set_global_default(Registry::default().with(layer))?;
        Ok(Self { worker })
    }

    fn finish(self) -> Result<()> {
        drop(self.worker);
        Ok(())
    }

    fn count(folder: &Path) -> Result<Option<Output>> {
        let log = fs::read_to_string(folder.join(LOG_FILE))?;
        Ok(Some(Output {
            events: log.lines().count() as u64,
            bytes: Some(log.len() as u64),
            frames: None,
        }))
    }
}

#[inline(always)]
pub(super) fn event(&Request { path, key, data_size }: &Request) {
    tracing::info!(path, key, data_size);
}

#[inline(always)]
pub(super) fn span(&Request { path, key, data_size }: &Request) {
    drop(tracing::info_span!("RestCall", path, key, data_size).entered());
}

#[tracing::instrument]
#[inline(never)]
fn instrumented(key: &str, data_size: u64) -> u64 {
    little_work(key, data_size)
}
