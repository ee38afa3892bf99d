//! Every chunk of every kind of dump says what was recorded, and by whom.

#[cfg(target_os = "linux")]
use std::collections::BTreeSet;
use std::collections::HashMap;
use std::time::Duration;

use jfr::Event;
use jfr::read::{Chunk, Reader};
#[cfg(target_os = "linux")]
use jfr_format::module::Module;
use jfr_testing::start;

use crate::specimens::{Detail, alone, bytes_of, commit, events, pause};

#[derive(Event)]
#[name("test.Version")]
#[period("beginChunk")]
#[stack_trace(false)]
struct Version;

/// Dumps that were made in each of the ways there are, with their names.
pub(crate) fn dumps() -> Vec<(&'static str, Vec<u8>)> {
    let _hook = Version::periodic(|| Version.commit());
    let memory = start("name=ring,disk=false,test.Item#stackTrace=true");
    commit(0..100, 100);
    let in_memory = bytes_of(memory.window());
    let plain = start("name=plain,maxage=1h,maxsize=20m,test.Item#threshold=0 ms");
    let _detailed = start("name=detailed,test.Detail#enabled=true");
    let times = [100, 300, 500, 700].map(|first| {
        commit(first..first + 100, 100);
        let time = pause();
        commit(first + 100..first + 200, 100);
        Detail { number: first }.commit();
        plain.set("test.Item#enabled", "true").unwrap();
        time
    });
    vec![
        ("memory", in_memory),
        ("all", bytes_of(jfr::Dump::new())),
        ("filtered", bytes_of(plain.window())),
        ("cut", bytes_of(plain.window().begin(times[0]).end(times[2]))),
        ("merged", bytes_of(plain.window().max_size(90_000))),
    ]
}

fn named(chunk: &Chunk, name: &str) -> Vec<jfr::read::Event> {
    chunk.events().map(Result::unwrap).filter(|event| event.name() == name).collect()
}

#[test]
fn every_chunk_lists_the_dumps_recordings_and_has_the_events_that_come_once_a_chunk() {
    alone(|| {
        for (kind, bytes) in dumps() {
            let mut last_start = None;
            for chunk in Reader::from_bytes(&bytes).chunks().map(Result::unwrap) {
                assert!(last_start.replace(chunk.start_time()) < Some(chunk.start_time()));
                assert_eq!(named(&chunk, "test.Version").len(), 1, "{kind}");
                let listed = named(&chunk, "jdk.ActiveRecording");
                let name: String = listed[0].get("name").unwrap();
                let has_ring = matches!(kind, "memory" | "all");
                assert_eq!(name, if has_ring { "ring" } else { "plain" }, "{kind}");
                assert_eq!(listed[0].get::<bool>("disk").unwrap(), !has_ring);
                assert!(listed.len() == 1 || kind == "all", "{kind}");
            }
            if kind != "memory" {
                let all = events(&bytes, "jdk.ActiveRecording");
                let plain = all.iter().find(|it| it.get::<u64>("id").unwrap() == 2).unwrap();
                assert_eq!(plain.get::<u64>("maxSize").unwrap(), 20 << 20);
                assert_eq!(plain.get::<Duration>("maxAge").unwrap().as_secs(), 3600);
            }
        }
    });
}

/// Mission Control looks each id up among the event types of the same chunk.
#[test]
fn every_chunk_has_the_dumps_settings_of_types_that_it_declares() {
    alone(|| {
        for (kind, bytes) in dumps() {
            let mut settings = HashMap::new();
            for chunk in Reader::from_bytes(&bytes).chunks().map(Result::unwrap) {
                settings.clear();
                for event in named(&chunk, "jdk.ActiveSetting") {
                    let id: u64 = event.get("id").unwrap();
                    let mut classes = chunk.raw().metadata().classes().iter();
                    let class = classes.find(|class| class.id == id).expect(kind);
                    let of = chunk.event_type(&class.name).expect(kind);
                    let key = format!("{}#{}", of.name(), event.get::<String>("name").unwrap());
                    assert_eq!(settings.insert(key, event.get::<String>("value").unwrap()), None);
                }
                assert_eq!(settings["test.Item#stackTrace"], "true", "{kind}");
                assert_eq!(settings["test.Version#period"], "beginChunk", "{kind}");
            }
            assert_eq!(settings["test.Detail#enabled"], (kind == "all").to_string(), "{kind}");
        }
    });
}

