//! What each derived event and instrumented function adds to a release build, beside `tracing`'s.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::compiler::Compiler;
use crate::harness::{Harness, stdout_of};
use crate::machine::children_cpu;
use crate::markdown::{self, Column, count, figure};
use crate::options::Options;
use crate::output::Output;
use crate::recorders::{Contender, Jfr};
use crate::target::{Bound, Target};

const PROGRAM: &str = include_str!("../../programs/marks.rs");

/// A module that stands in the program many times, with `NUMBER` and each `TYPE_n` replaced.
/// Its function `call` leads into it.
struct Kind {
    label: &'static str,
    module: &'static str,
    /// What takes the place of `MARK`.
    jfr: &'static str,
    tracing: &'static str,
}

const JFR_FUNCTION: &str = "#[jfr::instrument(fields(key, data_size))]";
const TRACING_FUNCTION: &str = "#[tracing::instrument(skip(path))]";

/// Three of these make 64 layouts.
const TYPES: [&str; 4] = ["&'static str", "u64", "f64", "bool"];

const KINDS: [Kind; 4] = [
    Kind {
        label: "an event",
        module: "pub fn call(path: &str, key: &str, data_size: u64) {
            MARK
            black_box((path, key, data_size ^ NUMBER));
        }",
        jfr: "#[derive(jfr::Event)]
            struct RestCall<'a> { path: &'a str, key: &'a str, #[data_amount] data_size: u64 }
            jfr::Event::commit(&RestCall { path, key, data_size });",
        tracing: "tracing::info!(path, key, data_size);",
    },
    Kind {
        label: "an event with fields of its own",
        module: "pub fn call(_: &str, _: &str, _: u64) {
            let (a, b, c): (TYPE_0, TYPE_1, TYPE_2) = black_box(Default::default());
            MARK
            black_box((a, b, c, NUMBER));
        }",
        jfr: "#[derive(jfr::Event)]
            struct Own { a_NUMBER: TYPE_0, b_NUMBER: TYPE_1, c_NUMBER: TYPE_2 }
            jfr::Event::commit(&Own { a_NUMBER: a, b_NUMBER: b, c_NUMBER: c });",
        tracing: "tracing::info!(a_NUMBER = a, b_NUMBER = b, c_NUMBER = c);",
    },
    Kind {
        label: "a function",
        module: "MARK pub fn call(path: &str, key: &str, data_size: u64) {
            black_box((path, key, data_size ^ NUMBER));
        }",
        jfr: JFR_FUNCTION,
        tracing: TRACING_FUNCTION,
    },
    Kind {
        label: "an async function",
        module: "MARK async fn work(path: &str, key: &str, data_size: u64) -> u64 {
            black_box((path, key, data_size ^ NUMBER)).2
        }
        pub fn call(path: &str, key: &str, data_size: u64) {
            crate::poll(work(path, key, data_size));
        }",
        jfr: JFR_FUNCTION,
        tracing: TRACING_FUNCTION,
    },
];

struct Built {
    cpu: Duration,
    bytes: u64,
    /// The events and spans that its modules gave when it ran.
    seen: u64,
}

pub fn print(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    use Column::{Number, Text};
    let ours = Contender::of::<Jfr>();
    if !options.includes(&ours) {
        return Ok(Vec::new());
    }
    let (kinds, copies) = if options.quick { (&KINDS[..1], 50) } else { (&KINDS[..], 500) };
    let compiler = Compiler::new()?;
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for kind in kinds {
        let build = |mark| build(harness, &compiler, &kind.module.replace("MARK", mark), copies);
        let (base, jfr, tracing) = (build("")?, build(kind.jfr)?, build(kind.tracing)?);
        ensure!(base.seen == 0 && tracing.seen == copies, "{}: a peer miscounts", kind.label);
        let ms = |it: &Built| it.cpu.saturating_sub(base.cpu).as_secs_f64() * 1e3 / copies as f64;
        let bytes = |it: &Built| it.bytes.saturating_sub(base.bytes) as f64 / copies as f64;
        for (label, built) in [(ours.label, &jfr), ("tracing", &tracing)] {
            let (ms, bytes) = (figure(ms(built)), figure(bytes(built)));
            rows.push([
                kind.label.into(),
                label.into(),
                ms,
                bytes,
                count(built.seen),
                count(copies),
            ]);
        }
        let target = |what, of: &dyn Fn(&Built) -> f64| Target {
            what: format!("{}: times tracing's {what}", kind.label),
            bound: Bound::AtMost(1.0),
            measured: of(&jfr) / of(&tracing),
            lossy: jfr.seen != copies,
        };
        targets.extend([target("compile time", &ms), target("code size", &bytes)]);
    }
    let columns = [
        Text("mark"),
        Text("library"),
        Number("CPU ms"),
        Number("bytes"),
        Number("written"),
        Number("committed"),
    ];
    markdown::print(&format!("Compiling one of {copies} marks"), columns, &rows);
    Ok(targets)
}

/// Compiles the program with this many copies of `module`, and runs it.
fn build(harness: &Harness, compiler: &Compiler, module: &str, copies: u64) -> Result<Built> {
    let (mut modules, mut calls) = (String::new(), String::new());
    for number in 0..copies {
        let mut module = module.replace("NUMBER", &number.to_string());
        for place in 0..3 {
            let digit = number as usize / TYPES.len().pow(place) % TYPES.len();
            module = module.replace(&format!("TYPE_{place}"), TYPES[digit]);
        }
        modules += &format!("mod m{number} {{ use std::hint::black_box; {module} }}\n");
        calls += &format!("m{number}::call,\n");
    }
    let folder = harness.folder()?;
    let folder = folder.path();
    let functions = format!("{modules} pub const ALL: &[fn(&str, &str, u64)] = &[{calls}];");
    fs::write(folder.join("functions.rs"), functions)?;
    fs::write(folder.join("marks.rs"), PROGRAM)?;

    let before = children_cpu()?;
    stdout_of(compiler.command(folder).args(["-Cstrip=debuginfo", "marks.rs"]))?;
    let cpu = children_cpu()? - before;

    let program = folder.join("marks");
    let mut run = Command::new(&program);
    let traced: u64 =
        stdout_of(run.current_dir(folder).env("JFR_REPOSITORY", folder))?.trim().parse()?;
    let seen = traced + Output::of_types(folder, "marks.")?.events;
    Ok(Built { cpu, bytes: fs::metadata(program)?.len(), seen })
}
