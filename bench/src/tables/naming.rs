//! Naming the frames of large programs, while they go on committing.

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

/// A program to build: the compiler's level of debug info, and how many copies of the library.
struct Build {
    debug_info: &'static str,
    parts: usize,
}

/// A service's usual size, and the most that stays clear of the 100 MB of debug info past which
/// none is read.
const BUILDS: [Build; 2] =
    [Build { debug_info: "line-tables-only", parts: 11 }, Build { debug_info: "full", parts: 16 }];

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
    if !options.includes(&Contender::of::<Jfr>()) {
        return Ok(Vec::new());
    }
    if options.quick {
        return print_one(harness, &Build { parts: 1, ..BUILDS[0] });
    }
    let mut targets = Vec::new();
    for build in &BUILDS {
        targets.extend(print_one(harness, build)?);
    }
    Ok(targets)
}

fn print_one(harness: &Harness, build: &Build) -> Result<Vec<Target>> {
    use Column::{Number, Text};
    let folder = harness.folder()?;
    compile(folder.path(), build)?;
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
    let heading =
        format!("Naming the frames of a program of {size} MB, debug = {}", build.debug_info);
    markdown::print(&heading, columns, &[named.row(), unnamed.row()]);

    let target = |what, limit, measured| Target {
        what: format!("naming frames, debug = {}: {what}", build.debug_info),
        bound: Bound::AtMost(limit),
        measured,
        lossy: false,
    };
    let Measures { peak, after, committed, .. } = named.measures;
    let added_mb = |bytes| (bytes as f64 - unnamed.measures.after as f64) / 1e6;
    Ok(vec![
        target("events lost", 0.0, committed.abs_diff(named.written) as f64),
        target("frames left without a line", 0.0, named.without_line as f64),
        target("MB added at the peak", 15.0, added_mb(peak)),
        target("MB that stay", 3.0, added_mb(after)),
    ])
}

/// Only the program's own file is optimized. That gives the most debug info for the time.
fn compile(folder: &Path, build: &Build) -> Result<()> {
    let parts = build.parts;
    let debug_info = &format!("-Cdebuginfo={}", build.debug_info);
    let compiler = Compiler::new()?;
    let names: Vec<_> = (0..parts).map(|number| format!("part{number}")).collect();
    let visits: String = names.iter().map(|name| format!("{name}::visit_all,")).collect();
    fs::write(folder.join("parts.rs"), format!("const PARTS: &[fn(&dyn Fn())] = &[{visits}];"))?;
    fs::write(folder.join("part.rs"), PART)?;
    fs::write(folder.join("naming.rs"), PROGRAM)?;

    let compile_part = |name: &String| {
        let mut rustc = compiler.command(folder);
        rustc.args(["-Copt-level=0", debug_info, "--crate-type=rlib", "--crate-name", name]);
        stdout_of(rustc.arg("part.rs")).map(drop)
    };
    let shares = names.chunks(parts.div_ceil(thread::available_parallelism()?.get()));
    thread::scope(|scope| {
        let threads: Vec<_> =
            shares.map(|it| scope.spawn(|| it.iter().try_for_each(compile_part))).collect();
        threads.into_iter().try_for_each(|it| it.join().expect("a compiler's runner panicked"))
    })?;
    let mut rustc = compiler.command(folder);
    rustc.args(names.iter().map(|name| format!("--extern={name}=lib{name}.rlib")));
    stdout_of(rustc.args([debug_info, "naming.rs"])).map(drop)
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