fn has_text(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn a_dump_says_nothing_of_a_recording_that_wants_the_same_events() {
    alone(|| {
        let _other = start("name=other-name,filename=other-file.jfr,test.Detail#threshold=3 ms");
        let own = start("name=own-name");
        commit(0..10, 10);
        let bytes = bytes_of(own.window());
        assert!(has_text(&bytes, "own-name") && !has_text(&bytes, "other-"));
        assert!(!has_text(&bytes, "3 ms"));
        assert_eq!(events(&bytes, "test.Item").len(), 10);
    });
}

#[test]
fn a_dump_with_no_settings_tells_only_what_its_events_need() {
    alone(|| {
        let _other = start("settings=all");
        let own = start("settings=none,test.Item#enabled=true,test.Item#stackTrace=false");
        commit(0..1000, 100);
        Detail { number: 1 }.commit();
        let program = std::env::current_exe().unwrap();
        for window in [own.window(), own.window().max_size(60_000)] {
            let bytes = bytes_of(window);
            assert_ne!(events(&bytes, "test.Item").len(), 0);
            for secret in [program.to_str().unwrap(), "test.Detail", "jdk.CPULoad"] {
                assert!(!has_text(&bytes, secret), "{secret}");
            }
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_dump_with_no_settings_lists_the_binaries_of_its_unnamed_frames() {
    jfr_testing::isolated("framenames=off", || {
        let own = start("settings=none,test.Item#enabled=true,test.Item#stackTrace=true");
        commit(0..1, 10);
        let bytes = bytes_of(own.window());
        let item = &events(&bytes, "test.Item")[0];
        let frames = item.stack_trace().unwrap().frames();
        let needed = BTreeSet::from_iter(frames.map(|frame| frame.class().into_owned()));
        let modules = events(&bytes, "rust.Module");
        let listed = BTreeSet::from_iter(modules.iter().filter_map(Module::of).map(|it| it.name));
        assert_eq!(listed, needed);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn every_chunk_lists_the_program_once_with_its_addresses() {
    alone(|| {
        for (kind, bytes) in dumps() {
            for chunk in Reader::from_bytes(&bytes).chunks().map(Result::unwrap) {
                let modules = named(&chunk, "rust.Module");
                let mut modules: Vec<_> = modules.iter().filter_map(Module::of).collect();
                modules.retain(|module| module.addresses.contains(&(dumps as *const () as u64)));
                let [program] = &modules[..] else { panic!("{kind}: {modules:?}") };
                assert_eq!(program.path, std::env::current_exe().unwrap());
                assert_ne!(program.build_id.is_empty(), program.fingerprint.is_empty());
            }
        }
    });
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
#[allow(unsafe_code)]
fn a_library_that_is_loaded_within_a_chunk_is_listed_in_it_and_in_a_merge_of_it() {
    alone(|| {
        let recording = start("name=plain");
        // SAFETY: This part of the C library has no constructor that could do harm.
        let library = unsafe { libc::dlopen(c"libresolv.so.2".as_ptr(), libc::RTLD_NOW) };
        assert!(!library.is_null());
        let count = |bytes: &[u8]| {
            let modules = events(bytes, "rust.Module");
            modules.iter().filter_map(Module::of).filter(|it| it.name == "libresolv.so.2").count()
        };
        commit(0..2000, 100);
        let bytes = bytes_of(recording.window());
        assert_eq!((Reader::from_bytes(&bytes).chunks().count(), count(&bytes)), (1, 1));
        // SAFETY: Nothing of it is in use.
        assert_eq!(unsafe { libc::dlclose(library) }, 0);
        recording.set("test.Item#enabled", "true").unwrap();
        assert_eq!(count(&bytes_of(recording.window().max_size(90_000))), 1);
    });
}
