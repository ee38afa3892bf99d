//! Writes a chunk's metadata anew from its tree, which leaves behind any string that nothing uses.

use crate::raw::{Element, Metadata, Record};
use crate::write::{ElementWriter, Payload};

/// A record that declares the same types under the same id.
pub(crate) fn record(metadata: &Metadata, start_ticks: i64) -> Vec<u8> {
    let mut tree = ElementWriter::default();
    write(&metadata.root, &mut tree);
    let duration = 0;
    let mut record = Payload::default();
    record.varint(Record::METADATA).long(start_ticks).long(duration).varint(metadata.id);
    record.raw(tree.finish().as_bytes()).to_record()
}

fn write(element: &Element, tree: &mut ElementWriter) {
    tree.open(&element.name, &element.attributes, element.children.len());
    for child in &element.children {
        write(child, tree);
    }
}
