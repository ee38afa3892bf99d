//! The events that the recorder writes about itself. They have no settings: every recording has
//! them.

use jfr_annotations::{EventSpec, FieldDeclaration, FieldKind, Unit};
use jfr_format::write::{Payload, TypeId};

use crate::buffer::loss::Loss;
use crate::clock::Ticks;

pub(crate) const EVENTS_LOST: &str = "rust.EventsLost";

/// In the order of [`types`], which the registry takes first.
#[derive(Clone, Copy)]
enum Builtin {
    EventsLost,
    DataLoss,
    Shutdown,
}

pub(crate) fn types() -> [EventSpec; 3] {
    let field = FieldDeclaration::labelled;
    let bytes = |name, label| field(name, label, FieldKind::UnsignedLong).measuring(Unit::Bytes);
    let lost = "Events that were committed but could not be written";
    let data_loss = "An estimate of the size of the lost events";
    [
        spec(EVENTS_LOST, "Events Lost", lost, &[field("count", "Count", FieldKind::Long)]),
        spec(
            "jdk.DataLoss",
            "Data Loss",
            data_loss,
            &[bytes("amount", "Amount"), bytes("total", "Total")],
        ),
        spec(
            "jdk.Shutdown",
            "Shutdown",
            "The program is ending",
            &[field("reason", "Reason", FieldKind::String)],
        ),
    ]
}

fn spec(name: &str, label: &str, description: &str, fields: &[FieldDeclaration]) -> EventSpec {
    let start_time = &FieldDeclaration::COMMON[..1];
    EventSpec {
        name: name.to_owned(),
        label: Some(label.to_owned()),
        description: Some(description.to_owned()),
        categories: vec!["Flight Recorder".to_owned()],
        fields: start_time.iter().chain(fields).map(FieldDeclaration::describe).collect(),
        ..EventSpec::default()
    }
}

fn begin(event: Builtin) -> Payload {
    Payload::begin(TypeId::of_event(event as usize), Ticks::now().0)
}

/// The records that report `loss`, which has brought the lost bytes to `total_bytes`.
pub(crate) fn loss_records(loss: Loss, total_bytes: u64) -> Vec<u8> {
    let exact = begin(Builtin::EventsLost).varint(loss.events).to_record();
    let for_jdk = begin(Builtin::DataLoss).varint(loss.bytes).varint(total_bytes).to_record();
    [exact, for_jdk].concat()
}

pub(crate) fn shutdown_record(reason: &str) -> Vec<u8> {
    begin(Builtin::Shutdown).string(reason).to_record()
}
