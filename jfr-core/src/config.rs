//! What holds for the whole process, whichever recordings run.

use std::env;
use std::path::PathBuf;
use std::sync::Mutex;

use jfr_annotations::quantity::{parse_size, parse_word};
use jfr_annotations::{Invalid, options};

use crate::dump::file_name;
use crate::lock::Lock;
use crate::names::FrameNames;
use crate::{Error, PerProcess, recorder, stack};

/// Also held while the recorder is started.
pub(crate) static STORED: Lock<Option<Config>> = Lock::new(None);

/// What can still change from outside once a recording has been started.
const CHANGEABLE: [&str; 3] = ["repositorypath", "dumppath", "maxchunksize"];

const KEYS: [&str; 9] = [
    "repositorypath",
    "dumppath",
    "bufferpath",
    "memorysize",
    "maxchunksize",
    "stackdepth",
    "framenames",
    "clock",
    "unwinder",
];

/// The recorder's limits and places, which all recordings share.
///
/// They are fixed when the first recording starts. The environment variables `JFR_CONFIGURE` and
/// `JFR_REPOSITORY` are read then, and win over what the program has set.
#[derive(Clone, Debug)]
#[must_use = "it has no effect until `apply` is called"]
pub struct Config {
    pub(crate) repository: Option<PathBuf>,
    dump_folder: Option<PathBuf>,
    pub(crate) buffers: Option<PathBuf>,
    pub(crate) memory_size: u64,
    pub(crate) max_chunk_size: u64,
    pub(crate) stacks: stack::Options,
    pub(crate) frame_names: FrameNames,
    pub(crate) portable_clock: bool,
    has_environment: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            repository: None,
            dump_folder: None,
            buffers: cfg!(target_os = "linux").then(|| "/dev/shm".into()),
            memory_size: 64 << 20,
            max_chunk_size: 12 << 20,
            stacks: stack::Options::default(),
            frame_names: FrameNames::default(),
            portable_clock: false,
            has_environment: false,
        }
    }
}

impl Config {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The folder in which the process makes its own folder of chunks. The default is the system's
    /// temporary folder.
    pub fn repository(self, folder: impl Into<PathBuf>) -> Self {
        Self { repository: Some(folder.into()), ..self }
    }

