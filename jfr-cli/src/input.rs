//! Where a command's recording comes from.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use jfr_format::read::{Chunk, Error, Reader};

#[derive(Args, Debug)]
pub(crate) struct Input {
    /// A recording, a repository folder, or - for standard input
    #[arg(value_name = "FILE")]
    pub(crate) path: PathBuf,
}

impl Input {
    /// Calls `each` for every chunk that can be read.
    ///
    /// `each` reports damage that it meets among the events to the [`Damage`], and goes on. The
    /// caller shows what it has found, and only then calls [`Damage::into_result`].
    pub(crate) fn read(
        &self,
        mut each: impl FnMut(Chunk, &mut Damage) -> Result<()>,
    ) -> Result<Damage> {
        let mut damage = Damage::default();
        let mut is_empty = true;
        for chunk in self.chunks()? {
            match chunk {
                Ok(chunk) => each(chunk, &mut damage)?,
                Err(error) if is_empty => return Err(error.into()),
                Err(error) => damage.note(error),
            }
            is_empty = false;
        }
        Ok(damage)
    }

    fn chunks(&self) -> Result<Box<dyn Iterator<Item = Result<Chunk, Error>>>> {
        Ok(match self.path.to_str() {
            Some("-") => Box::new(Reader::new(io::stdin()).chunks()),
            _ => Box::new(Reader::open(&self.path)?.chunks()),
        })
    }
}

/// The first fault in an input that could still be read in part.
#[derive(Debug, Default)]
#[must_use = "a damaged input must make the command fail"]
pub(crate) struct Damage(Option<Error>);

impl Damage {
    pub(crate) fn note(&mut self, error: Error) {
        self.0.get_or_insert(error);
    }

    pub(crate) fn into_result(self) -> Result<()> {
        self.0.map_or(Ok(()), |error| Err(error.into()))
    }
}
