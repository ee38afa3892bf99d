//! Folded stacks: `type;outer;inner 42` on each line, as flame graph tools read them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::mem;
use std::str::FromStr;

use anyhow::{Result, bail};
use foldhash::HashMap;
use jfr_format::read::{Chunk, Event};

use super::selection::Selection;
use super::{ChosenEvents, Export};
use crate::misuse::Misuse;
use crate::model::{CallStack, ColumnKind, Datum, FieldPath, FieldSearch, MAX_FRAMES, schemas};
use crate::terminal::{self, Escaped};

/// Past this many bytes, the lines so far are written. A stack may then come again, and the tools add it up.
const MAX_KEPT: usize = 64 << 20;
const LINE_OVERHEAD: usize = 96;

#[derive(Clone, Debug, Default)]
pub(super) enum Weight {
    #[default]
    Count,
    Field(FieldPath),
}

impl FromStr for Weight {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "count" => Ok(Self::Count),
            "duration" => "duration".parse().map(Self::Field),
            _ => text.parse().map(Self::Field),
        }
    }
}

/// Whole numbers stay exact, and fractions are rounded only once they are added up.
#[derive(Clone, Copy, Default)]
struct Sum {
    whole: u128,
    real: f64,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.whole = self.whole.saturating_add(other.whole);
        self.real += other.real;
    }

    /// The tools count in 64 bits.
    fn total(self) -> u64 {
        self.whole.saturating_add(self.real.round() as u128).try_into().unwrap_or(u64::MAX)
    }
}

#[derive(Default)]
pub(super) struct Folded {
    weight: Weight,
    search: FieldSearch,
    is_numeric: bool,
    lines: BTreeMap<String, Sum>,
    bytes: usize,
    has_events: bool,
    has_written: bool,
    /// How many weights were negative or infinite.
    unusable: u64,
}

impl Folded {
    pub(super) fn new(weight: Weight) -> Self {
        Self { weight, ..Self::default() }
    }

    fn weigh(&mut self, event: &Event) -> Sum {
        let Weight::Field(path) = &self.weight else { return Sum { whole: 1, real: 0.0 } };
        let mut sum = Sum::default();
        path.any(event.as_struct(), |cell, _| {
            match cell.datum() {
                Datum::Whole(whole @ 0..) | Datum::Span(whole @ 0..) => {
                    sum.add(Sum { whole: whole.unsigned_abs(), real: 0.0 });
                }
                Datum::Real(real) if (0.0..f64::INFINITY).contains(&real.exact()) => {
                    sum.real += real.decimal()
                }
                Datum::Whole(_) | Datum::Span(_) | Datum::Real(_) | Datum::Forever => {
                    self.unusable += 1
                }
                _ => {}
            }
            false
        });
        sum
    }

    fn look_for_field(&mut self, chunk: &Chunk, selection: &Selection<'_>) {
        let Weight::Field(path) = &self.weight else { return };
        for (_, schema) in schemas(chunk).filter(|(event_type, _)| selection.has(event_type)) {
            if let Some(target) = self.search.look_in(path, schema) {
                self.is_numeric |= target.kind() == ColumnKind::Amount;
            }
        }
    }

    fn flush(&mut self, output: &mut dyn Write) -> io::Result<()> {
        self.bytes = 0;
        for (line, sum) in mem::take(&mut self.lines) {
            if sum.total() > 0 {
                self.has_written = true;
                writeln!(output, "{line} {}", sum.total())?;
            }
        }
        Ok(())
    }
}

impl Export for Folded {
    fn chunk(
        &mut self,
        chunk: &Chunk,
        selection: &Selection<'_>,
        events: &mut ChosenEvents<'_>,
        output: &mut dyn Write,
    ) -> Result<()> {
        self.look_for_field(chunk, selection);
        // A stack is spelled once for each type, from the first event that has it.
        let mut sums = HashMap::<_, (Event, Sum)>::default();
        for event in events {
            self.has_events = true;
            let Some(stack) = CallStack::of(&event) else { continue };
            let key = (std::ptr::from_ref(event.event_type()), stack.id());
            let weight = self.weigh(&event);
            sums.entry(key).or_insert((event, Sum::default())).1.add(weight);
        }
        for (event, sum) in sums.into_values() {
            let Some(stack) = CallStack::of(&event) else { continue };
            let entry = self.lines.entry(line(event.name(), stack)).or_insert_with_key(|line| {
                self.bytes += line.len() + LINE_OVERHEAD;
                Sum::default()
            });
            entry.add(sum);
            if self.bytes > MAX_KEPT {
                self.flush(output)?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, output: &mut dyn Write) -> Result<()> {
        if let Weight::Field(path) = &self.weight {
            self.search.check(path)?;
            if !self.is_numeric {
                bail!(Misuse(format!("`{path}` is no amount, so it cannot be a weight")));
            }
        }
        self.flush(output)?;
        if self.unusable > 0 {
            let count = self.unusable;
            terminal::warn(&format!("negative or infinite weights were left out: {count}"));
        }
        if self.has_events && !self.has_written {
            terminal::warn(&"no chosen event has both a stack trace and a weight");
        }
        Ok(())
    }
}

fn line(event_type: &str, stack: CallStack<'_>) -> String {
    let top = stack.top(MAX_FRAMES);
    let mut names: Vec<_> = top.frames.into_iter().map(stack.namer()).collect();
    if top.has_more {
        names.push("[truncated]".to_owned());
    }
    // A line that begins with `#` is a comment.
    names.push(event_type.replace('#', "_"));
    names.iter().rev().map(|name| frame(name)).collect::<Vec<_>>().join(";")
}

/// The format has no escapes, so what it would act on is replaced.
fn frame(name: &str) -> String {
    let name = Escaped(name.trim()).to_string().replace(';', ",");
    match name.rsplit_once(' ') {
        // Two numbers at the end of a line would make it a difference of two profiles.
        Some((front, last)) if last.parse::<f64>().is_ok() => format!("{front}_{last}"),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_frame_and_adds_no_number() {
        assert_eq!(frame("<[u8; 4]>::len"), "<[u8, 4]>::len");
        assert_eq!(frame("worker 12 "), "worker_12");
        assert!(!frame("a 1\nb\r\u{1b}[2J").contains(char::is_control));
    }
}
