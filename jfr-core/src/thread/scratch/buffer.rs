//! Bytes that can grow, in a piece from the pool.

use jfr_format::write::NeedsRoom;

use super::pool::Piece;
use super::spares;

#[derive(Debug)]
pub(crate) struct ScratchBuffer {
    /// `None` only while the buffer is dropped.
    piece: Option<Piece>,
    len: usize,
}

impl ScratchBuffer {
    /// An empty buffer, unless no memory can be mapped.
    #[inline]
    pub(crate) fn new() -> Option<Self> {
        Some(Self { piece: Some(spares::take()?), len: 0 })
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        self.piece.as_ref().map_or(&[], |piece| &piece.bytes()[..self.len])
    }

    /// The free room after the bytes.
    #[inline]
    fn room(&mut self) -> &mut [u8] {
        self.piece.as_mut().map_or(&mut [], |piece| &mut piece.bytes_mut()[self.len..])
    }

    /// Adds what `put` encodes, which is called again if it needs more room. Gives `None`, and adds
    /// nothing, if no memory can be mapped.
    #[inline]
    pub(crate) fn encode(
        &mut self,
        put: impl Fn(&mut [u8]) -> Result<usize, NeedsRoom>,
    ) -> Option<()> {
        loop {
            match put(self.room()) {
                Ok(len) => {
                    self.len += len;
                    return Some(());
                }
                Err(NeedsRoom(needed)) => self.grow(needed)?,
            }
        }
    }

    /// Appends bytes. Returns `None`, and changes nothing, if no memory can be mapped.
    #[inline]
    pub(crate) fn push(&mut self, more: &[u8]) -> Option<()> {
        if self.room().len() < more.len() {
            self.grow(more.len())?;
        }
        self.room()[..more.len()].copy_from_slice(more);
        self.len += more.len();
        Some(())
    }

    /// Moves to a piece with at least this much room, unless no memory can be mapped.
    #[cold]
    fn grow(&mut self, room: usize) -> Option<()> {
        let mut larger = Piece::take(self.len + room)?;
        larger.bytes_mut()[..self.len].copy_from_slice(self.bytes());
        if let Some(smaller) = self.piece.replace(larger) {
            smaller.give_back();
        }
        Some(())
    }
}

impl Drop for ScratchBuffer {
    fn drop(&mut self) {
        if let Some(piece) = self.piece.take() {
            spares::give_back(piece);
        }
    }
}
