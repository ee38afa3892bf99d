//! `rjfr recover`: makes a recording of what a dead process has left.

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::{fs, thread};

use anyhow::{Result, ensure};
use clap::Args;
use jfr_format::leftovers::{RUN_FILE, Run};
use jfr_symbols::Originals;

use super::ps;
use crate::output_file::{Destination, OutputFile};
use crate::terminal::{Escaped, warn};
use crate::units::{self, Precision};

/// More threads would mostly wait for the output.
const MAX_THREADS: usize = 4;

/// Make a recording of all that a dead process had committed
#[derive(Args, Debug)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Recover {
    /// The process's repository, a folder that holds just one, or its .buffers file alone
    folder: PathBuf,

    /// The recording to create
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// The process's .buffers file, if it is neither in its old place nor in FOLDER
    #[arg(long, value_name = "FILE")]
    buffers: Option<PathBuf>,
}

const AFTER_HELP: &str = "\
`rjfr ps` lists what can be recovered. The input is never changed. If some of it is missing or
damaged, the rest is saved, and the exit code is 1.

Examples:
  rjfr recover /tmp/2026_03_14_09_26_53_4242 --output crash.jfr
  rjfr recover copied-repository --buffers copied.buffers --output crash.jfr";

impl Recover {
    pub(super) fn run(self) -> Result<()> {
        let destination = Destination::vacant(&self.output)?;
        let folder = self.folder.display();
        let output = self.output.display();
        let opened = Run::open(&self.folder, self.buffers.as_deref());
        if opened.is_err()
            && let Some(path) = recovered_from(&self.folder)
        {
            warn(&format_args!("the program's next run has made {} of a dead run", path.display()));
        }
        let run = opened?;
        ensure!(
            !is_in_repository(destination.path(), &run),
            "{output} would be taken for a chunk of that repository: choose another folder"
        );
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let run = run.with_threads(cores.min(MAX_THREADS));
        let mut file = OutputFile::beside(&destination)?;
        let mut originals = Originals::default();
        let report = run.recover(&mut file, &mut |module, at| originals.frames(module, at))?;
        for message in report.faults.iter().chain(&report.remarks) {
            warn(message);
        }
        for reason in &originals.skipped {
            warn(&format_args!("{reason}, so frames in it are offsets: see `rjfr symbolize`"));
        }
        ensure!(report.size > 0, "{folder}: there are no events to save");
        file.close()?.publish(&destination)?;
        let size = units::bytes(report.size.into(), Precision::Rounded);
        let events = report.events;
        let from_buffers = report.from_buffers;
        let summary =
            format!("{output}: {size}, {events} events, {from_buffers} of them from the buffers");
        // This error waits, since a reader that has gone away must not hide that something is missing.
        let said = writeln!(io::stdout(), "{}", Escaped(&summary));
        ensure!(report.faults.is_empty(), "not all could be saved; {output} has the rest");
        Ok(said?)
    }
}

/// The newest recording that has been made of a repository in this base, or of this one if it is gone.
fn recovered_from(folder: &Path) -> Option<PathBuf> {
    if folder.exists() {
        return ps::recovered_in([folder]).pop_last().map(|(.., path)| path);
    }
    let (folder, name) = (path::absolute(folder).ok()?, folder.file_name()?.to_str()?);
    let is_its = |path: &PathBuf| path.to_string_lossy().contains(&format!("-{name}-"));
    ps::recovered_in(folder.parent()).into_iter().map(|(.., path)| path).find(is_its)
}

/// Whether the path lies in a repository. The run's own is one even if it has lost its run file.
fn is_in_repository(path: &Path, run: &Run) -> bool {
    let folder = path.parent().and_then(|folder| fs::canonicalize(folder).ok());
    folder.is_some_and(|folder| {
        run.repository() == Some(&folder) || fs::symlink_metadata(folder.join(RUN_FILE)).is_ok()
    })
}
