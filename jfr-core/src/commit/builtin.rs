//! The events that the recorder writes about itself. They have no settings: every recording has
//! them.

use std::time::Duration;

use jfr_annotations::{EventSpec, FieldDeclaration, FieldKind, TimeUnit, Unit};
use jfr_format::module::Module;
use jfr_format::write::{Payload, TypeId};

use crate::base::clock::{Moment, Ticks};
use crate::commit::buffer::loss::Loss;
use crate::control::recorder::{FLUSH_INTERVAL, Terms};
use crate::journal::store::Tally;

pub(crate) const EVENTS_LOST: &str = "rust.EventsLost";
pub(crate) const COUNT: usize = 6;

/// In the order of [`types`], which the registry takes first.
#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    EventsLost,
    DataLoss,
    Shutdown,
    ActiveRecording,
    ActiveSetting,
    Module,
}

/// A running recording, and its start.
pub(crate) struct ActiveRecording(pub(crate) Terms, pub(crate) Moment);

/// The id of a type, the name of a setting, and the value that all recordings have merged to.
pub(crate) type ActiveSetting = (TypeId, String, String);

pub(crate) fn types() -> [EventSpec; COUNT] {
    let field = FieldDeclaration::labelled;
    let long = |name, label| field(name, label, FieldKind::Long);
    let text = |name, label| field(name, label, FieldKind::String);
    let bytes = |name, label| field(name, label, FieldKind::UnsignedLong).measuring(Unit::Bytes);
    let span = |name, label| long(name, label).measuring(Unit::Timespan(TimeUnit::Milliseconds));
    let lost = "Events that were committed but could not be written";
    let data_loss = [bytes("amount", "Amount"), bytes("total", "Total")];
    let recording = [
        long("id", "Id"),
        text("name", "Name"),
        text("destination", "Destination"),
        field("disk", "To Disk", FieldKind::Boolean),
        span("maxAge", "Max Age"),
        span("flushInterval", "Flush Interval"),
        long("maxSize", "Max Size").measuring(Unit::Bytes),
        long("recordingStart", "Start Time").measuring(Unit::Timestamp(TimeUnit::Milliseconds)),
        span("recordingDuration", "Recording Duration"),
    ];
    let shutdown = [
        field("eventThread", "Event Thread", FieldKind::Thread),
        field("stackTrace", "Stack Trace", FieldKind::StackTrace),
        text("reason", "Reason"),
    ];
    let setting =
        [long("id", "Event Id"), text("name", "Setting Name"), text("value", "Setting Value")];
    let address =
        |name, label| field(name, label, FieldKind::UnsignedLong).measuring(Unit::MemoryAddress);
    let module = [
        text("name", "Name"),
        text("path", "Path"),
        text("buildId", "Build Id"),
        text("fingerprint", "Fingerprint"),
        address("bias", "Bias"),
        address("start", "Start Address"),
        address("end", "End Address"),
    ];
    [
        spec(EVENTS_LOST, "Events Lost", lost, &[long("count", "Count")]),
        spec("jdk.DataLoss", "Data Loss", "An estimate of the size of the lost events", &data_loss),
        spec("jdk.Shutdown", "Shutdown", "The program is ending", &shutdown),
        spec("jdk.ActiveRecording", "Flight Recording", "A recording that runs", &recording),
        spec("jdk.ActiveSetting", "Recording Setting", "A setting that is in force", &setting),
        spec(Module::EVENT, "Module", "The program, or a library that it has loaded", &module),
    ]
}

/// Whether the type at this place in the registry describes a whole chunk.
pub(crate) fn is_context(index: usize) -> bool {
    let context = [Builtin::ActiveRecording, Builtin::ActiveSetting, Builtin::Module];
    context.map(|event| event as usize).contains(&index)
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

/// Some of these events, all with one time.
pub(crate) struct Batch {
    pub(crate) time: Ticks,
    pub(crate) records: Vec<u8>,
    pub(crate) tally: Tally,
}

impl Batch {
    /// Reports `loss`, which has brought the lost bytes to `total_bytes`.
    pub(crate) fn of_loss(loss: Loss, total_bytes: u64) -> Self {
        Self::of_loss_at(Ticks::now(), loss, total_bytes)
    }

    pub(crate) fn of_loss_at(time: Ticks, loss: Loss, total_bytes: u64) -> Self {
        let mut batch = Self::at(time);
        if loss.events == 0 {
            return batch;
        }
        batch.add(Builtin::EventsLost, |it| it.varint(loss.events));
        batch.add(Builtin::DataLoss, |it| it.varint(loss.bytes).varint(total_bytes));
        batch.tally.lost = loss.events;
        batch
    }

    pub(crate) fn of_shutdown(reason: &str) -> Self {
        let mut batch = Self::at(Ticks::now());
        let (no_thread, no_stack) = (0, 0);
        batch.add(Builtin::Shutdown, |it| it.varint(no_thread).varint(no_stack).string(reason));
        batch
    }

    pub(crate) fn of_modules(time: Ticks, modules: &[Module]) -> Self {
        let mut batch = Self::at(time);
        modules.iter().for_each(|module| batch.add(Builtin::Module, |it| module.write(it)));
        batch
    }

    /// What a chunk begins with. `jfr view` shows only the settings that have the latest time.
    pub(crate) fn of_context(
        time: Ticks,
        recordings: &[ActiveRecording],
        settings: &[ActiveSetting],
        modules: &[Module],
    ) -> Self {
        let mut batch = Self::of_modules(time, modules);
        let millis = |span: Option<Duration>| span.map_or(i64::MAX, |it| it.as_millis() as i64);
        for ActiveRecording(terms, start) in recordings {
            batch.add(Builtin::ActiveRecording, |it| {
                it.varint(terms.id).string(&terms.name);
                match &terms.destination {
                    Some(path) => it.string(&path.to_string_lossy()),
                    None => it.null(),
                };
                it.boolean(terms.is_on_disk).long(millis(terms.max_age));
                it.long(millis(Some(FLUSH_INTERVAL))).long(terms.max_size.try_into().unwrap_or(0));
                it.long(start.epoch_nanos / 1_000_000).long(millis(terms.duration))
            });
        }
        for (id, name, value) in settings {
            batch.add(Builtin::ActiveSetting, |it| {
                it.varint(id.0.into()).string(name).string(value)
            });
        }
        batch
    }

    fn at(time: Ticks) -> Self {
        let mut tally = Tally::default();
        tally.make_room(COUNT);
        Self { time, records: Vec::new(), tally }
    }

    fn add(&mut self, event: Builtin, fields: impl FnOnce(&mut Payload) -> &mut Payload) {
        let type_id = TypeId::of_event(event as usize);
        let record = fields(&mut Payload::begin(type_id, self.time.0)).to_record();
        self.tally.count(type_id, record.len(), self.time.0, 0);
        self.records.extend(record);
    }
}