    /// The folder for dumps that are given no file name. The default is the working folder, as it
    /// was at `init` or the first recording.
    pub fn dump_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { dump_folder: Some(folder.into()), ..self }
    }

    /// The folder for the memory in which events wait, so that they outlive a crash. It should be on
    /// a file system in memory. The default is `/dev/shm` on Linux, and other systems have none.
    pub fn buffer_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { buffers: Some(folder.into()), ..self }
    }

    /// Has events wait in private memory. A crash then loses about the last second.
    pub fn private_buffers(self) -> Self {
        Self { buffers: None, ..self }
    }

    /// The most bytes of events that can wait to be written: from 1 MiB to 4 GiB, and 64 MiB by
    /// default. Memory is taken only as it is needed.
    pub fn memory_size(self, bytes: u64) -> Self {
        Self { memory_size: bytes, ..self }
    }

    /// The size at which a new chunk begins: from 64 KiB to 256 MiB, and 12 MiB by default.
    pub fn max_chunk_size(self, bytes: u64) -> Self {
        Self { max_chunk_size: bytes, ..self }
    }

    /// The most frames in a stack trace, not counting inlined ones: from 1 to 2048, and 128 by
    /// default.
    pub fn stack_depth(mut self, frames: usize) -> Self {
        self.stacks.depth = frames;
        self
    }

    /// How much is found out about stack frames.
    pub fn frame_names(self, frame_names: FrameNames) -> Self {
        Self { frame_names, ..self }
    }

    /// Makes this the configuration of the process.
    ///
    /// # Errors
    ///
    /// If a value is out of range, or a recording has been started already.
    pub fn apply(self) -> Result<(), Error> {
        self.check()?;
        let mut stored = STORED.lock();
        if recorder::is_here() {
            return Err(Error::new(
                "the configuration cannot change once a recording has been started",
            ));
        }
        *stored = Some(self);
        Ok(())
    }

    /// The one that holds, or would if a recording started now.
    #[doc(hidden)]
    pub fn current() -> Result<Self, Error> {
        let stored = STORED.lock().clone();
        stored.unwrap_or_default().with_environment()
    }

    /// Takes options from an operator, who wins over the environment: all or none of them.
    #[doc(hidden)]
    pub fn change(pairs: &[(&str, &str)]) -> Result<(), Error> {
        static TURN: PerProcess<Mutex<()>> = PerProcess::new();
        let _turn = TURN.get_or_init(Mutex::default).lock();
        let mut config = Self::current()?;
        pairs.iter().try_for_each(|(key, value)| config.set(key, value))?;
        config.check()?;
        if let Some(folder) = config.dump_folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Invalid::new(format!("in `dumppath`: {folder:?} is not a folder")).into());
        }
        if config.clone().apply().is_ok() {
            return Ok(());
        }
        let is_fixed = |key: &&str| !CHANGEABLE.contains(&options::plain_key(key).as_str());
        if let Some(key) = pairs.iter().map(|pair| pair.0).find(is_fixed) {
            let message = format!("`{key}` cannot change once a recording has been started");
            return Err(Invalid::new(message).into());
        }
        let config = recorder::ask(|worker| worker.reconfigure(&config).map(|()| config))??;
        *STORED.lock() = Some(config);
        Ok(())
    }

    /// Each key, with its value as it could be given. Sizes are in bytes.
    #[doc(hidden)]
    pub fn to_pairs(&self) -> Vec<(&'static str, String)> {
        let choice = |is_portable| if is_portable { "portable" } else { "auto" }.to_owned();
        let values = [
            self.repository.clone().unwrap_or_else(env::temp_dir).display().to_string(),
            self.folder_for_dumps().display().to_string(),
            self.buffers.as_ref().map_or("off".to_owned(), |folder| folder.display().to_string()),
            self.memory_size.to_string(),
            self.max_chunk_size.to_string(),
            self.stacks.depth.to_string(),
            format!("{:?}", self.frame_names).to_lowercase(),
            choice(self.portable_clock),
            choice(self.stacks.portable),
        ];
        KEYS.into_iter().zip(values).collect()
    }

    /// A relative one is within the folder where the process started.
    pub(crate) fn folder_for_dumps(&self) -> PathBuf {
        let start = file_name::note_start_folder();
        self.dump_folder.as_ref().map_or_else(|| start.to_owned(), |folder| start.join(folder))
    }

    /// Lets the environment have its say, unless it has had it.
    pub(crate) fn with_environment(mut self) -> Result<Self, Error> {
        if std::mem::replace(&mut self.has_environment, true) {
            return Ok(self);
        }
        if let Some(folder) = env::var_os("JFR_REPOSITORY").filter(|folder| !folder.is_empty()) {
            self.repository = Some(folder.into());
        }
        let text = env::var_os("JFR_CONFIGURE").unwrap_or_default();
        self.set_all(&text.to_string_lossy())
            .map_err(|error| Error::from(error).within("JFR_CONFIGURE"))?;
        Ok(self)
    }

    fn set_all(&mut self, text: &str) -> Result<(), Invalid> {
        for (key, value) in options::split(text)? {
            self.set(key, value)?;
        }
        self.check()
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        let within = |error: Invalid| error.within(key);
        let is_portable = || parse_word(value, "choice", &[("auto", false), ("portable", true)]);
        match options::plain_key(key).as_str() {
            "repositorypath" => self.repository = Some(value.into()),
            "dumppath" => self.dump_folder = Some(value.into()),
            "bufferpath" => {
                self.buffers = (!value.eq_ignore_ascii_case("off")).then(|| value.into());
            }
            "memorysize" => self.memory_size = parse_size(value).map_err(within)?,
            "maxchunksize" => self.max_chunk_size = parse_size(value).map_err(within)?,
            "stackdepth" => {
                let invalid =
                    |_| within(Invalid::value(value, "depth", "write a number of frames"));
                self.stacks.depth = value.parse().map_err(invalid)?;
            }
            "framenames" => {
                let levels = [
                    ("lines", FrameNames::Lines),
                    ("symbols", FrameNames::Symbols),
                    ("off", FrameNames::Off),
                ];
                self.frame_names = parse_word(value, "choice", &levels).map_err(within)?;
            }
            "clock" => self.portable_clock = is_portable().map_err(within)?,
            "unwinder" => self.stacks.portable = is_portable().map_err(within)?,
            _ => return Err(options::unknown(key, &KEYS)),
        }
        Ok(())
    }

    fn check(&self) -> Result<(), Invalid> {
        let ranges = [
            ("memorysize", self.memory_size, 1 << 20..=4 << 30, "1m to 4g"),
            ("maxchunksize", self.max_chunk_size, 64 << 10..=256 << 20, "64k to 256m"),
            ("stackdepth", self.stacks.depth as u64, 1..=stack::MAX_DEPTH as u64, "1 to 2048"),
        ];
        match ranges.into_iter().find(|(_, value, range, _)| !range.contains(value)) {
            Some((key, value, _, range)) => {
                Err(Invalid::new(format!("`{key}` must be from {range}, not {value}")))
            }
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<Config, String> {
        let mut config = Config::new();
        config.set_all(text).map(|()| config).map_err(|error| error.to_string())
    }

    #[test]
    fn limits_hold_at_their_edges() {
        let config = parsed("MemorySize=1M, max_chunk_size=256mb, stackdepth=2048").unwrap();
        assert_eq!((config.memory_size, config.max_chunk_size), (1 << 20, 256 << 20));
        assert_eq!(
            parsed("stackdepth=2049").unwrap_err(),
            "`stackdepth` must be from 1 to 2048, not 2049"
        );
        for past in ["memorysize=1048575", "memorysize=4.1g", "maxchunksize=63k", "stackdepth=0"] {
            assert!(parsed(past).unwrap_err().contains("must be from"), "{past}");
        }
    }

    #[test]
    fn a_wrong_choice_lists_the_right_ones() {
        assert_eq!(
            parsed("framenames=none").unwrap_err(),
            "in `framenames`: \"none\" is not a valid choice: write lines, symbols or off"
        );
    }
}
