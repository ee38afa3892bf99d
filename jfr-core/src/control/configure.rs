//! Changes the configuration from outside, also while the recorder runs.

use std::sync::Mutex;

use jfr_annotations::{Invalid, options};

use super::recorder;
use crate::base::config::{Config, STORED};
use crate::base::{Error, PerProcess};

/// What can still change from outside once a recording has been started.
const CHANGEABLE: [&str; 3] = ["repositorypath", "dumppath", "maxchunksize"];

/// Applies an operator's options, which override the environment. If one is refused, none is
/// applied.
pub fn configure(pairs: &[(&str, &str)]) -> Result<(), Error> {
    static ONE_AT_A_TIME: PerProcess<Mutex<()>> = PerProcess::new();
    let _guard = ONE_AT_A_TIME.get_or_init(Mutex::default).lock();
    let mut config = Config::current()?;
    pairs.iter().try_for_each(|(key, value)| config.set(key, value))?;
    config.check()?;
    if let Some(folder) = config.dump_folder.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Invalid::new(format!("in `dumppath`: {folder:?} is not a folder")).into());
    }
    // This succeeds until the recorder has started. Afterwards only the `CHANGEABLE` keys can change.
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
