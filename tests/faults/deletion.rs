//! Somebody deletes or damages what is in the repository.

use std::os::unix::fs::symlink;
use std::{fs, io};

use crate::specimens::{
    Account, REPOSITORY, alone, bytes_of, chunks, commit, drain, entries, start_items,
    wait_for_chunk_after,
};

#[test]
fn a_deleted_repository_is_begun_anew_and_its_finished_chunks_count_as_lost() {
    alone(|| {
        let recording = start_items("");
        commit(0..100);
        bytes_of(&recording);
        commit(100..200);
        drain(&recording);
        let old = chunks();
        // In one step, since the recorder might else put a new chunk into what is being deleted.
        fs::rename(REPOSITORY, "gone").unwrap();
        fs::remove_dir_all("gone").unwrap();
        wait_for_chunk_after(&old);
        commit(200..300);
        let account = Account::of(&recording);
        assert!(account.has(100..300));
        assert_eq!((account.total(), account.lost), (300, 100));
        assert!(recording.dump("out.jfr").is_err());
        assert_eq!(Account::of_bytes(&fs::read("out.jfr").unwrap()).total(), 300);
    });
}

#[test]
fn a_deleted_open_chunk_loses_nothing() {
    alone(|| {
        let (memory, disk) = (start_items("disk=false"), start_items(""));
        commit(0..100);
        drain(&disk);
        let old = chunks();
        fs::remove_file(old.last().unwrap()).unwrap();
        commit(100..200);
        wait_for_chunk_after(&old);
        Account::of(&disk).assert_is(0..200);
        Account::of(&memory).assert_is(0..200);
    });
}

#[test]
fn a_chunk_that_is_cut_short_costs_a_dump_only_its_own_events() {
    alone(|| {
        let recording = start_items("");
        for first in [0, 100, 200] {
            commit(first..first + 100);
            bytes_of(&recording);
        }
        fs::File::options().write(true).open(&chunks()[1]).unwrap().set_len(100).unwrap();
        let dumped = recording.window().write_to(io::sink()).unwrap();
        assert!(dumped.trouble().unwrap().to_string().contains("cut short"), "{dumped:?}");
        let account = Account::of(&recording);
        assert!(account.has(0..100) && account.has(200..300));
        assert_eq!((account.total(), account.lost), (300, 100));
    });
}

#[test]
fn a_repository_that_cannot_be_made_again_is_tried_until_it_can() {
    alone(|| {
        let recording = start_items("");
        // Even root can make no folder in a file.
        fs::rename(REPOSITORY, "gone").unwrap();
        while fs::write(REPOSITORY, "").is_err() {
            _ = fs::remove_dir_all(REPOSITORY);
        }
        bytes_of(&recording);
        commit(0..100);
        assert_eq!(Account::of(&recording).lost, 100);
        fs::remove_file(REPOSITORY).unwrap();
        wait_for_chunk_after(&[]);
        commit(100..200);
        let account = Account::of(&recording);
        assert!(account.has(100..200) && account.total() == 200, "{account:?}");
    });
}

#[test]
fn a_link_in_the_place_of_the_deleted_folder_is_not_followed() {
    alone(|| {
        let recording = start_items("");
        let (folder, chunk) = (entries(REPOSITORY).remove(0), chunks().remove(0));
        fs::create_dir("other").unwrap();
        for name in ["jfr.run".as_ref(), chunk.file_name().unwrap()] {
            fs::write(std::path::Path::new("other").join(name), "theirs").unwrap();
        }
        fs::rename(&folder, "gone").unwrap();
        symlink(fs::canonicalize("other").unwrap(), &folder).unwrap();
        for first in [0, 100] {
            commit(first..first + 100);
            Account::of(&recording).assert_is(0..first + 100);
        }
        drop(recording);
        let contents = entries("other").into_iter().map(|file| fs::read_to_string(file).unwrap());
        assert_eq!(Vec::from_iter(contents), ["theirs"; 2]);
        fs::remove_file(folder).unwrap();
    });
}
