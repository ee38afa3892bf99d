//! What each field of an event type means to the report.

use anyhow::Result;
use jfr_format::raw::{Class, Encoding, Field, Metadata};
use jfr_format::read::{EventType, Unit};

use super::catalogue::Catalogue;

/// One event type, as one chunk declares it.
pub(super) struct Layout<'a> {
    pub(super) kind: u32,
    pub(super) class: &'a Class,
    pub(super) roles: Vec<Role>,
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    Start,
    Duration,
    Thread,
    Stack,
    Scope,
    /// With its column.
    Number(usize),
    Other(usize),
    Unused,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Duration => "duration",
            Self::Thread => "thread",
            Self::Stack => "stack",
            Self::Scope => "scope",
            Self::Number(_) => "number",
            Self::Other(_) | Self::Unused => "text",
        }
    }
}

impl<'a> Layout<'a> {
    pub(super) fn new(
        metadata: &Metadata,
        class: &'a Class,
        declared: &EventType,
        all: &mut Catalogue,
    ) -> Result<Self> {
        let kind = all.add(class, declared)?;
        let thread = class.position("sampledThread").map_or("eventThread", |_| "sampledThread");
        let role = |(field, described): (&Field, _)| {
            use Encoding::{Byte, Double, Float, Int, Key, Long, Short};
            let mut role = match (&*field.name, field.encoding, field.unit) {
                _ if field.array => Role::Other(0),
                ("startTime", Long, Some(Unit::Timestamp(_))) => Role::Start,
                ("duration", Long, Some(Unit::Timespan(_))) => Role::Duration,
                ("stackTrace", Key(_), _) => Role::Stack,
                ("scopeId", Long, _) => Role::Scope,
                (name, Key(_), _) if name == thread => Role::Thread,
                (.., Some(Unit::Timestamp(_) | Unit::MemoryAddress)) => Role::Other(0),
                (_, Byte | Short | Int | Long | Float | Double, _) => Role::Number(0),
                _ => Role::Other(0),
            };
            let place = all.add_field(kind, metadata, field, described, role.name())?;
            match (&mut role, place) {
                (Role::Number(column) | Role::Other(column), Some(place)) => *column = place,
                // Another chunk gave the name a meaning that this one cannot have.
                (Role::Number(_) | Role::Other(_), None) => role = Role::Unused,
                _ => {}
            }
            Ok(role)
        };
        let roles = class.fields.iter().zip(declared.fields()).map(role).collect::<Result<_>>()?;
        Ok(Self { kind, class, roles })
    }
}
