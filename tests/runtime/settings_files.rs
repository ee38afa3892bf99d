//! Named sets and `.jfc` files as a recording's settings.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, mem};

use jfr::{Event, RecordingBuilder};
use jfr_testing::{dump, isolated, start, take_turn};

#[derive(Event)]
#[name("jfc.Loud")]
struct Loud;

#[derive(Event)]
#[name("jfc.Quiet")]
#[enabled(false)]
struct Quiet;

/// Each setting has a line of its own, beginning with line 2.
fn write(folder: &Path, name: &str, settings: &[(&str, &str, &str)]) -> String {
    let line = |(event, name, value): &(&str, &str, &str)| {
        format!("<event name='{event}'><setting name='{name}'>{value}</setting></event>\n")
    };
    let lines: String = settings.iter().map(line).collect();
    let path = folder.join(name);
    fs::write(&path, format!("<configuration version='2.0'>\n{lines}</configuration>")).unwrap();
    path.display().to_string()
}

/// The names of this module's events that a recording with these options holds.
fn recorded(options: &str) -> Vec<String> {
    let recording = start(options);
    Loud.commit();
    Quiet.commit();
    recording.stop().unwrap();
    let names = dump(&recording).into_iter().map(|event| event.event_type().name().to_owned());
    names.filter(|name| name.starts_with("jfc.")).collect()
}

/// What starting a recording logs. The logger stays, so this is for isolated tests.
fn warnings(options: &str) -> Vec<String> {
    static LOGGER: Logger = Logger(Mutex::new(Vec::new()));
    // Loading the types warns of the other tests' twin names.
    _ = jfr::event_types();
    _ = log::set_logger(&LOGGER);
    log::set_max_level(log::LevelFilter::Warn);
    let _recording = start(options);
    mem::take(&mut LOGGER.0.lock().unwrap())
}

struct Logger(Mutex<Vec<String>>);

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

fn refusal(path: impl AsRef<Path>) -> String {
    let options = format!("settings={}", path.as_ref().display());
    options.parse::<RecordingBuilder>().unwrap().start().unwrap_err().to_string()
}

#[test]
fn a_later_source_wins_and_a_single_setting_wins_over_all() {
    let _turn = take_turn();
    let folder = tempfile::tempdir().unwrap();
    let on = write(folder.path(), "on.jfc", &[("jfc.Quiet", "enabled", "TRUE")]);
    let off = write(folder.path(), "off.jfc", &[("jfc.*", "enabled", "false")]);
    assert_eq!(recorded(&format!("settings={on}")), ["jfc.Loud", "jfc.Quiet"]);
    assert_eq!(recorded(&format!("settings={off},settings={on}")), ["jfc.Quiet"]);
    assert_eq!(recorded(&format!("settings={on},settings=none")), [""; 0]);
    assert_eq!(recorded(&format!("jfc.Loud#enabled=true,settings={off}")), ["jfc.Loud"]);
}

#[test]
fn the_jdks_file_names_mean_the_named_sets_unless_they_are_files() {
    isolated("", || {
        assert_eq!(recorded("settings=default.jfc,settings=profile.jfc"), ["jfc.Loud"]);
        write(".".as_ref(), "profile.jfc", &[("jfc.Quiet", "enabled", "true")]);
        assert_eq!(recorded("settings=profile.jfc"), ["jfc.Loud", "jfc.Quiet"]);
        assert!(refusal("profil").ends_with("the named sets are default, profile, all and none"));
    });
}

#[test]
fn a_setting_for_no_type_warns_once_with_the_nearest_name() {
    isolated("", || {
        assert_eq!(
            warnings("jfc.Luod#enabled=true,jfc.Luod#threshold=1s,jfc.*#enabled=true"),
            ["no event type matches `jfc.Luod`; the nearest is `jfc.Loud`"]
        );
        let folder = tempfile::tempdir().unwrap();
        let events =
            ["jdk.GarbageCollection", "jfc.Loud", "jfc.Quite", "jfc.Quite", "a", "b", "c", "d"];
        let path = write(folder.path(), "a.jfc", &events.map(|event| (event, "enabled", "true")));
        let [warning] = &warnings(&format!("settings={path}"))[..] else { panic!() };
        let first =
            "a.jfc\": line 4: no event type matches `jfc.Quite`; the nearest is `jfc.Quiet`";
        assert!(warning.contains(first) && warning.ends_with("and 2 more"), "{warning}");
    });
}

#[test]
fn a_bad_file_is_named_with_its_line_and_starts_nothing() {
    let _turn = take_turn();
    let folder = tempfile::tempdir().unwrap();
    let settings = [("jfc.Quiet", "enabled", "true"), ("jfc.Loud", "threshold", "soon")];
    let error = refusal(write(folder.path(), "bad.jfc", &settings));
    assert!(error.contains("bad.jfc\": line 3: in `jfc.Loud#threshold`: \"soon\""), "{error}");
    assert!(!Quiet::is_enabled());
    assert!(refusal(folder.path().join("absent.jfc")).contains("absent.jfc"));
    assert!(refusal(folder.path()).contains("it is a folder"));
    let huge = folder.path().join("huge.jfc");
    fs::File::create(&huge).unwrap().set_len(5 << 20).unwrap();
    assert!(refusal(huge).ends_with("it is larger than 4 MiB"));
}

#[test]
#[cfg(unix)]
fn a_pipe_or_a_device_is_refused_without_a_wait() {
    isolated("", || {
        assert!(std::process::Command::new("mkfifo").arg("pipe.jfc").status().unwrap().success());
        for path in ["pipe.jfc", "/dev/zero"] {
            assert!(refusal(path).ends_with("not a file"), "{path}");
        }
    });
}

#[test]
#[ignore = "needs JDK 17 and 25, and the public files in ../shared"]
fn other_peoples_templates_load_as_they_are() {
    isolated("", || {
        let load = |path: &Path| warnings(&format!("settings={}", path.display()));
        for variable in ["JDK17_HOME", "JDK25_HOME"] {
            let java = PathBuf::from(env::var_os(variable).unwrap()).join("bin/java");
            let java = java.canonicalize().unwrap();
            for name in ["default.jfc", "profile.jfc"] {
                let template = java.parent().unwrap().join("../lib/jfr").join(name);
                assert_eq!(load(&template), [""; 0]);
            }
        }
        let public = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/recordings/jfc");
        assert_eq!(load(&public.join("gc-log.jfc")), [""; 0]);
        assert_eq!(load(&public.join("gradle-openjdk.jfc")), [""; 0]);
        assert!(load(&public.join("gradle-oracle-v1.jfc"))[0].ends_with("mean nothing here"));
        assert_eq!(load(&public.join("quarkus.jfc")).len(), 1);
    });
}
