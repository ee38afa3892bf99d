//! Turns types, events and stacks into the records of a chunk.

mod class_name;
mod encoder;
mod frame;
mod keys;
mod metadata;
mod methods;
mod pools;
mod record;
mod schema;

pub(crate) use class_name::{loader_of, package_of};
pub use encoder::{Encode, Encoder, EventHead, Fields, NeedsRoom, STRING_LIMIT, put_event};
pub use frame::{Frame, FrameKind};
pub use keys::{ThreadKey, TypeId};
pub use metadata::{metadata_record, metadata_record_with_ids};
pub use methods::{FrameRef, Methods};
pub use pools::Pools;
pub(crate) use pools::{DESCRIPTOR, FRAME_TYPES};
pub use record::Payload;
pub(crate) use record::StringTag;
pub(crate) use schema::FEWEST_CLASSES;
pub use schema::SOURCE_LOCATION;
