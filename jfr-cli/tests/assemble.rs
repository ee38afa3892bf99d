//! `rjfr assemble`.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use jfr::Event;
use jfr_format::header::Header;
use jfr_format::read::Reader;
use jfr_testing::workplace::{Workplace, jdk_tool, record};

#[derive(Event)]
#[name("test.Visit")]
struct Visit {
    number: u32,
}

fn chunk(number: u32) -> Vec<u8> {
    record(|| Visit { number }.commit())
}

/// The chunk as a process leaves it that is killed in a flush.
fn killed(chunk: &[u8], state: u8) -> Vec<u8> {
    let mut bytes = [chunk, b"half a flush"].concat();
    bytes[Header::STATE_AT] = state;
    bytes
}

#[test]
fn chunks_are_joined_by_name_and_end_at_their_last_flush() {
    let (place, chunks) = (Workplace::new(), [chunk(1), chunk(2), chunk(3)]);
    place.write("in/c.jfr", killed(&chunks[0], Header::UPDATING)).write("in/notes.txt", "text");
    place.write("in/a.jfr", &chunks[1]).write("in/b.jfr", killed(&chunks[2], 7));
    place.rjfr("assemble in out.jfr").succeeds();
    assert_eq!(place.read("out.jfr"), [1, 2, 0].map(|index| &chunks[index][..]).concat());
}

#[test]
fn the_only_repository_in_a_folder_is_found() {
    let (place, chunk) = (Workplace::new(), chunk(1));
    place.write("in/2026_03_14_09_26_53_42/a.jfr", killed(&chunk, 7));
    place.rjfr("assemble in out.jfr").succeeds();
    assert_eq!(place.read("out.jfr"), chunk);
    place.write("in/2026_03_14_09_26_53_43/a.jfr", &chunk);
    place.rjfr("assemble in two.jfr").fails(1, "several processes");
}

#[test]
fn a_chunk_that_was_never_flushed_is_left_out() {
    let (place, chunk) = (Workplace::new(), chunk(1));
    let header = Header::from_bytes(chunk.first_chunk().unwrap()).unwrap();
    let header =
        Header { size: Header::LEN as u64, checkpoint: 0, metadata: 0, state: 1, ..header };
    place.write("in/b.jfr", header.to_bytes()).write("in/c.jfr", "");
    place.rjfr("assemble in out.jfr").fails(1, "nothing has been flushed");
    place.write("in/a.jfr", &chunk).rjfr("assemble in out.jfr").succeeds();
    assert_eq!(place.read("out.jfr"), chunk);
}

#[test]
fn damage_costs_only_what_it_touched() {
    let (place, chunk) = (Workplace::new(), chunk(1));
    let header = Header::from_bytes(chunk.first_chunk().unwrap()).unwrap();
    let longer = Header { size: header.size + 100, ..header }.to_bytes();
    place.write("in/a.jfr", [&longer, &chunk[Header::LEN..]].concat());
    place.write("in/b.jfr", "text").write("in/c.jfr", &chunk);
    place.rjfr("assemble in out.jfr").fails(1, "a.jfr: chunk 1, offset");
    assert_eq!(
        place.events("out.jfr"),
        [place.events("in/c.jfr"), place.events("in/c.jfr")].concat()
    );
}

#[test]
fn a_failure_leaves_the_files_as_they_were() {
    let place = Workplace::new();
    place.write("in/a.jfr", chunk(1)).write("old.jfr", "old").write("other/a.txt", "");
    place.rjfr("assemble in old.jfr").fails(1, "already exists");
    place.rjfr("assemble other out.jfr").fails(1, "no *.jfr files found at other");
    place.rjfr("assemble missing out.jfr").fails(1, "missing: ");
    assert_eq!(place.names(), ["in", "old.jfr", "other"]);
    assert_eq!(place.read("old.jfr"), b"old");
}

#[test]
#[ignore = "needs JDK 25"]
fn it_says_and_writes_what_the_jdk_does() {
    let place = Workplace::new();
    place.write("in/b.jfr", chunk(1)).write("in/a.jfr", chunk(2));
    let said = place.rjfr("assemble in ours.jfr").succeeds();
    assert_eq!(said, place.jfr(25, "assemble in theirs.jfr").succeeds());
    assert_eq!(place.read("ours.jfr"), place.read("theirs.jfr"));
}

/// Kills a process once it has flushed five visits to a folder in `base`, and has the JDK count
/// them in what is assembled from that, both before and after.
fn assert_assembles_live_and_killed(place: &Workplace, command: &mut Command) {
    fs::create_dir(place.path("base")).unwrap();
    // Should the test fail, the process ends with its input.
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let flushed = || -> Option<PathBuf> {
        let folder = fs::read_dir(place.path("base")).ok()?.next()?.ok()?.path();
        let visits = Reader::open(&folder).ok()?.only(["test.Visit"]).flatten().count();
        (visits == 5).then_some(folder)
    };
    let deadline = Instant::now() + Duration::from_secs(120);
    let folder = loop {
        if let Some(folder) = flushed() {
            break folder.file_name().unwrap().display().to_string();
        }
        assert!(Instant::now() < deadline, "nothing was flushed");
        thread::sleep(Duration::from_millis(100));
    };
    place.rjfr(&format!("assemble base/{folder} live.jfr")).succeeds();
    child.kill().unwrap();
    child.wait().unwrap();
    place.rjfr(&format!("assemble base/{folder} killed.jfr")).succeeds();
    for (version, name) in [(25, "live.jfr"), (25, "killed.jfr"), (17, "killed.jfr")] {
        let printed = place.jfr(version, &format!("print --events Visit {name}")).succeeds();
        assert_eq!(printed.matches("test.Visit {").count(), 5);
    }
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdk_opens_what_a_killed_jvm_left() {
    let place = Workplace::new();
    place.write("Secrets.java", include_str!("Secrets.java"));
    let mut java = place.command(&jdk_tool(25, "java"));
    java.args(["-XX:FlightRecorderOptions:repository=base", "-XX:-UsePerfData", "Secrets.java"]);
    assert_assembles_live_and_killed(&place, &mut java);
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdk_opens_what_a_killed_rust_program_left() {
    if env::var_os("TO_BE_KILLED").is_some() {
        let _recording = jfr::Recording::builder().start().unwrap();
        (0..5).for_each(|number| Visit { number }.commit());
        io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let place = Workplace::new();
    let mut this_test = place.command(&env::current_exe().unwrap());
    this_test.args(["--ignored", "killed_rust_program"]).env("TO_BE_KILLED", "1");
    assert_assembles_live_and_killed(&place, this_test.env("JFR_REPOSITORY", place.path("base")));
}
