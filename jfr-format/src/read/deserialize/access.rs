//! Hands serde the fields of a struct and the elements of an array, within a budget.

use std::cell::Cell;

use serde_core::de::value::BorrowedStrDeserializer;
use serde_core::de::{DeserializeSeed, MapAccess, SeqAccess};

use super::{SerdeError, SlotDeserializer};
use crate::raw::Slot;
use crate::read::ErrorKind;

const MAX_DEPTH: u32 = 64;
pub(super) const MAX_BYTES: usize = 64 << 20;
/// About what a value takes in a tree such as `serde_json::Value`.
const BYTES_PER_VALUE: usize = 32;

/// What one event may still cost. Constants can refer to each other in a circle, or many times
/// over, so the size of the file sets no bound.
#[derive(Clone, Copy)]
pub(super) struct VisitBudget<'b> {
    bytes: &'b Cell<usize>,
    depth: u32,
}

impl<'b> VisitBudget<'b> {
    pub(super) fn new(bytes: &'b Cell<usize>) -> Self {
        Self { bytes, depth: MAX_DEPTH }
    }

    pub(super) fn spend(self, bytes: usize) -> Result<(), SerdeError> {
        let left = self.bytes.get().checked_sub(bytes);
        self.bytes.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(|| {
            let message = format!("the event unfolds to more than {} MiB", MAX_BYTES >> 20);
            SerdeError::new(ErrorKind::TooLarge, message)
        })
    }

    fn deeper(self) -> Result<Self, SerdeError> {
        let depth = self.depth.checked_sub(1).ok_or_else(|| {
            SerdeError::new(ErrorKind::TooLarge, format!("values nest more than {MAX_DEPTH} deep"))
        })?;
        Ok(Self { depth, ..self })
    }
}

/// The slots of a struct or an array.
pub(super) struct Children<'de, 'b, I> {
    slots: I,
    current: Option<Slot<'de>>,
    given: usize,
    budget: VisitBudget<'b>,
}

impl<'de, 'b, I: Iterator<Item = Slot<'de>>> Children<'de, 'b, I> {
    pub(super) fn new(slots: I, budget: VisitBudget<'b>) -> Result<Self, SerdeError> {
        Ok(Self { slots, current: None, given: 0, budget: budget.deeper()? })
    }

    /// Refuses an array that is longer than the tuple that it was read into.
    pub(super) fn expect_len(&self, len: usize) -> Result<(), SerdeError> {
        if self.given == len {
            return Ok(());
        }
        let message = format!("found {len} elements, expected {}", self.given);
        Err(SerdeError::new(ErrorKind::WrongType, message))
    }

    fn advance(&mut self) -> Result<Option<Slot<'de>>, SerdeError> {
        let Some(slot) = self.slots.next() else { return Ok(None) };
        // Stepping over a value takes time, even if nobody wants it.
        let stepped = self.current.replace(slot).map_or(0, |last| slot.offset - last.offset);
        self.budget.spend(BYTES_PER_VALUE + stepped)?;
        self.given += 1;
        Ok(Some(slot))
    }
}

impl<'de, I: Iterator<Item = Slot<'de>>> MapAccess<'de> for Children<'de, '_, I> {
    type Error = SerdeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, SerdeError> {
        let Some(slot) = self.advance()? else { return Ok(None) };
        self.budget.spend(slot.field.name.len())?;
        seed.deserialize(BorrowedStrDeserializer::new(&slot.field.name)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, SerdeError> {
        let slot = self.current.expect("serde asks for a key before its value");
        let value = seed.deserialize(SlotDeserializer { slot, budget: self.budget });
        value.map_err(|failure| failure.in_field(&slot.field.name))
    }
}

impl<'de, I: Iterator<Item = Slot<'de>>> SeqAccess<'de> for Children<'de, '_, I> {
    type Error = SerdeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, SerdeError> {
        let Some(slot) = self.advance()? else { return Ok(None) };
        let value = seed.deserialize(SlotDeserializer { slot, budget: self.budget });
        value.map(Some).map_err(|failure| failure.in_element(self.given - 1))
    }
}
