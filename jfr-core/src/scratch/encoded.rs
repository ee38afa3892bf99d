//! Fields that are encoded when a function is entered, and committed when it ends.

use jfr_format::write::{Encoder, Fields, NeedsRoom};

use super::{FIRST_SIZE, allocating, give_back, take};

/// Encoded fields, in a buffer that the thread uses again.
#[derive(Debug)]
pub struct Encoded(Vec<u8>);

impl Encoded {
    /// Encodes the fields now. If that cannot be done, the event counts as lost.
    pub fn new(fields: Fields<'_>) -> Option<Self> {
        let mut this = Self(take()?);
        let mut size = FIRST_SIZE;
        loop {
            allocating(|| this.0.resize(size, 0));
            match Encoder::run(&mut this.0, 0, fields) {
                Ok(len) => {
                    this.0.truncate(len);
                    return Some(this);
                }
                Err(NeedsRoom(needed)) => size = needed,
            }
        }
    }

    /// Writes the fields as they were.
    pub fn write(&self, out: &mut Encoder<'_>) {
        out.encoded(&self.0);
    }
}

impl Drop for Encoded {
    fn drop(&mut self) {
        give_back(std::mem::take(&mut self.0));
    }
}
