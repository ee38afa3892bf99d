//! Renders events on several threads, which take turns at standard output to keep the order.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, Sender};
use std::{panic, thread};

use anyhow::Result;

/// How many items a thread renders for one turn.
const BLOCK: usize = 2048;

/// With this much text, a thread waits for its turn before it renders more.
const BUFFER: usize = 4 << 20;

/// More threads would mostly wait for the output.
const MAX_THREADS: usize = 4;

/// The deepest values need more stack than a thread has by default.
const STACK: usize = 32 << 20;

/// Writes the text of items `0..count`, up to the first that fails.
///
/// Each thread makes itself a renderer, and gives it rising indexes.
pub(super) fn write<R>(count: usize, renderer: impl Fn() -> R + Sync) -> Result<()>
where
    R: FnMut(usize, &mut Vec<u8>) -> Result<()>,
{
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(MAX_THREADS).min(count.div_ceil(BLOCK));
    let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..threads).map(|_| mpsc::channel()).unzip();
    let Some(first) = senders.first() else { return Ok(()) };
    first.send(())?;
    senders.rotate_left(1);

    thread::scope(|scope| {
        let mut running = Vec::new();
        for (number, (next, mine)) in senders.into_iter().zip(receivers).enumerate() {
            let turns = OutputTurn { mine, next, is_mine: false };
            let renderer = &renderer;
            let starts = (number * BLOCK..count).step_by(threads * BLOCK);
            let blocks = starts.map(move |start| start..count.min(start + BLOCK));
            let builder = thread::Builder::new().stack_size(STACK);
            running.push(builder.spawn_scoped(scope, move || turns.run(blocks, renderer()))?);
        }
        running.into_iter().try_for_each(|thread| {
            thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    })
}

/// One thread's place in the ring. A thread that fails leaves it, and that ends the others.
struct OutputTurn {
    mine: Receiver<()>,
    next: Sender<()>,
    is_mine: bool,
}

impl OutputTurn {
    fn run(
        mut self,
        blocks: impl Iterator<Item = Range<usize>>,
        mut render: impl FnMut(usize, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = Vec::new();
        for block in blocks {
            for index in block.clone() {
                let rendered = render(index, &mut buffer);
                if rendered.is_err() || buffer.len() >= BUFFER || index + 1 == block.end {
                    if !self.is_mine && self.mine.recv().is_err() {
                        return Ok(());
                    }
                    self.is_mine = true;
                    put(&buffer)?;
                    buffer.clear();
                    rendered?;
                }
            }
            self.is_mine = false;
            // The next thread may have done its last block.
            _ = self.next.send(());
        }
        Ok(())
    }
}

/// Writes to standard output, and flushes.
pub(super) fn put(text: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text)?;
    out.flush()
}
