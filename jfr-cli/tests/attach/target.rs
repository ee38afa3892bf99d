//! The process that the tests control.

use std::fs;
use std::io::{self, BufRead, BufReader, Lines, Write};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::{self, Child, ChildStdout, Command, Stdio};
use std::{env, thread};

use jfr_format::attach::{self, Request, listing};
use jfr_testing::wait_until;
use jfr_testing::workplace::{Outcome, Workplace};

/// `program` calls `jfr::init()`. `mock` answers each request with its file `reply`, or not at all.
const ROLE: &str = "RJFR_TEST_ROLE";
pub(crate) const RJFR: &str = env!("CARGO_BIN_EXE_rjfr");

#[derive(jfr::Event)]
#[jfr(name = "test.Tick")]
struct Tick {
    n: u64,
}

pub(crate) struct Target {
    pub(crate) pid: u32,
    /// Its own folder.
    pub(crate) home: Workplace,
    /// The folder in which `rjfr` runs.
    pub(crate) place: Workplace,
    child: Child,
    said: Lines<BufReader<ChildStdout>>,
}

impl Target {
    pub(crate) fn start() -> Self {
        Self::with(&[], &[])
    }

    pub(crate) fn mock() -> Self {
        Self::with(&[], &[(ROLE, "mock")])
    }

    /// `wrapper` is a command that runs its further arguments.
    pub(crate) fn with(wrapper: &[&str], variables: &[(&str, &str)]) -> Self {
        let (home, place) = (Workplace::new(), Workplace::new());
        let mut command = home.command("env".as_ref());
        command.args(wrapper).arg(env::current_exe().unwrap());
        command.args(["--exact", "target::a_target_runs_until_its_input_ends", "--nocapture"]);
        command
            .env_remove("JFR_START")
            .env_remove("JFR_CONTROL")
            .env("JFR_REPOSITORY", home.path("repo"));
        // It is killed in the end, and would leave its buffers.
        command.env("JFR_CONFIGURE", "bufferpath=off");
        command.env(ROLE, "program").envs(variables.iter().copied());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut target = Self { pid: 0, home, place, child, said };
        target.pid = target.wait_until_ready();
        target
    }

    fn wait_until_ready(&mut self) -> u32 {
        let pid = self.said.find_map(|line| line.unwrap().split_once("ready ")?.1.parse().ok());
        pid.expect("the target has ended, or could not be started")
    }

    /// Runs `rjfr`, with the target's id for `PID`.
    pub(crate) fn rjfr(&self, line: &str) -> Outcome {
        self.place.rjfr(&line.replace("PID", &self.pid.to_string()))
    }

    pub(crate) fn tick(&mut self, n: u64) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{n}").unwrap();
        self.wait_until_ready();
    }

    pub(crate) fn exit(&mut self) {
        assert!(self.child.wait().unwrap().success());
    }

    pub(crate) fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Stops or continues it, and waits until that shows.
    pub(crate) fn set_stopped(&self, is_stopped: bool) {
        let line = format!("kill -{} {}", if is_stopped { "STOP" } else { "CONT" }, self.pid);
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
        let status = || fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap();
        wait_until(|| status().contains("(stopped)") == is_stopped);
    }

    /// What `rjfr ps` calls it.
    pub(crate) fn listed_as(&self) -> Option<String> {
        let list = self.rjfr("ps").succeeds();
        list.lines().find_map(|line| line.strip_prefix(&format!("{} ", self.pid))).map(Into::into)
    }

    pub(crate) fn socket(&self) -> PathBuf {
        attach::socket_path(attach::FOLDER.as_ref(), self.pid)
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        _ = fs::remove_file(self.socket());
        for entry in fs::read_dir(attach::FOLDER).unwrap().flatten() {
            if entry.file_name().to_string_lossy().starts_with(listing::FOLDER_PREFIX) {
                _ = fs::remove_file(entry.path().join(self.pid.to_string()));
            }
        }
    }
}

/// The numbers of the ticks in a file.
pub(crate) fn ticks(place: &Workplace, name: &str) -> Vec<u64> {
    let events = jfr_format::read::Reader::open(place.path(name)).unwrap().only(["test.Tick"]);
    events.map(|event| event.unwrap().get("n").unwrap()).collect()
}

fn play(role: &str) -> ! {
    if role == "mock" {
        let socket = attach::socket_path(attach::FOLDER.as_ref(), process::id());
        _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(socket).unwrap();
        thread::spawn(move || answer_from_file(&listener));
    } else {
        jfr::init().unwrap();
    }
    // In a namespace that has kept the old `/proc`, this is the id that the test sees.
    let pid = fs::read_link("/proc/self").unwrap();
    println!("ready {}", pid.display());
    for line in io::stdin().lines() {
        jfr::Event::commit(&Tick { n: line.unwrap().parse().unwrap() });
        drop(jfr::flow::begin("tick"));
        println!("ready {}", pid.display());
    }
    process::exit(0)
}

fn answer_from_file(listener: &UnixListener) {
    let mut kept_waiting = Vec::new();
    for mut stream in listener.incoming().map(Result::unwrap) {
        Request::read(&mut BufReader::new(&stream)).unwrap();
        match fs::read("reply") {
            Ok(reply) => _ = stream.write_all(&reply),
            Err(_) => kept_waiting.push(stream),
        }
    }
}

/// Each target enters here.
#[test]
fn a_target_runs_until_its_input_ends() {
    if let Ok(role) = env::var(ROLE) {
        play(&role);
    }
    let mut target = Target::start();
    target.tick(1);
    target.exit();
    target.rjfr("check PID").fails(1, "there is no process");
}
