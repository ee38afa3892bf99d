//! The commands that a program takes, and which options suit each.

use jfr_annotations::options::plain_key;
use jfr_annotations::quantity::parse_flag;
use jfr_annotations::{DumpOptions, Overflow, RecordingOptions};

use crate::attach::Options;

#[derive(Clone, Copy, Debug)]
pub(super) enum Verb {
    Start,
    Check,
    Dump,
    Stop,
    Change,
}

impl Verb {
    pub(super) const ALL: [Self; 5] =
        [Self::Start, Self::Check, Self::Dump, Self::Stop, Self::Change];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Check => "check",
            Self::Dump => "dump",
            Self::Stop => "stop",
            Self::Change => "change",
        }
    }

    /// This only chooses the exit code of a refusal. The program decides, since it may be newer than we are.
    pub(super) fn takes(self, options: &Options) -> bool {
        let (mut recording, mut dump) = (RecordingOptions::default(), DumpOptions::default());
        let each_suits = options.pairs().all(|(key, value)| match (self, &*plain_key(key)) {
            (Self::Check | Self::Stop | Self::Change, "name") => true,
            (Self::Check, "verbose") => parse_flag(value).is_ok(),
            (Self::Dump, _) | (Self::Stop, "filename") => dump.set(key, value).is_ok(),
            (Self::Start | Self::Change, _) => recording.set(key, value).is_ok(),
            (Self::Check | Self::Stop, _) => false,
        });
        each_suits
            && match self {
                Self::Start => recording.overflow != Overflow::Block,
                Self::Check => true,
                Self::Dump => dump.window_begin().is_ok(),
                Self::Stop => options.has("name"),
                Self::Change => {
                    options.has("name")
                        && recording != RecordingOptions::default()
                        && recording.check_changeable().is_ok()
                }
            }
    }
}
