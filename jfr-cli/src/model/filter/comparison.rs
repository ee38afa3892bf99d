//! One field held against one value.

use std::cmp::Ordering;

use anyhow::{Result, bail};
use jfr_format::raw::{Class, Encoding, Metadata, Slot};
use jfr_format::read::{Event, Unit, Value};

use super::field_path::{Declared, FieldPath, FieldSearch, has_name, name_of};
use super::literal::{Literal, Number};
use super::moment::{Calendar, Moment, utc_offset};
use crate::misuse::Misuse;
use crate::type_filter::matches;
use crate::units::epoch_nanos;

#[derive(Clone, Debug)]
pub(super) struct Comparison {
    path: FieldPath,
    operator: Operator,
    literal: Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Matches,
}

/// How a comparison suits the types that it was tried on.
#[derive(Debug, Default)]
pub(super) struct Fit {
    search: FieldSearch,
    suits_any: bool,
    /// What is wrong with it for the first type that has its field.
    objection: Option<String>,
}

impl Operator {
    pub(super) fn from_sign(sign: &str) -> Option<Self> {
        Some(match sign {
            "=" | "==" => Self::Equal,
            "!=" => Self::Unequal,
            "<" => Self::Less,
            "<=" => Self::AtMost,
            ">" => Self::Greater,
            ">=" => Self::AtLeast,
            "~" => Self::Matches,
            _ => return None,
        })
    }

    fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
            Self::Matches => false,
        }
    }

    fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::Unequal)
    }
}

impl Comparison {
    pub(super) fn path(&self) -> &FieldPath {
        &self.path
    }

    pub(super) fn new(path: FieldPath, operator: Operator, literal: Literal) -> Self {
        Self { path, operator, literal }
    }

    /// Its value, if that can be a time.
    pub(super) fn moment(&self) -> Option<&Moment> {
        self.literal.moment.as_ref()
    }

    pub(super) fn holds(&self, event: &Event, calendar: &Calendar) -> bool {
        self.path.any(event.as_struct(), |slot, value| match (slot, value) {
            (None, _) | (_, Value::Null) if self.literal.is_null => {
                self.operator == Operator::Equal
            }
            (None, _) | (_, Value::Null) => self.operator == Operator::Unequal,
            _ if self.literal.is_null => self.operator == Operator::Unequal,
            (_, Value::String(text)) => self.holds_for_text(&text),
            (_, Value::Char(c)) => self.holds_for_text(c.encode_utf8(&mut [0; 4])),
            (_, Value::Struct(fields)) => match name_of(fields) {
                Some(name) => self.holds_for_text(&name),
                None => self.operator == Operator::Unequal && has_name(fields.class()),
            },
            (Some(slot), value) => {
                self.order(slot, &value, calendar).is_some_and(|order| self.operator.accepts(order))
            }
        })
    }

    fn holds_for_text(&self, text: &str) -> bool {
        match self.operator {
            Operator::Matches => matches(&self.literal.pattern, &text.chars().collect::<Vec<_>>()),
            operator => operator.accepts(text.cmp(&self.literal.text)),
        }
    }

    fn order(&self, slot: Slot<'_>, value: &Value<'_>, calendar: &Calendar) -> Option<Ordering> {
        let (unit, literal) = (slot.field.unit, &self.literal);
        let number = match (value, unit) {
            (Value::Bool(flag), _) => return Some(flag.cmp(&literal.flag?)),
            (Value::Time(time), _) => {
                let moment = self.moment()?.resolve(calendar, utc_offset(slot.chunk));
                return Some(epoch_nanos(*time).cmp(&moment));
            }
            // At the field's own precision, or a recorded 0.1 would not equal a typed one.
            (Value::Float(real), _) => {
                return real.partial_cmp(&(literal.number(unit)?.real() as f32));
            }
            (Value::Double(real), _) => Number::Real(*real),
            (Value::Duration(span), _) => Number::Whole(span.as_nanos().cast_signed()),
            (Value::Int(negative), Some(Unit::Timespan(step))) => {
                let span = slot.chunk.clock().timespan(negative.checked_neg()?, step)?;
                Number::Whole(-span.as_nanos().cast_signed())
            }
            (Value::Int(whole), _) => Number::Whole((*whole).into()),
            (Value::Unsigned(whole), _) => Number::Whole((*whole).into()),
            _ => return None,
        };
        number.compare(literal.number(unit)?)
    }

    /// Notes in `fit` how it suits this event type.
    pub(super) fn try_on(&self, metadata: &Metadata, class: &Class, fit: &mut Fit) {
        let Some(field) = fit.search.look_in(&self.path, metadata, class) else { return };
        match self.objection(metadata, field) {
            Some(objection) => _ = fit.objection.get_or_insert_with(|| objection.to_owned()),
            None => fit.suits_any = true,
        }
    }

    pub(super) fn judge(&self, fit: &Fit) -> Result<()> {
        if let Some(objection) = fit.objection.as_ref().filter(|_| !fit.suits_any) {
            bail!(Misuse(format!(
                "`{}` cannot be compared with `{}`: {objection}",
                self.path, self.literal.text
            )));
        }
        fit.search.judge(&self.path)
    }

    fn objection(&self, metadata: &Metadata, declared: Declared<'_>) -> Option<&'static str> {
        let (literal, unit) = (&self.literal, declared.field.unit);
        let (suits, advice) = match declared.encoding {
            _ if declared.lists > 1 => (false, "it is in a list within a list"),
            _ if literal.is_null => (self.operator.is_equality(), "null goes with = and != only"),
            Encoding::String | Encoding::Char => return None,
            Encoding::Struct(class) => {
                (has_name(&metadata[class]), "it has fields of its own; name one after a dot")
            }
            _ if self.operator == Operator::Matches => (false, "~ is for text"),
            Encoding::Boolean => (literal.flag.is_some(), "write true or false"),
            _ if matches!(unit, Some(Unit::Timestamp(_))) => {
                (literal.moment.is_some(), "write a time, such as 15:00 or 2025-03-01T14:00:00Z")
            }
            _ => (literal.number(unit).is_some(), number_advice(unit)),
        };
        (!suits).then_some(advice)
    }
}

fn number_advice(unit: Option<Unit>) -> &'static str {
    match unit {
        Some(Unit::Timespan(_)) => {
            "write a timespan with one of ns, us, ms, s, m, h, d, such as 5ms"
        }
        Some(Unit::Bytes | Unit::BytesPerSecond | Unit::Bits | Unit::BitsPerSecond) => {
            "write a number, or a size such as 2MB"
        }
        Some(Unit::Percentage) => "write a percentage, such as 50%",
        _ => "write a number without a unit",
    }
}
