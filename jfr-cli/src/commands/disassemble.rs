//! `rjfr disassemble`: splits a recording between its chunks.

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};
use jfr_annotations::quantity::parse_size;
use jfr_format::raw::Chunk;

use crate::input::Input;
use crate::output_file::{Destination, OutputFile, WrittenFile, named_after};
use crate::terminal::Escaped;

/// Split a recording into smaller ones, between its chunks
#[derive(Args, Debug)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Disassemble {
    /// The folder to write to
    #[arg(long, value_name = "DIRECTORY", default_value = ".")]
    output: PathBuf,

    /// The most chunks in a file [default: 5, unless --max-size is given]
    #[arg(long, value_name = "CHUNKS", value_parser = value_parser!(u64).range(1..))]
    max_chunks: Option<u64>,

    /// The most bytes in a file, such as 50000000 or 50m. A larger chunk gets a file to itself
    #[arg(long, value_name = "SIZE", value_parser = positive_size)]
    max_size: Option<u64>,

    #[command(flatten)]
    input: Input,
}

const AFTER_HELP: &str = "\
The parts of app.jfr are app_0.jfr, app_1.jfr and so on. No file is replaced.

Examples:
  rjfr disassemble --max-chunks 1 app.jfr
  rjfr disassemble --max-size 25m --output parts app.jfr";

fn positive_size(text: &str) -> Result<u64> {
    let size = parse_size(text)?;
    ensure!(size > 0, "the size must be at least 1");
    Ok(size)
}

impl Disassemble {
    pub(crate) fn run(self) -> Result<()> {
        ensure!(self.output.is_dir(), "the folder {} does not exist", self.output.display());
        let default_chunks = if self.max_size.is_some() { u64::MAX } else { 5 };
        let limit = PartSize {
            chunks: self.max_chunks.unwrap_or(default_chunks),
            size: self.max_size.unwrap_or(u64::MAX),
        };
        // The names depend on the number of parts, and a pipe can be read only once. So all parts
        // are written before any is named.
        let mut parts = PartWriter { folder: &self.output, limit, open: None, closed: Vec::new() };
        let damage = self.input.read(|chunk, _| parts.add(chunk.raw()))?;
        parts.close()?;

        match (self.publish(parts.closed, limit), damage.into_result()) {
            (Ok(text), damage) => {
                damage.and(io::stdout().write_all(text.as_bytes()).map_err(Into::into))
            }
            (Err(error), Ok(())) => Err(error),
            (Err(error), Err(damage)) => bail!("{damage:#}; also, {error:#}"),
        }
    }

    /// Names the parts unless there was nothing to split, and gives the text that tells of it.
    fn publish(&self, parts: Vec<(WrittenFile, PartSize)>, limit: PartSize) -> Result<String> {
        let input = &self.input.path;
        let shown = if input == "-" { input } else { &path::absolute(input)? };
        let mut text =
            format!("\nExamining recording {} ...\n\n", Escaped(&shown.to_string_lossy()));
        if let [(_, PartSize { chunks, size })] = parts[..]
            && size <= limit.size
        {
            let Some(max) = self.max_size else {
                let max = limit.chunks;
                bail!("number of chunks in recording ({chunks}) doesn't exceed max chunks ({max})");
            };
            return Ok(text + &format!("File size ({size}) does not exceed max size ({max})\n"));
        }

        let chunks = parts.iter().map(|(_, part)| part.chunks).sum::<u64>();
        let files = parts.len();
        text += &format!("File consists of {chunks} chunks. ");
        text += &format!("The recording will be split into {files} files\n\n");
        let digits = files.saturating_sub(1).to_string().len();
        let destinations = (0..files).map(|number| {
            let path = named_after(input, &format!("_{number:0digits$}"))?;
            Destination::vacant(&self.output.join(path.file_name().unwrap_or_default()))
        });
        let destinations = destinations.collect::<Result<Vec<_>>>()?;
        for ((file, part_size), destination) in parts.into_iter().zip(destinations) {
            file.publish(&destination)?;
            let path = destination.path().to_string_lossy();
            text += &format!("Writing {} ... {}\n", Escaped(&path), part_size.size);
        }
        Ok(text)
    }
}

/// How much a part holds, or may hold.
#[derive(Clone, Copy, Debug, Default)]
struct PartSize {
    chunks: u64,
    size: u64,
}

/// Deals chunks out to files.
struct PartWriter<'a> {
    folder: &'a Path,
    limit: PartSize,
    open: Option<(OutputFile, PartSize)>,
    closed: Vec<(WrittenFile, PartSize)>,
}

impl PartWriter<'_> {
    fn add(&mut self, chunk: &Chunk) -> Result<()> {
        let size = chunk.bytes().len() as u64;
        if let Some((_, filled)) = self.open
            && (filled.chunks == self.limit.chunks || filled.size + size > self.limit.size)
        {
            self.close()?;
        }
        let (file, filled) = match &mut self.open {
            Some(open) => open,
            none => none.insert((OutputFile::in_folder(self.folder)?, PartSize::default())),
        };
        file.write_all(chunk.bytes())?;
        *filled = PartSize { chunks: filled.chunks + 1, size: filled.size + size };
        // A chunk that was cut short would swallow the start of the next.
        if size < chunk.header().size { self.close() } else { Ok(()) }
    }

    fn close(&mut self) -> Result<()> {
        if let Some((file, filled)) = self.open.take() {
            self.closed.push((file.close()?, filled));
        }
        Ok(())
    }
}
