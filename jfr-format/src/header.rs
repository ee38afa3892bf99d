//! The 68 bytes with which a chunk begins.
//!
//! This module is internal, and may change in any release.

/// A chunk's header. Offsets count from the chunk's first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The format's major and minor version.
    pub version: (u16, u16),
    /// The chunk's size, with this header.
    pub size: u64,
    /// The offset of the last checkpoint record, or 0.
    pub checkpoint: u64,
    /// The offset of the last metadata record, or 0.
    pub metadata: u64,
    /// The chunk's start, in nanoseconds since the Unix epoch.
    pub start_nanos: i64,
    /// The time that the chunk covers.
    pub duration_nanos: i64,
    /// The chunk's start on the clock of its events.
    pub start_ticks: i64,
    /// The rate of the events' clock.
    pub ticks_per_second: i64,
    /// [`Self::FINISHED`], [`Self::UPDATING`], or between them the generation of a live chunk.
    pub state: u8,
    /// [`Self::VARINTS`] and [`Self::FINAL`].
    pub flags: u8,
}

impl Header {
    /// The header's size.
    pub const LEN: usize = 68;
    /// The first bytes of every chunk.
    pub const MAGIC: [u8; 4] = *b"FLR\0";
    /// The version that we write.
    pub const VERSION: (u16, u16) = (2, 1);
    /// The offset of the state byte.
    pub const STATE_AT: usize = 64;
    /// State: nothing more will be added.
    pub const FINISHED: u8 = 0;
    /// State: the header is being rewritten.
    pub const UPDATING: u8 = 255;
    /// Flag: integers are varints.
    pub const VARINTS: u8 = 1;
    /// Flag: the producer has shut down, and no chunk will follow.
    pub const FINAL: u8 = 2;

    /// Parses a header, or gives `None` if the magic bytes are missing. Nothing else is checked.
    pub fn from_bytes(bytes: &[u8; Self::LEN]) -> Option<Self> {
        let word = |at: usize| i64::from_be_bytes(std::array::from_fn(|index| bytes[at + index]));
        let half = |at: usize| u16::from_be_bytes([bytes[at], bytes[at + 1]]);
        bytes.starts_with(&Self::MAGIC).then(|| Self {
            version: (half(4), half(6)),
            size: word(8).cast_unsigned(),
            checkpoint: word(16).cast_unsigned(),
            metadata: word(24).cast_unsigned(),
            start_nanos: word(32),
            duration_nanos: word(40),
            start_ticks: word(48),
            ticks_per_second: word(56),
            state: bytes[Self::STATE_AT],
            flags: bytes[67],
        })
    }

    /// The header as it stands in a file.
    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        bytes[..4].copy_from_slice(&Self::MAGIC);
        bytes[4..6].copy_from_slice(&self.version.0.to_be_bytes());
        bytes[6..8].copy_from_slice(&self.version.1.to_be_bytes());
        let offsets = [self.size, self.checkpoint, self.metadata].map(u64::to_be_bytes);
        bytes[8..32].copy_from_slice(offsets.as_flattened());
        let times =
            [self.start_nanos, self.duration_nanos, self.start_ticks, self.ticks_per_second];
        bytes[32..64].copy_from_slice(times.map(i64::to_be_bytes).as_flattened());
        bytes[Self::STATE_AT] = self.state;
        bytes[67] = self.flags;
        bytes
    }
}
