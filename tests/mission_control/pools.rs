//! Rules for constant pools, their keys, and the threads and stacks in them.

use std::collections::HashMap;

use jfr_format::raw::{Chunk, Class, Cursor, Encoding, Entry, Slot};
use jfr_format::read::{Struct, Value};

use crate::sample::{chunks, constants, pool, slots, some};

const THREAD: &str = "java.lang.Thread";

/// Each entry as it was written, with the number of its chunk.
fn entries() -> Vec<(usize, &'static Chunk, &'static Class, Entry)> {
    let mut all = Vec::new();
    for (number, chunk) in chunks().into_iter().enumerate() {
        for checkpoint in chunk.checkpoints() {
            let add = |class, entry| all.push((number, chunk, &chunk.metadata()[class], entry));
            checkpoint.entries(chunk.bytes(), chunk.metadata(), add).unwrap();
        }
    }
    some(all)
}

fn frames_of(stack: Struct<'_>) -> Vec<Struct<'_>> {
    let Value::Array(frames) = stack.get("frames").unwrap() else { panic!("no array") };
    let as_struct = |frame| if let Value::Struct(frame) = frame { frame } else { panic!() };
    frames.iter().map(as_struct).collect()
}

fn frames() -> Vec<Struct<'static>> {
    some(constants("jdk.types.StackTrace").into_iter().flat_map(frames_of))
}

fn text(owner: &Struct<'_>, field: &str) -> String {
    owner.get(field).unwrap()
}

/// Either is fatal in the JDK.
#[test]
fn a_checkpoint_has_no_empty_pool_and_no_surplus_bytes() {
    for chunk in chunks() {
        let metadata = chunk.metadata();
        for checkpoint in chunk.checkpoints() {
            let mut cursor = Cursor::new(chunk.bytes(), checkpoint.pools);
            for _ in 0..cursor.count().unwrap() {
                let class = &metadata[metadata.index_of(cursor.varint().unwrap()).unwrap()];
                let count = cursor.count().unwrap();
                assert_ne!(count, 0, "{}", class.name);
                for _ in 0..count {
                    cursor.varint().unwrap();
                    metadata.skip_value(class.encoding, &mut cursor).unwrap();
                }
            }
            assert_eq!(cursor.position(), checkpoint.record.end());
        }
    }
}

/// Mission Control refuses pools of numbers.
#[test]
fn only_structs_are_pooled() {
    for (_, _, class, _) in entries() {
        assert!(matches!(class.encoding, Encoding::Struct(_)), "{}", class.name);
    }
}

/// The first stands for null, and the second crashes the JDK.
#[test]
fn no_key_is_zero_or_the_largest() {
    assert!(entries().iter().all(|(.., entry)| ![0, u64::MAX].contains(&entry.key)));
}

/// Of two entries the JDK takes the earlier, and Mission Control the later.
#[test]
fn a_key_occurs_once_in_a_chunk() {
    let mut seen = HashMap::new();
    for (number, _, class, entry) in entries() {
        let before = seen.insert((number, class.id, entry.key), entry);
        assert_eq!(before, None, "{} in chunk {number}", class.name);
    }
}

/// The JDK keeps the value from the chunk before, and Mission Control takes the new one.
#[test]
fn a_key_has_the_same_value_in_every_chunk() {
    let (mut seen, mut repeats) = (HashMap::new(), 0);
    for (_, chunk, class, entry) in entries() {
        let value = &chunk.bytes()[entry.value()];
        if let Some(before) = seen.insert((class.id, entry.key), value) {
            assert_eq!(before, value, "key {} of {}", entry.key, class.name);
            repeats += 1;
        }
    }
    assert_ne!(repeats, 0);
}

/// Mission Control reads each chunk by itself, and a stream each flush as it comes.
#[test]
fn an_entry_is_in_its_chunk_by_the_end_of_the_flush_that_uses_it() {
    let keys = |(slot, end): (Slot<'static>, usize)| {
        let Encoding::Key(class) = slot.field.encoding else { return None };
        let key = Cursor::new(slot.chunk.bytes(), slot.offset).varint().unwrap();
        (key != 0).then_some((slot, class, key, end))
    };
    for (slot, class, key, end) in some(chunks().into_iter().flat_map(slots).filter_map(keys)) {
        let place = format!("key {key} of {}", slot.field.name);
        let entry = slot.chunk.pools().get(class, key).expect(&place);
        let mut flushes = slot.chunk.checkpoints().iter().filter(|link| link.mask & 1 == 1);
        let flush = flushes.find(|link| link.record.end() >= end).unwrap();
        assert!(entry.value().end <= flush.record.end(), "{place}");
    }
}

