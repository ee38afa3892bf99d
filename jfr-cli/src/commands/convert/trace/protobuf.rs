//! As much of the Protocol Buffers encoding as a trace needs.

#[derive(Default)]
pub(super) struct Message(Vec<u8>);

impl Message {
    /// Any integer or flag. A negative one goes as its two's complement.
    pub(super) fn number(&mut self, field: u64, value: u64) -> &mut Self {
        self.varint(field << 3).varint(value)
    }

    pub(super) fn double(&mut self, field: u64, value: f64) -> &mut Self {
        self.varint(field << 3 | 1).0.extend(value.to_le_bytes());
        self
    }

    pub(super) fn bytes(&mut self, field: u64, value: impl AsRef<[u8]>) -> &mut Self {
        let value = value.as_ref();
        self.varint(field << 3 | 2).varint(value.len() as u64).0.extend_from_slice(value);
        self
    }

    pub(super) fn nested(&mut self, field: u64, fill: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.varint(field << 3 | 2).0.len();
        fill(self);
        // The length is known only now, and belongs in front.
        let length = self.0.len() - start;
        self.varint(length as u64).0[start..].rotate_left(length);
        self
    }

    pub(super) fn append(&mut self, fields: &Self) {
        self.0.extend_from_slice(&fields.0);
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
