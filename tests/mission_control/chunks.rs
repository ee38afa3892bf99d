//! Rules for chunks, their headers and their records.

use jfr_format::header::Header;
use jfr_format::raw::{Encoding, Record};

use crate::sample::{BYTES, chunks, class_of, is_event, slots, some};

fn neighbours() -> Vec<(Header, Header)> {
    chunks().windows(2).map(|pair| (*pair[0].header(), *pair[1].header())).collect()
}

/// All readers fail on bytes after the last chunk, and Mission Control skips a chunk that is short.
#[test]
fn the_file_is_whole_chunks_and_nothing_else() {
    assert_eq!(chunks().iter().map(|chunk| chunk.header().size).sum::<u64>(), BYTES.len() as u64);
    for chunk in chunks() {
        assert!(chunk.damage().is_none(), "{:?}", chunk.damage());
        assert_eq!(chunk.records().last().unwrap().end() as u64, chunk.header().size);
    }
}

/// JDK 25 refuses a live chunk.
#[test]
fn every_chunk_is_finished_and_of_version_2_1() {
    for chunk in chunks() {
        assert_eq!((chunk.header().state, chunk.header().version), (0, (2, 1)));
    }
}

/// Without the flag, Mission Control reads integers of fixed width.
#[test]
fn every_header_says_that_integers_are_varints() {
    assert!(chunks().iter().all(|chunk| chunk.bytes()[67] & 1 == 1));
}

/// Mission Control silently drops a chunk whose start it has seen before.
#[test]
fn chunk_starts_rise_strictly() {
    for (before, after) in neighbours() {
        assert!(before.start_nanos < after.start_nanos, "{before:?} {after:?}");
    }
}

/// The JDK's streams skip a chunk that overlaps the one before.
#[test]
fn a_chunk_starts_where_the_one_before_ends() {
    for (before, after) in neighbours() {
        assert_eq!(before.start_nanos + before.duration_nanos, after.start_nanos);
    }
}

/// The JDK converts all times with the first header, and Mission Control with each chunk's own.
#[test]
fn all_chunks_count_ticks_from_one_origin_at_one_rate() {
    for (before, after) in neighbours() {
        let rate = before.ticks_per_second as f64;
        assert!((after.ticks_per_second as f64 / rate - 1.0).abs() < 1e-3, "{before:?} {after:?}");
        assert!(before.start_ticks <= after.start_ticks, "{before:?} {after:?}");
        let by_ticks = (after.start_ticks - before.start_ticks) as f64 / rate;
        let by_header = (after.start_nanos - before.start_nanos) as f64 / 1e9;
        assert!((by_ticks - by_header).abs() < 0.1, "{by_ticks} s against {by_header} s");
    }
}

/// Only the record that the header points to is read.
#[test]
fn the_header_points_to_the_last_metadata() {
    for chunk in chunks() {
        let last = chunk.records().filter(|record| record.type_id == Record::METADATA).last();
        assert_eq!(last.unwrap().offset as u64, chunk.header().metadata);
    }
}

/// A checkpoint off the chain is never loaded.
#[test]
fn every_checkpoint_is_on_the_chain() {
    for chunk in chunks() {
        let written = chunk.records().filter(|record| record.type_id == Record::CHECKPOINT);
        let chained: Vec<_> = chunk.checkpoints().iter().map(|link| link.record).collect();
        assert_eq!(some(written), chained);
    }
}

/// Without the mark, a stream holds back a flush until the next arrives.
#[test]
fn every_event_is_followed_by_a_checkpoint_that_ends_a_flush() {
    for chunk in chunks() {
        let end = chunk.checkpoints().iter().rfind(|link| link.mask & 1 == 1).unwrap().record;
        assert!(chunk.records().filter(is_event).all(|event| event.offset < end.offset));
    }
}

#[test]
fn an_event_holds_exactly_the_fields_of_its_type() {
    for chunk in chunks() {
        for record in chunk.records().filter(is_event) {
            let (class, mut cursor) = (class_of(chunk, &record), record.cursor(chunk.bytes()));
            assert!(class.event_type.is_some(), "{}", class.name);
            for field in &class.fields {
                chunk.metadata().skip_field(field, &mut cursor).unwrap();
            }
            assert_eq!(cursor.position(), record.end(), "{}", class.name);
        }
    }
}

/// A stream loses the pool of strings when new metadata arrives.
#[test]
fn strings_are_null_or_empty_or_utf_8_in_place() {
    let all = chunks().into_iter().flat_map(slots);
    for (slot, _) in some(all.filter(|(slot, _)| slot.field.encoding == Encoding::String)) {
        assert!(matches!(slot.chunk.bytes()[slot.offset], 0 | 1 | 3), "{}", slot.field.name);
    }
}