/// A null `javaName` crashes `jfr view`.
#[test]
fn a_thread_has_both_names_and_a_java_id() {
    for thread in constants(THREAD) {
        assert!(!text(&thread, "osName").is_empty() && !text(&thread, "javaName").is_empty());
        assert!(thread.get::<i64>("javaThreadId").unwrap() > 0);
    }
}

/// Mission Control takes threads with the same OS id for one.
#[test]
fn different_threads_have_different_os_ids() {
    for chunk in chunks() {
        let mut seen = HashMap::new();
        for thread in pool(chunk, THREAD) {
            let [os_id, id] =
                ["osThreadId", "javaThreadId"].map(|it| thread.get::<i64>(it).unwrap());
            assert_eq!(*seen.entry(os_id).or_insert(id), id, "OS id {os_id}");
        }
    }
}

#[test]
fn a_thread_that_is_only_mentioned_has_no_real_os_id() {
    let threads = constants(THREAD).into_iter();
    for thread in some(threads.filter(|thread| text(thread, "javaName") == "größe")) {
        assert!(thread.get::<i64>("osThreadId").unwrap() > 1 << 22);
    }
}

/// async-profiler reads both as signed 32-bit numbers, and refuses a file with a negative OS id.
#[test]
fn thread_keys_and_os_ids_fit_31_bits() {
    for (.., entry) in some(entries().into_iter().filter(|(_, _, it, _)| *it.name == *THREAD)) {
        assert!(i32::try_from(entry.key).is_ok(), "{}", entry.key);
    }
    assert!(constants(THREAD).iter().all(|it| it.get::<i32>("osThreadId").unwrap() > 0));
}

/// One without crashes `jfr view`.
#[test]
fn a_stack_trace_has_frames() {
    assert!(constants("jdk.types.StackTrace").into_iter().all(|it| !frames_of(it).is_empty()));
}

/// A null frame type crashes Mission Control, and a null in the others `jfr print`.
#[test]
fn a_frame_has_a_type_a_class_a_method_and_a_descriptor() {
    for frame in frames() {
        for path in ["type", "method.type.name", "method.name"] {
            assert!(!text(&frame, path).is_empty(), "{path}");
        }
        assert_eq!(text(&frame, "method.descriptor"), "()V");
    }
}

/// Readers leave out hidden methods.
#[test]
fn no_method_is_hidden() {
    assert!(constants("jdk.types.Method").iter().all(|it| !it.get::<bool>("hidden").unwrap()));
}

/// Mission Control takes such a class for an array, and shows "null".
#[test]
fn no_class_name_begins_with_a_bracket() {
    let names = some(constants("java.lang.Class").iter().map(|class| text(class, "name")));
    assert!(names.iter().all(|name| !name.starts_with('[')), "{names:#?}");
    assert!(frames().iter().any(|frame| text(frame, "method.name").starts_with("work")));
}

/// Mission Control cuts the package and one more character off the name of the class.
#[test]
fn a_package_leaves_the_rest_of_its_class_name_whole() {
    let packaged = |class: Struct<'static>| {
        let package = class.get::<Option<Struct<'_>>>("package").unwrap()?;
        Some((text(&package, "name"), text(&class, "name")))
    };
    let all = some(constants("java.lang.Class").into_iter().filter_map(packaged));
    for (package, class) in &all {
        let rest = class.strip_prefix(&format!("{package}:")).expect(class);
        assert!(!rest.starts_with(':'), "{class}");
    }
    assert!(all.iter().any(|(package, _)| package == "mission_control:"), "{all:#?}");
}

/// The JDK's leak views look for the first frame whose class has a loader.
#[test]
fn the_programs_classes_have_a_loader_and_the_standard_librarys_have_none() {
    for (prefix, expected) in [("mission_control::", Some("app")), ("std::", None)] {
        let classes = constants("java.lang.Class").into_iter();
        for class in some(classes.filter(|class| text(class, "name").starts_with(prefix))) {
            let loader = class.get::<Option<Struct<'_>>>("classLoader").unwrap();
            assert_eq!(loader.map(|loader| text(&loader, "name")).as_deref(), expected);
        }
    }
}
