//! The JDKs that judge our files.

use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Jdk {
    pub version: u32,
    home: PathBuf,
}

impl Jdk {
    pub fn both() -> [Self; 2] {
        [17, 25].map(Self::new)
    }

    pub fn new(version: u32) -> Self {
        let variable = format!("JDK{version}_HOME");
        let home = std::env::var_os(&variable)
            .unwrap_or_else(|| panic!("set {variable} to the folder that holds bin/jfr"));
        Self { version, home: home.into() }
    }

    /// What `jfr` prints with these arguments, which are split at spaces.
    pub fn jfr(&self, arguments: &str, file: &Path) -> String {
        let options =
            ["-J-Dfile.encoding=UTF-8", "-J-Dstdout.encoding=UTF-8", "-J-Duser.language=en"];
        self.run(self.tool("jfr").args(options).args(arguments.split(' ')).arg(file))
    }

    /// Each event as `RecordingFile` reads it.
    pub fn events(&self, file: &Path) -> Vec<serde_json::Value> {
        let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/Dump.java");
        let lines = self.run(self.tool("java").arg(program).arg(file));
        lines.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.home.join("bin").join(name))
    }

    fn run(&self, command: &mut Command) -> String {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.is_empty(), "{command:?}: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }
}
