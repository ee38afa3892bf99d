//! Starts the program, and talks to it as `rjfr` and `jcmd` do.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use jfr_format::attach::{self, Client, Reply, Request, listing};
use jfr_format::read::Reader;
use tempfile::TempDir;

const MARK: &str = "JFR_TEST_IS_TARGET";
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Target {
    child: Child,
    answers: BufReader<ChildStderr>,
    root: TempDir,
    /// What `jfr::init` returned, with `Debug`.
    pub(crate) init: String,
    pub(crate) log: String,
}

impl Target {
    /// Runs the calling test again, where this call becomes the program. So it comes first in a test.
    pub(crate) fn start(variables: &[(&str, &str)]) -> Self {
        if env::var_os(MARK).is_some() {
            crate::program::main();
        }
        let root = tempfile::tempdir().unwrap();
        let [work, repository] = ["work", "repository"].map(|name| root.path().join(name));
        fs::create_dir(&work).unwrap();
        fs::create_dir(&repository).unwrap();
        let mut child = Command::new(env::current_exe().unwrap())
            .args([
                "--exact",
                "--nocapture",
                "--include-ignored",
                thread::current().name().unwrap(),
            ])
            .current_dir(work)
            .env(MARK, "1")
            .env("JFR_REPOSITORY", repository)
            .envs(variables.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stderr.take().unwrap());
        let mut target = Self { child, answers, root, init: String::new(), log: String::new() };
        target.init = target.answer();
        target
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn socket(&self) -> PathBuf {
        socket_of(self.pid())
    }

    pub(crate) fn listing(&self) -> PathBuf {
        let user =
            Command::new("sh").args(["-c", "id -un 2>/dev/null || true"]).output().unwrap().stdout;
        listing::path(attach::FOLDER.as_ref(), String::from_utf8(user).unwrap().trim(), self.pid())
    }

    /// A file in the folder where the program started.
    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join("work").join(name)
    }

    pub(crate) fn threads(&self) -> Vec<String> {
        let tasks = fs::read_dir(format!("/proc/{}/task", self.pid())).unwrap();
        let names =
            tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("comm")).ok());
        names.map(|name| name.trim().to_owned()).collect()
    }

    pub(crate) fn order(&mut self, order: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{order}").unwrap();
        self.answer()
    }

    fn answer(&mut self) -> String {
        loop {
            let mut line = String::new();
            assert!(
                self.answers.read_line(&mut line).unwrap() > 0,
                "the program ended: {}",
                self.log
            );
            match line.strip_prefix("done: ") {
                Some(answer) => return answer.trim().to_owned(),
                None => self.log += &line,
            }
        }
    }

    pub(crate) fn exit(&mut self) {
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{status}");
    }

    pub(crate) fn connect(&self) -> UnixStream {
        let stream = UnixStream::connect(self.socket()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// Sends a command as `rjfr`, and reads nothing yet.
    pub(crate) fn send(&self, line: &str) -> BufReader<UnixStream> {
        let mut stream = self.connect();
        Request::write(&mut stream, Client::Rjfr, line).unwrap();
        BufReader::new(stream)
    }

    pub(crate) fn ask(&self, line: &str) -> (Reply, Vec<u8>) {
        let mut data = Vec::new();
        (Reply::read(&mut self.send(line), &mut data).unwrap(), data)
    }

    #[track_caller]
    pub(crate) fn done(&self, line: &str) -> String {
        self.ask(line).0.outcome.expect(line)
    }

    #[track_caller]
    pub(crate) fn refused(&self, line: &str) -> String {
        self.ask(line).0.outcome.expect_err(line)
    }

    /// All that comes back for these bytes, of which the program need not take all.
    pub(crate) fn raw(&self, bytes: &[u8]) -> String {
        let mut stream = self.connect();
        _ = stream.write_all(bytes);
        let mut reply = Vec::new();
        _ = stream.read_to_end(&mut reply);
        String::from_utf8(reply).unwrap()
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        // This closes its stdin, at which it exits.
        _ = self.child.wait();
    }
}

pub(crate) fn socket_of(pid: u32) -> PathBuf {
    attach::socket_path(attach::FOLDER.as_ref(), pid)
}

pub(crate) fn steps(file: &Path) -> usize {
    let events = Reader::open(file).unwrap().map(Result::unwrap);
    events.filter(|event| event.event_type().name() == "test.Step").count()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
