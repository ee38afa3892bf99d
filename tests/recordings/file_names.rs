//! Where dumps go, and what they are called.

use std::path::Path;
use std::{env, fs, process};

use jfr::{Dump, Event};
use jfr_testing::start;

use crate::specimens::{alone, item, items_in, names_in};

/// `name` must be `start`, a time, and the extension.
#[track_caller]
fn assert_timed(name: &str, start: &str) {
    let time = name.strip_prefix(start).expect(name);
    assert_eq!(time.replace(char::is_numeric, "0"), "0000_00_00_00_00_00.jfr", "{name}");
}

fn default_start() -> String {
    let program = env::current_exe().unwrap();
    format!("{}-pid-{}-", program.file_stem().unwrap().display(), process::id())
}

fn name_of(path: Option<&Path>) -> &str {
    path.unwrap().file_name().unwrap().to_str().unwrap()
}

#[test]
fn percent_signs_stand_for_the_process_and_the_time() {
    alone(|| {
        let recording = start("filename=a-%p-%%p-%x-%t.jfr");
        recording.dump("b-%p-%t.jfr").unwrap();
        recording.stop().unwrap();
        let [stopped, dumped] = names_in(".").try_into().unwrap();
        assert_timed(&stopped, &format!("a-{}-%p-%x-", process::id()));
        assert_timed(&dumped, &format!("b-{}-", process::id()));
    });
}

#[test]
fn a_dump_without_a_name_goes_to_the_start_folder_and_replaces_none() {
    alone(|| {
        let (home, recording) = (env::current_dir().unwrap(), start(""));
        fs::create_dir("elsewhere").unwrap();
        env::set_current_dir("elsewhere").unwrap();
        item(1).commit();
        let (all, one) = (Dump::new().write().unwrap(), recording.window().write().unwrap());
        assert_timed(name_of(all.path()), &default_start());
        assert_timed(name_of(one.path()), &format!("{}id-1-", default_start()));
        assert_eq!(items_in(all.path().unwrap()), [1]);
        assert_eq!(fs::metadata(one.path().unwrap()).unwrap().len(), one.size());
        (0..3).for_each(|_| _ = Dump::new().write().unwrap());
        assert_eq!((names_in(&home).len(), names_in(".").len()), (6, 0));
        env::set_current_dir(home).unwrap();
    });
}

#[test]
fn in_a_folder_the_file_gets_the_default_name() {
    alone(|| {
        ["stops", "dumps"].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let recording = start("filename=stops");
        recording.dump("dumps/").unwrap();
        drop(recording);
        for folder in ["stops", "dumps"] {
            let [name] = names_in(folder).try_into().unwrap();
            assert_timed(&name, &format!("{}id-1-", default_start()));
        }
    });
}

#[test]
fn a_destination_stays_where_it_was_when_the_working_folder_changes() {
    alone(|| {
        let home = env::current_dir().unwrap();
        fs::create_dir("100%p").unwrap();
        env::set_current_dir("100%p").unwrap();
        let recording = start("filename=a.jfr,dumponpanic=true");
        env::set_current_dir(home).unwrap();
        std::panic::catch_unwind(|| panic!("on purpose")).unwrap_err();
        jfr_testing::wait_until(|| names_in("100%p") == ["a.jfr"]);
        item(1).commit();
        drop(recording);
        assert_eq!(items_in("100%p/a.jfr"), [1]);
    });
}
