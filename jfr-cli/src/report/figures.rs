//! What the page knows of all events, whether or not it has their rows.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::decoder::Reading;
use super::table::{Table, Tally, bin};

/// The recording has at most 2^this steps of time.
pub(super) const STEPS_LOG: u32 = 9;

/// The tables, each with how many of a tally's figures the page needs, and the cells it may have.
const TABLES: [(&str, usize, usize); 5] = [
    ("totals", 4, 25_000),
    ("fields", 4, 30_000),
    ("durations", 1, 160_000),
    ("threads", 2, 60_000),
    ("stacks", 2, 80_000),
];

pub(super) struct Figures {
    /// In nanoseconds from the start of the first chunk.
    span: RangeInclusive<i64>,
    shift: u32,
    tables: [Table; 5],
    /// By type. Events come in runs of about one time, which spares a look-up for each field.
    open: Vec<Run>,
}

#[derive(Clone)]
struct Run {
    time: i64,
    total: Tally,
    fields: Vec<Tally>,
}

impl Figures {
    pub(super) fn new() -> Self {
        let tables = TABLES.map(|(.., limit)| Table::new(limit));
        Self { span: 0..=0, shift: 0, tables, open: Vec::new() }
    }

    pub(super) fn span(&self) -> RangeInclusive<i64> {
        self.span.clone()
    }

    /// The shortest step is 2^this ns.
    pub(super) fn shift(&self) -> u32 {
        self.shift
    }

    /// Makes this time a part of the recording's.
    pub(super) fn cover(&mut self, time: i64) {
        self.span = time.min(*self.span.start())..=time.max(*self.span.end());
        let length = self.span.end().abs_diff(*self.span.start());
        self.shift = (u64::BITS - length.leading_zeros()).saturating_sub(STEPS_LOG);
        self.tables.iter_mut().for_each(|table| table.widen(self.shift, STEPS_LOG));
    }

    #[inline]
    pub(super) fn add(&mut self, kind: u32, event: &Reading) {
        let (time, tally) = (event.time, Tally::of(event.duration as f64));
        if !self.span.contains(&time) {
            self.cover(time);
        }
        if self.open.len() <= kind as usize {
            self.open.resize(kind as usize + 1, Run { time, total: Tally::EMPTY, fields: vec![] });
        }
        if self.open[kind as usize].time >> self.shift != time >> self.shift {
            self.close(kind);
        }
        let run = &mut self.open[kind as usize];
        run.time = time;
        run.total.add(tally);
        for &(column, number) in &event.numbers {
            if run.fields.len() <= column {
                run.fields.resize(column + 1, Tally::EMPTY);
            }
            run.fields[column].add(Tally::of(number));
        }
        let [_, _, durations, threads, stacks] = &mut self.tables;
        durations.add(time, kind, bin(event.duration), tally);
        threads.add(time, kind, event.thread, tally);
        if event.stack != 0 {
            stacks.add(time, kind, event.stack, tally);
        }
    }

    fn close(&mut self, kind: u32) {
        let ([totals, fields, ..], run) = (&mut self.tables, &mut self.open[kind as usize]);
        if run.total.count > 0 {
            totals.add(run.time, kind, 0, std::mem::replace(&mut run.total, Tally::EMPTY));
        }
        for (column, tally) in run.fields.iter_mut().enumerate().filter(|(_, it)| it.count > 0) {
            // The keys below 2 are the table's own.
            fields.add(run.time, kind, column as u32 + 2, std::mem::replace(tally, Tally::EMPTY));
        }
    }

    /// The length of each table's steps, and each type's cells.
    pub(super) fn finish(mut self, types: usize) -> (Value, Vec<Value>) {
        (0..self.open.len() as u32).for_each(|kind| self.close(kind));
        let (mut steps, mut cells) = (json!({}), vec![json!({}); types]);
        for (table, (name, figures, _)) in self.tables.iter().zip(TABLES) {
            steps[name] = table.step().into();
            for (of_type, list) in cells.iter_mut().zip(table.by_owner(types, figures)) {
                of_type[name] = list.into();
            }
        }
        (steps, cells)
    }
}
