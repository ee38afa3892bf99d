//! The flight recorder of JDK 25, with its defaults, driven by `java/Commit.java`; and its readers.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::{Contender, Launch};
use crate::case::Case;
use crate::harness::stdout_of;
use crate::job::Job;
use crate::output::{JFR_FILE, Output};

pub const NAME: &str = "jdk";

const SOURCES: [(&str, &str); 3] = [
    ("Commit.java", include_str!("../../java/Commit.java")),
    ("Idle.java", include_str!("../../java/Idle.java")),
    ("Sum.java", include_str!("../../java/Sum.java")),
];

const ADVICE: &str = "set JDK25_HOME to the folder that holds JDK 25's `bin`, \
                      or leave the JDK out with --recorder";

pub fn contender() -> Contender {
    use Case::*;
    Contender {
        name: NAME,
        label: "JDK 25",
        cases: vec![
            Disabled,
            Instant,
            BeginCommit,
            BelowThreshold,
            RepeatedStack,
            RandomStacks,
            ThrottledInstant,
            ThrottledBeginCommit,
        ],
        launch: Launch::Java,
        count: |folder| Output::of_jfr_file(folder).map(Some),
    }
}

pub struct Jdk {
    java: PathBuf,
    classes: PathBuf,
    pub version: String,
}

impl Jdk {
    /// Finds the JDK and compiles the drivers, so that no measured JVM has `javac` to warm up too.
    pub fn prepare(scratch: &Path) -> Result<Self> {
        let home = env::var_os("JDK25_HOME").with_context(|| format!("no JDK: {ADVICE}"))?;
        let bin = Path::new(&home).join("bin");
        let java = bin.join("java");

        let banner = stdout_of(Command::new(&java).arg("--version")).context(ADVICE)?;
        let version = banner.lines().next().unwrap_or_default().to_owned();
        let major = version.split([' ', '.', '-']).nth(1);
        ensure!(major == Some("25"), "found {version}: {ADVICE}");

        let mut javac = Command::new(bin.join("javac"));
        for (name, source) in SOURCES {
            fs::write(scratch.join(name), source)?;
            javac.arg(scratch.join(name));
        }
        stdout_of(&mut javac)?;
        Ok(Self { java, classes: scratch.into(), version })
    }

    /// The JDK's `jfr` command.
    pub fn tool(&self) -> PathBuf {
        self.java.with_file_name("jfr")
    }

    /// Sums a field of this file with `EventStream`, and prints a [`crate::readers::Reading`].
    pub fn sum_command(&self, file: &Path, rounds: u32) -> Command {
        let mut command = Command::new(&self.java);
        command.arg("-cp").arg(&self.classes).arg("Sum").arg(file).arg(rounds.to_string());
        command
    }

    pub fn command(&self, Job { load, folder, .. }: &Job) -> Command {
        let time_limit = load.time_limit.map_or(i64::MAX as u128, |limit| limit.as_nanos());
        let mut command = self.recording_in(folder);
        command
            .arg(format!("-Dcase={:?}", load.case))
            .arg(format!("-Dthreads={}", load.threads))
            .arg(format!("-DeventsPerThread={}", load.events_per_thread))
            .arg(format!("-Dbatch={}", load.case.batch()))
            .arg(format!("-DtimeLimit={time_limit}"))
            .arg(format!("-DwarmUp={}", load.warm_up))
            .arg(format!("-Dfile={JFR_FILE}"))
            .arg("Commit")
            .args(load.case.settings().map(|(setting, value)| format!("{setting}={value}")));
        command
    }

    /// Sleeps under a recording, and prints a [`crate::always_on::upkeep::Outcome`].
    pub fn idle_command(&self, folder: &Path, settle: Duration, watch: Duration) -> Command {
        let mut command = self.recording_in(folder);
        command.arg("Idle").args([settle, watch].map(|time| time.as_millis().to_string()));
        command
    }

    fn recording_in(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.java);
        command.current_dir(folder).arg("-XX:FlightRecorderOptions:repository=.");
        command.args(["-Xlog:disable", "-Xlog:all=warning:stderr", "-cp"]).arg(&self.classes);
        command
    }
}
