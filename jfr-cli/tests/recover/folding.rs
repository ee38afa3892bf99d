//! A program's next start folds its dead runs into recordings.

use std::env;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use jfr_format::read::Reader;

use crate::scene::Scene;
use crate::victim::{Victim, inside, only, ticks, up_to};
use crate::wait::wait_until;
use crate::workplace::Workplace;

const QUICK: &str = "framenames=off";

/// A start that leaves nothing itself.
fn restart(place: &Workplace) -> Victim {
    let mut next = Victim::spawn(place, &env::current_exe().unwrap(), QUICK);
    next.tell("init");
    next
}

/// Waits until nothing is left but recordings, and gives them.
fn folded(place: &Workplace) -> Vec<String> {
    let is_folded = |name: &String| name.ends_with(".crash.jfr");
    wait_until(|| inside(place, "shm").is_empty() && inside(place, "repo").iter().all(is_folded));
    inside(place, "repo")
}

#[test]
fn starts_at_once_fold_a_dead_run_into_one_private_file() {
    let place = Workplace::new();
    Victim::with(&place, QUICK).tell("tick 40, rotate, tick 40").kill();
    let mut starts = [(); 3].map(|()| Victim::spawn(&place, &env::current_exe().unwrap(), QUICK));
    starts.iter_mut().for_each(|start| start.send("init"));
    let [recording] = folded(&place).try_into().unwrap();
    assert_eq!(ticks(place.path(&recording)), up_to(80));
    assert_eq!(fs::metadata(place.path(&recording)).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(place.rjfr("ps repo").succeeds().contains(&format!("  ~/{recording}, ")));
    // It is no chunk of a repository.
    place.rjfr("summary repo").fails(1, "holds no .jfr files");
}

#[test]
fn whoever_comes_too_late_to_recover_is_shown_the_recording() {
    let place = Workplace::new();
    Victim::with(&place, QUICK).tell("tick 1").kill();
    let (repository, mut next) = (only(&place, "repo"), restart(&place));
    let [recording] = folded(&place).try_into().unwrap();
    next.tell("record");
    for input in ["repo", &repository] {
        place.rjfr(&format!("recover {input} --output out.jfr")).fails(1, &recording);
    }
}

#[test]
fn buffers_are_folded_though_the_base_is_gone() {
    let place = Scene::new().place;
    fs::remove_dir_all(place.path("repo")).unwrap();
    let _next = restart(&place);
    let [recording] = folded(&place).try_into().unwrap();
    assert_eq!(ticks(place.path(&recording)), up_to(200)[100..]);
}

#[test]
fn frames_get_their_names() {
    let place = Workplace::new();
    Victim::with(&place, "framenames=symbols").tell("hand over").kill();
    let mut next = Victim::spawn(&place, &env::current_exe().unwrap(), "");
    next.tell("init");
    let [recording] = folded(&place).try_into().unwrap();
    let last = Reader::open(place.path(&recording)).unwrap().only(["test.Handover"]).last();
    assert!(format!("{:?}", last.unwrap().unwrap().stack_trace()).contains("obey"));
}

#[test]
fn a_crash_loop_leaves_the_newest_ten() {
    let place = Workplace::new();
    for count in 1..=14 {
        Victim::with(&place, QUICK).tell(&format!("tick {count}")).kill();
    }
    let _next = restart(&place);
    let mut counts: Vec<_> =
        folded(&place).iter().map(|name| ticks(place.path(name)).len()).collect();
    counts.sort_unstable();
    assert_eq!(counts, (5..=14).collect::<Vec<_>>());
}

#[test]
fn recordings_past_the_size_and_abandoned_parts_are_removed() {
    let place = Workplace::new();
    Victim::with(&place, QUICK).tell("tick 1").kill();
    let mut next = restart(&place);
    let [large] = folded(&place).try_into().unwrap();
    next.end();
    Victim::with(&place, QUICK).tell("tick 2").kill();
    let file = File::options().write(true).open(place.path(&large)).unwrap();
    file.set_len(1 << 30).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    place.write(&large.replace(".crash.jfr", ".crash.part"), "half");
    let _next = restart(&place);
    let [newest] = folded(&place).try_into().unwrap();
    assert_eq!(ticks(place.path(&newest)), up_to(2));
}

#[test]
fn buffers_that_nobody_wants_are_freed() {
    let (place, elsewhere) = (Workplace::new(), Workplace::new());
    let options = format!("{QUICK},bufferpath={}", place.path("shm").display());
    fs::create_dir(place.path("shm")).unwrap();
    let mut orphans = [(); 2].map(|()| Victim::with(&elsewhere, &options));
    Victim::with(&place, QUICK).tell("tick 3, stop").kill();
    orphans.iter_mut().for_each(Victim::kill);
    drop(elsewhere);
    let [old, young] = orphans.map(|orphan| {
        let prefix = format!("shm/jfr-{}-", orphan.pid());
        inside(&place, "shm").into_iter().find(|name| name.starts_with(&prefix)).unwrap()
    });
    let long_ago = SystemTime::now() - Duration::from_secs(61 * 60);
    File::open(place.path(&old)).unwrap().set_modified(long_ago).unwrap();
    let mut next = restart(&place);
    wait_until(|| inside(&place, "shm") == [young.clone()]);
    next.end();
    assert_eq!(inside(&place, "repo"), [""; 0]);
}

#[test]
fn nothing_else_is_touched() {
    let (place, elsewhere) = (Workplace::new(), Workplace::new());
    // A hard link is another program, and needs the same file system.
    let beside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::hard_link(env::current_exe().unwrap(), beside.path().join("other")).unwrap();
    Victim::spawn(&place, &beside.path().join("other"), QUICK).tell("record, tick 1").kill();
    let _live = Victim::with(&place, QUICK);
    Victim::with(&elsewhere, QUICK).tell("tick 1").kill();
    let theirs = [only(&elsewhere, "repo"), only(&elsewhere, "shm")];
    theirs.iter().for_each(|name| symlink(elsewhere.path(name), place.path(name)).unwrap());
    place.write("repo/mine.crash.jfr", "mine").write("repo/mine.crash.part", "mine");
    let all = || [inside(&place, "repo"), inside(&place, "shm")].concat();
    let before = all();

    Victim::with(&place, QUICK).tell("tick 5").kill();
    let mut next = restart(&place);
    let new = || all().into_iter().filter(|name| !before.contains(name)).collect::<Vec<_>>();
    wait_until(|| matches!(&new()[..], [name] if name.ends_with(".crash.jfr")));
    next.end();
    assert_eq!(all().len(), before.len() + 1);
    assert_eq!([only(&elsewhere, "repo"), only(&elsewhere, "shm")], theirs);
}

#[test]
fn with_nothing_to_fold_nothing_is_created() {
    let place = Workplace::new();
    assert!(restart(&place).end().success());
    assert_eq!((place.names(), inside(&place, "shm")), (vec!["shm".to_owned()], vec![]));
}
