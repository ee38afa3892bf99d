//! The slowest commits, beside the slowest sections in which nothing is done.

use anyhow::Result;

use crate::always_on::tail::{Outcome, Task};
use crate::case::Case;
use crate::harness::Harness;
use crate::markdown::Column::{Number, Text};
use crate::markdown::{self, NONE, count};
use crate::options::Options;
use crate::recorders::{Contender, Jfr};
use crate::target::{Bound, Target};
use crate::trial::Trial;

pub fn print(harness: &Harness, options: &Options) -> Result<Vec<Target>> {
    if !options.includes(&Contender::of::<Jfr>()) {
        return Ok(Vec::new());
    }
    let events = if options.quick { 100_000 } else { 1_000_000 };
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for case in [Case::Instant, Case::RepeatedStack] {
        let Outcome { commit, empty, dumps, written } =
            harness.trial(&Trial::Tail(Task { case, events }), &[])?;
        let row = |label: &str, times: [u32; 5], [dumps, written, committed]: [String; 3]| {
            let [p50, p99, p999, p9999, max] = times.map(|nanos| count(nanos.into()));
            [label.into(), p50, p99, p999, p9999, max, dumps, written, committed]
        };
        rows.push(row(case.label(), commit, [dumps, written, events as u64].map(count)));
        rows.push(row("an empty section after it", empty, [NONE; 3].map(String::from)));
        let [commit, empty] = [commit, empty].map(|[.., p9999, _]| f64::from(p9999) / 1e3);
        targets.push(Target {
            what: format!("{}: µs at p99.99", case.label()),
            bound: Bound::AtMost(f64::max(5.0, (3.0 * empty).floor())),
            measured: commit,
            lossy: written != events as u64,
        });
    }
    let columns = [
        Text("case"),
        Number("p50 ns"),
        Number("p99"),
        Number("p99.9"),
        Number("p99.99"),
        Number("max"),
        Number("dumps"),
        Number("written"),
        Number("committed"),
    ];
    markdown::print("Single commits, at 100,000 a second", columns, &rows);
    Ok(targets)
}
