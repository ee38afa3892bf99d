//! `rjfr ps`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Args;
use jfr_format::leftovers::{CRASH_ENDING, Identity, Kind, Leftover};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::attach::Process;
use crate::terminal::Escaped;
use crate::units::{self, Precision};

/// List the running programs that you can control, and what dead ones have left
#[derive(Args, Debug)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Ps {
    /// Where to look for leftovers, besides /dev/shm [default: $JFR_REPOSITORY and the temporary folder]
    folders: Vec<PathBuf>,
}

const AFTER_HELP: &str = "\
A program is listed once it has called jfr::init(), unless JFR_CONTROL is off. Only its line begins
with a pid.";

/// What can be recovered of a dead process.
struct DeadProcess {
    path: PathBuf,
    identity: Identity,
    size: u64,
    time: SystemTime,
}

impl Ps {
    pub(super) fn run(self) -> Result<()> {
        let folders = self.folders()?;
        let mut out = io::stdout().lock();
        for process in Process::reachable()? {
            writeln!(out, "{} {}", process.pid, Escaped(&process.program()))?;
        }
        for (index, DeadProcess { path, identity, size, time }) in
            dead_in(&folders).iter().enumerate()
        {
            if index == 0 {
                writeln!(out, "\nLeft by processes that have died:")?;
            }
            let program = identity.program.to_string_lossy();
            let pid = identity.pid;
            writeln!(out, "  {} (pid {pid}), {}", Escaped(&program), describe(*time, *size))?;
            writeln!(out, "    rjfr recover {} --output crash-{pid}.jfr", Escaped(&quoted(path)))?;
        }
        for (index, (time, size, path)) in recovered_in(&folders).iter().enumerate() {
            if index == 0 {
                writeln!(out, "\nRecovered by the program's next run:")?;
            }
            writeln!(out, "  {}, {}", Escaped(&path.to_string_lossy()), describe(*time, *size))?;
        }
        Ok(())
    }

    fn folders(&self) -> Result<BTreeSet<PathBuf>> {
        for folder in &self.folders {
            fs::read_dir(folder).with_context(|| folder.display().to_string())?;
        }
        let usual =
            [env::temp_dir()].into_iter().chain(env::var_os("JFR_REPOSITORY").map(Into::into));
        let mut all = if self.folders.is_empty() { usual.collect() } else { self.folders.clone() };
        all.push("/dev/shm".into());
        // Buffers lead to a base that nobody has named.
        let bases: Vec<_> =
            all.iter().flat_map(|it| leftovers_in(it)).map(|it| it.identity.base).collect();
        Ok(all.iter().chain(&bases).filter_map(|folder| fs::canonicalize(folder).ok()).collect())
    }
}

fn leftovers_in(folder: &Path) -> impl Iterator<Item = Leftover> {
    Leftover::all_in(folder, |_| true).into_iter().flatten().filter(Leftover::is_dead)
}

/// From the earliest. Buffers count for their repository, if that is there.
fn dead_in(folders: &BTreeSet<PathBuf>) -> Vec<DeadProcess> {
    let mut dead = Vec::new();
    let mut buffers = Vec::new();
    for found in folders.iter().flat_map(|folder| leftovers_in(folder)) {
        let (size, time) = found.size_and_time();
        let each = DeadProcess { path: found.path, identity: found.identity, size, time };
        match found.kind {
            Kind::Repository => dead.push(each),
            Kind::Buffers => buffers.push(each),
            Kind::IdleBuffers => {}
        }
    }
    for buffers in buffers {
        match dead.iter_mut().find(|it| it.identity.run == buffers.identity.run) {
            Some(repository) => repository.size = repository.size.saturating_add(buffers.size),
            None => dead.push(buffers),
        }
    }
    dead.sort_by_key(|each| each.time);
    dead
}

/// The recordings that programs have made of their dead runs, from the earliest.
pub(super) fn recovered_in(
    folders: impl IntoIterator<Item = impl AsRef<Path>>,
) -> BTreeSet<(SystemTime, u64, PathBuf)> {
    let entries =
        folders.into_iter().flat_map(fs::read_dir).flat_map(|all| all.map_while(Result::ok));
    let recovered =
        entries.filter(|entry| entry.file_name().to_string_lossy().ends_with(CRASH_ENDING));
    let look = |entry: fs::DirEntry| {
        let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((file.modified().ok()?, file.len(), entry.path()))
    };
    recovered.filter_map(look).collect()
}

fn describe(time: SystemTime, size: u64) -> String {
    let local = TimeZone::system().to_datetime(Timestamp::try_from(time).unwrap_or_default());
    format!("{}, {}", local.strftime("%F %T"), units::bytes(size.into(), Precision::Rounded))
}

/// As one word for a shell.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "/._-".contains(it));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
