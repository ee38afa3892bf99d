//! Snapshots as text.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use jfr_annotations::{Escaped, When};

use super::{BlockStats, FlowStats, Overflow, Snapshot, Times};

impl Display for Snapshot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let count = self.flows.len();
        let start = When::format_utc(self.start_time);
        let flows = if count == 1 { "flow" } else { "flows" };
        writeln!(f, "{count} {flows} in the {} from {start}", Brief(self.duration))?;
        self.overflows.iter().try_for_each(|overflow| writeln!(f, "{overflow}"))?;
        self.costliest_first().into_iter().try_for_each(|flow| write!(f, "\n{flow}"))
    }
}

impl Display for Overflow {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let runs = if self.runs == 1 { "run" } else { "runs" };
        write!(f, "Overflow in {} {runs}, caused at {}: {}.", self.runs, self.site, self.reason())
    }
}

impl Display for FlowStats {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let times = self.times();
        let heading = Heading(&[self.title()], self.end_labels());
        writeln!(f, "Flow {}: {heading}{}", self.number(), place(&self.root))?;
        writeln!(f, "  {:.1} a second, {}", self.throughput, TimesLine(times))?;
        self.blocks().iter().try_for_each(|block| write_block(f, block, 1, times.total()))
    }
}

fn write_block(
    f: &mut Formatter<'_>,
    block: &BlockStats,
    depth: usize,
    whole: Duration,
) -> fmt::Result {
    let indent = "    ".repeat(depth - 1);
    let calls = block.calls();
    let share = 100.0 * block.times.total().as_secs_f64() / whole.as_secs_f64().max(1e-9);
    let heading = Heading(block.labels(), block.end_labels());
    writeln!(f, "  {share:5.1}%  {indent}{heading}{}", place(block))?;
    if !calls.is_empty() {
        writeln!(f, "            {indent}via {}", Escaped(&calls.join(" > ")))?;
    }
    writeln!(f, "            {indent}{}", TimesLine(&block.times))?;
    block.blocks.iter().try_for_each(|child| write_block(f, child, depth + 1, whole))
}

fn place(block: &BlockStats) -> String {
    block.location().map(|site| format!("  ({site})")).unwrap_or_default()
}

/// Begin labels, and end labels in brackets. They cannot drive a terminal or break the line.
pub(in crate::flow) struct Heading<'a, A, B>(
    pub(in crate::flow) &'a [A],
    pub(in crate::flow) &'a [B],
);

impl<A: AsRef<str>, B: AsRef<str>> Display for Heading<'_, A, B> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let labels = self.0.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" ");
        write!(f, "{}", Escaped(if labels.is_empty() { "(no label)" } else { &labels }))?;
        self.1.iter().try_for_each(|label| write!(f, " [{}]", Escaped(label.as_ref())))
    }
}

struct TimesLine<'a>(&'a Times);

impl Display for TimesLine<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let times = self.0;
        write!(f, "count {}", times.count())?;
        [
            ("mean", times.mean()),
            ("min", times.min()),
            ("p50", times.p50()),
            ("p90", times.p90()),
            ("p99", times.p99()),
            ("max", times.max()),
            ("total", times.total()),
            ("self", times.self_time()),
        ]
        .into_iter()
        .try_for_each(|(name, time)| write!(f, ", {name} {}", Brief(time)))
    }
}

/// A time with about three digits.
pub(in crate::flow) struct Brief(pub(in crate::flow) Duration);

impl Display for Brief {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let nanos = self.0.as_nanos() as f64;
        let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
        let Some((scale, unit)) = units.into_iter().find(|(scale, _)| nanos >= scale * 0.9995)
        else {
            return write!(f, "{nanos} ns");
        };
        let value = nanos / scale;
        let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
        write!(f, "{value:.decimals$} {unit}")
    }
}
