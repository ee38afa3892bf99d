//! Prometheus's text format, version 0.0.4.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Write};

use jfr_annotations::Escaped;

/// The longest value of a label, in characters.
const LONGEST_VALUE: usize = 200;
const HALF: usize = LONGEST_VALUE / 2;

/// The text of the metrics page, as it is being written.
#[derive(Default)]
pub(super) struct Page {
    pub(super) text: String,
    metric: &'static str,
}

impl Page {
    /// Begins a metric, to which the next samples belong.
    pub(super) fn metric(&mut self, name: &'static str, kind: &str, help: &str) {
        self.metric = name;
        _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
    }

    pub(super) fn sample(&mut self, labels: &MetricLabels, value: impl Display) {
        self.part("", labels, value);
    }

    /// Adds up the values that have the same labels, since Prometheus takes a series only once.
    pub(super) fn sums(&mut self, samples: impl Iterator<Item = (MetricLabels, u64)>) {
        let mut sums = BTreeMap::<_, u64>::new();
        for (labels, value) in samples {
            *sums.entry(labels).or_default() += value;
        }
        for (labels, sum) in &sums {
            self.sample(labels, sum);
        }
    }

    /// A sample of a histogram, such as its `_sum`.
    pub(super) fn part(&mut self, suffix: &str, labels: &MetricLabels, value: impl Display) {
        _ = writeln!(self.text, "{}{suffix}{labels} {value}", self.metric);
    }
}

/// What tells a series from the others of its metric.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MetricLabels(String);

impl MetricLabels {
    /// Adds a label. A long value loses its middle, since paths and names differ at either end.
    pub(super) fn and(mut self, name: &str, value: &str) -> Self {
        let comma = if self.0.is_empty() { "" } else { "," };
        _ = write!(self.0, "{comma}{name}=\"");
        let length = value.chars().count();
        let cut = if length > LONGEST_VALUE { HALF..length - (HALF - 1) } else { 0..0 };
        for (index, c) in value.chars().enumerate() {
            match c {
                _ if cut.contains(&index) && index == cut.start => self.0.push('…'),
                _ if cut.contains(&index) => {}
                '"' | '\\' => self.0.extend(['\\', c]),
                '\n' => self.0 += "\\n",
                ' '..='~' => self.0.push(c),
                // The format has no escape for what drives a terminal, so that is spelled out.
                _ => {
                    self.0 += &Escaped(c.encode_utf8(&mut [0; 4])).to_string().replace('\\', "\\\\")
                }
            }
        }
        self.0.push('"');
        self
    }
}

impl Display for MetricLabels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(f, "{{{}}}", self.0) }
    }
}

pub(super) fn seconds(nanos: u64) -> f64 {
    nanos as f64 / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_past_the_limit_loses_its_middle() {
        let shown = |value: &str| MetricLabels::default().and("a", value).to_string();
        let start = "é".repeat(100);
        let end = "z".repeat(99);
        assert_eq!(shown(&format!("{start}m{end}")), format!("{{a=\"{start}m{end}\"}}"));
        assert_eq!(shown(&format!("{start}mm{end}")), format!("{{a=\"{start}…{end}\"}}"));
    }
}
