//! Naming the frames of a large program with full debug info, while it goes on committing.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use jfr_format::read::Reader;
use serde::Deserialize;

use crate::compiler::Compiler;
use crate::harness::{Harness, stdout_of};
use crate::markdown::{self, Column, count, figure};
use crate::options::Options;
use crate::output::{JFR_FILE, Output};
use crate::recorders::{Contender, Jfr};
use crate::target::{Bound, Target};

const PROGRAM: &str = include_str!("../../programs/naming.rs");
const PART: &str = include_str!("../../programs/part.rs");

/// As many as stay clear of the 100 MB of debug info past which none is read.
const PARTS: usize = 16;

/// Two million events a second fill the buffers in one second.
const PACE: Duration = Duration::from_nanos(500);

/// What the program prints. Memory is in bytes.
#[derive(Deserialize)]
struct Measures {
    before: u64,
    peak: u64,
    after: u64,
    buffers: u64,
    naming_ms: u64,
    committed: u64,
}

struct Run {
    detail: &'static str,
    measures: Measures,
    written: u64,
    /// The frames that differ in their name or line. Without names, those are the addresses.
    frames: u64,
    /// How many of those have no line, in the libraries that were compiled for this.
    without_line: u64,
}

pub fn print(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    use Column::{Number, Text};
    if !options.includes(&Contender::of::<Jfr>()) {
        return Ok(Vec::new());
    }
    let folder = harness.folder()?;
    build(folder.path(), if options.quick { 1 } else { PARTS })?;
    let program = folder.path().join("naming");
    let (named, unnamed) = (run(harness, &program, "lines")?, run(harness, &program, "off")?);

    let columns = [
        Text("framenames"),
        Number("frames"),
        Number("ms"),
        Number("MB before"),
        Number("peak"),
        Number("after"),
        Number("buffers"),
        Number("written"),
        Number("committed"),
    ];
    let size = figure(fs::metadata(&program)?.len() as f64 / 1e6);
    let heading = format!("Naming the frames of a program of {size} MB");
    markdown::print(&heading, columns, &[named.row(), unnamed.row()]);

    let target = |what, limit, measured| Target {
        what: format!("naming frames: {what}"),
        bound: Bound::AtMost(limit),
        measured,
        lossy: false,
    };
    let Measures { peak, after, committed, .. } = named.measures;
    let for_names = |bytes| bytes as f64 - unnamed.measures.after as f64;
    Ok(vec![
        target("events lost", 0.0, committed.abs_diff(named.written) as f64),
        target("frames left without a line", 0.0, named.without_line as f64),
        target("share of its memory that stays", 0.1, for_names(after) / for_names(peak)),
    ])
}

/// Only the program's own file is optimized. That gives the most debug info for the time.
fn build(folder: &Path, parts: usize) -> Result<()> {
    let compiler = Compiler::new()?;
    let names: Vec<_> = (0..parts).map(|number| format!("part{number}")).collect();
    let visits: String = names.iter().map(|name| format!("{name}::visit_all,")).collect();
    fs::write(folder.join("parts.rs"), format!("const PARTS: &[fn(&dyn Fn())] = &[{visits}];"))?;
    fs::write(folder.join("part.rs"), PART)?;
    fs::write(folder.join("naming.rs"), PROGRAM)?;

    let compile = |name: &String| {
        let mut rustc = compiler.command(folder);
        rustc.args(["-Copt-level=0", "-Cdebuginfo=2", "--crate-type=rlib", "--crate-name", name]);
        stdout_of(rustc.arg("part.rs")).map(drop)
    };
    let shares = names.chunks(parts.div_ceil(thread::available_parallelism()?.get()));
    thread::scope(|scope| {
        let threads: Vec<_> =
            shares.map(|it| scope.spawn(|| it.iter().try_for_each(compile))).collect();
        threads.into_iter().try_for_each(|it| it.join().expect("a compiler's runner panicked"))
    })?;
    let mut rustc = compiler.command(folder);
    rustc.args(names.iter().map(|name| format!("--extern={name}=lib{name}.rlib")));
    stdout_of(rustc.args(["-Cdebuginfo=2", "naming.rs"])).map(drop)
}

fn run(harness: &Harness, program: &Path, detail: &'static str) -> Result<Run> {
    let folder = harness.folder()?;
    let folder = folder.path();
    let mut command = Command::new(program);
    command.current_dir(folder).env("JFR_REPOSITORY", folder).arg(PACE.as_nanos().to_string());
    command.env("JFR_CONFIGURE", format!("framenames={detail}"));
    let measures = serde_json::from_str(&stdout_of(&mut command)?)?;

    let (mut frames, mut without_line) = (HashSet::new(), 0);
    for event in Reader::open(folder.join(JFR_FILE))?.only_where(|of| of.name() == "bench.Visit") {
        let event = event?;
        let trace = event.stack_trace().context("a visit has lost its stack")?;
        let all: Vec<_> = trace.frames().map(|it| (format!("{it:?}"), it.line())).collect();
        // Below `main` is the C library, which has no debug info.
        let ours =
            all.iter().rposition(|(text, _)| text.contains("visit_all")).unwrap_or(all.len());
        for (index, (text, line)) in all.into_iter().enumerate() {
            without_line += u64::from(frames.insert(text) && index <= ours && line.is_none());
        }
    }
    let written = Output::of_types(folder, "bench.")?.events;
    Ok(Run { detail, measures, written, frames: frames.len() as u64, without_line })
}

impl Run {
    fn row(&self) -> [String; 9] {
        let Measures { before, peak, after, buffers, naming_ms, committed } = self.measures;
        let mb = |bytes| figure(bytes as f64 / 1e6);
        [
            self.detail.into(),
            count(self.frames),
            count(naming_ms),
            mb(before),
            mb(peak),
            mb(after),
            mb(buffers),
            count(self.written),
            count(committed),
        ]
    }
}
