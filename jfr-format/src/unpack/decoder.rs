//! One `Read` over the three ways of packing.

use std::io::{self, BufRead, Read};

use flate2::bufread::MultiGzDecoder;
use lz4_flex::frame::FrameDecoder;

use super::Packing;
use super::zip::Archive;
use crate::read::{Error, ErrorKind};

pub(super) enum Unpacker<R: BufRead> {
    Gzip(MultiGzDecoder<R>),
    /// The decoder is `None` only while it is replaced by that of the next frame.
    Lz4(Option<FrameDecoder<R>>),
    Zip(Archive<R>),
}

impl<R: BufRead> Unpacker<R> {
    pub(super) fn new(packing: Packing, input: R) -> Self {
        match packing {
            Packing::Gzip => Self::Gzip(MultiGzDecoder::new(input)),
            Packing::Lz4 => Self::Lz4(Some(FrameDecoder::new(input))),
            Packing::Zip => Self::Zip(Archive::new(input)),
        }
    }

    pub(super) fn input(&self) -> Option<&R> {
        match self {
            Self::Gzip(decoder) => Some(decoder.get_ref()),
            Self::Lz4(decoder) => decoder.as_ref().map(FrameDecoder::get_ref),
            Self::Zip(archive) => Some(archive.input()),
        }
    }
}

impl<R: BufRead> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (packing, result) = match self {
            _ if buffer.is_empty() => return Ok(0),
            Self::Gzip(decoder) => (Packing::Gzip, decoder.read(buffer)),
            Self::Lz4(decoder) => (Packing::Lz4, read_frames(decoder, buffer)),
            Self::Zip(archive) => (Packing::Zip, archive.read(buffer)),
        };
        result.map_err(|cause| explain(packing, cause))
    }
}

/// Reads on past the end of a frame, since packed files can be concatenated.
fn read_frames<R: BufRead>(
    current: &mut Option<FrameDecoder<R>>,
    buffer: &mut [u8],
) -> io::Result<usize> {
    while let Some(frame) = current {
        let count = frame.read(buffer)?;
        if count > 0 || frame.get_mut().fill_buf()?.is_empty() {
            return Ok(count);
        }
        *current = current.take().map(|frame| FrameDecoder::new(frame.into_inner()));
    }
    Ok(0)
}

/// Tells a fault in the packed data from a failure to read it.
fn explain(packing: Packing, cause: io::Error) -> io::Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof, Unsupported};
    let name = packing.name();
    io::Error::other(match cause.kind() {
        _ if cause.raw_os_error().is_some() => return cause,
        UnexpectedEof => Error::new(ErrorKind::Truncated, format!("the {name} data is cut short")),
        InvalidData | InvalidInput => {
            Error::new(ErrorKind::Damaged, format!("the {name} data is damaged: {cause}"))
        }
        Unsupported => Error::new(ErrorKind::Unsupported, cause),
        _ => return cause,
    })
}
