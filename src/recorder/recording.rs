//! Starting, dumping and stopping recordings.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use jfr_annotations::{Invalid, RecordingOptions};

use crate::{Error, Overflow};

/// Collects events from the moment it starts, and writes them as a `.jfr` file when asked.
///
/// Dropping it stops it, as [`stop`](Self::stop) does; [`detach`](Self::detach) leaves it running.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// let recording = jfr::Recording::builder()
///     .name("slow-requests")
///     .set("demo.RestCall#threshold", "5 ms")
///     .destination("app.jfr")
///     .start()?;
///
/// recording.dump("so-far.jfr")?;
/// recording.stop()?;
/// # assert!(std::fs::exists("app.jfr")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping a recording stops it; call `detach` to leave it running"]
pub struct Recording {
    inner: Arc<jfr_core::Recording>,
    is_detached: bool,
}

impl Recording {
    /// Begins to describe a recording. As it is, that records every type with its default settings.
    pub fn builder() -> RecordingBuilder {
        RecordingBuilder::default()
    }

    /// A number that no other recording of this process has.
    #[must_use]
    pub fn id(&self) -> u64 {
        self.inner.id()
    }

    /// The name that it was given, or else its id.
    #[must_use]
    pub fn name(&self) -> &str {
        self.inner.name()
    }

    /// Writes all that has been recorded so far to a file, which appears whole or not at all.
    ///
    /// A running recording goes on. A stopped one can be dumped until it is dropped.
    ///
    /// # Errors
    ///
    /// If the file cannot be written. Also if the repository has failed while the recording ran;
    /// the file then holds what could be saved.
    pub fn dump(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.inner.dump(path.as_ref())
    }

    /// Stops recording, and writes the [destination](RecordingBuilder::destination) if there is one.
    ///
    /// # Errors
    ///
    /// As for [`dump`](Self::dump). The recording has stopped all the same, and keeps its data: dump
    /// it elsewhere, or call `stop` again.
    pub fn stop(&self) -> Result<(), Error> {
        self.inner.stop()
    }

    /// Leaves the recording running until the program exits, when its destination is written.
    pub fn detach(mut self) {
        self.is_detached = true;
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if !self.is_detached {
            self.inner.close();
        }
    }
}

/// Describes a [`Recording`], through methods or as an option string.
///
/// A method that is given a bad value makes [`start`](Self::start) fail.
///
/// ```
/// let builder: jfr::RecordingBuilder = "maxsize=20m,*#stackTrace=false".parse()?;
/// let recording = builder.name("always-on").start()?;
/// # Ok::<(), jfr::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "it records nothing until `start` is called"]
pub struct RecordingBuilder {
    options: RecordingOptions,
    mistake: Option<Invalid>,
}

impl RecordingBuilder {
    /// Names the recording: the option `name`. A name must not be a number.
    pub fn name(self, name: impl AsRef<str>) -> Self {
        self.checked(|options| options.set_name(name.as_ref()))
    }

    /// The file to write when the recording is stopped or dropped, or the program exits: the option
    /// `filename`.
    pub fn destination(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.destination = Some(path.into());
        self
    }

    /// How many bytes to keep, after which the oldest go: the option `maxsize`. The default is
    /// 250 MiB, and 0 is no limit.
    pub fn max_size(mut self, bytes: u64) -> Self {
        self.options.max_size = Some(bytes);
        self
    }

    /// What a commit does when the recorder's memory is full: the option `overflow`.
    pub fn overflow(mut self, overflow: Overflow) -> Self {
        self.options.overflow = overflow;
        self
    }

    /// Starts from a named set of settings: the option `settings`. `"default"` is what each type
    /// declares, `"all"` enables every type, and `"none"` none.
    pub fn settings(self, name: impl AsRef<str>) -> Self {
        self.checked(|options| options.add_settings(name.as_ref()))
    }

    /// Changes one setting. The key is `Type#setting`, where `*` matches any run of characters in
    /// the type's name. Of two that match a type, the later wins.
    pub fn set(self, key: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.checked(|options| options.add_rule(key.as_ref(), value.as_ref()))
    }

    /// Starts recording.
    ///
    /// # Errors
    ///
    /// If a value was bad, or the destination or the repository cannot be written.
    pub fn start(self) -> Result<Recording, Error> {
        crate::process::install();
        match self.mistake {
            Some(mistake) => Err(mistake.into()),
            None => Ok(Recording {
                inner: jfr_core::Recording::start(&self.options)?,
                is_detached: false,
            }),
        }
    }

    fn checked(
        mut self,
        change: impl FnOnce(&mut RecordingOptions) -> Result<(), Invalid>,
    ) -> Self {
        self.mistake = self.mistake.or(change(&mut self.options).err());
        self
    }
}

impl FromStr for RecordingBuilder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self { options: text.parse()?, mistake: None })
    }
}
