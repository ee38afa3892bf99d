//! The options of a dump.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::quantity::{parse_flag, parse_size, parse_timespan};
use crate::{Invalid, When, options};

const KEYS: [&str; 6] = ["name", "filename", "maxage", "maxsize", "begin", "end"];

/// Which data to write, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DumpOptions {
    /// The name or id of a recording. Without one, the data of all.
    pub name: Option<String>,
    /// The file, or the folder for one with the default name.
    pub destination: Option<PathBuf>,
    /// How far to reach back from now, where 0 is no limit.
    pub max_age: Option<Duration>,
    /// The most bytes to write, where 0 is no limit.
    pub max_size: Option<u64>,
    /// Events that ended before this are left out.
    pub begin: Option<When>,
    /// Events that began after this are left out.
    pub end: Option<When>,
}

impl DumpOptions {
    /// Takes one `key=value`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        let within = |error: Invalid| error.within(key);
        match options::plain_key(key).as_str() {
            "name" => self.name = Some(value.to_owned()),
            "filename" => self.destination = Some(options::path(value).map_err(within)?),
            "maxage" => self.max_age = Some(parse_timespan(value).map_err(within)?),
            "maxsize" => self.max_size = Some(parse_size(value).map_err(within)?),
            "begin" => self.begin = Some(value.parse().map_err(within)?),
            "end" => self.end = Some(value.parse().map_err(within)?),
            // Scripts for the JDK pass it.
            "pathtogcroots" => _ = parse_flag(value).map_err(within)?,
            _ => return Err(options::unknown(key, &KEYS)),
        }
        Ok(())
    }

    /// Where the window begins, whichever option says so.
    pub fn window_begin(&self) -> Result<Option<When>, Invalid> {
        match self.max_age.filter(|age| !age.is_zero()) {
            Some(_) if self.begin.or(self.end).is_some() => {
                Err(Invalid::new("maxage can't be combined with begin or end"))
            }
            age => Ok(age.map(When::Ago).or(self.begin)),
        }
    }
}

impl FromStr for DumpOptions {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut parsed = Self::default();
        for (key, value) in options::split(text)? {
            parsed.set(key, value)?;
        }
        Ok(parsed)
    }
}
