//! Reads `.jfr` files: those of the `jfr` crate, the JDK, async-profiler and any other producer of
//! format 1.0, 2.0 or 2.1.
//!
//! A [`Reader`] is an iterator over a file's [`Event`]s. If you depend on `jfr`, write `jfr::read`
//! where these examples have `jfr_format::read`.
//!
//! ```no_run
//! use jfr_format::read::Reader;
//!
//! for event in Reader::open("app.jfr")?.only(["demo.RestCall"]) {
//!     let event = event?;
//!     let path: String = event.get("path")?;
//!     let size: Option<u64> = event.get("data_size")?;
//!     println!("{path} took {:?} for {size:?} bytes", event.duration());
//!
//!     for frame in event.stack_trace().iter().flat_map(|trace| trace.frames()) {
//!         println!("    {}::{}", frame.class(), frame.method());
//!     }
//! }
//! # Ok::<(), jfr_format::read::Error>(())
//! ```
//!
//! [`FromField`] lists the types that a field can be read as, and [`Event::deserialize`] fills a
//! struct of your own. [`Reader::in_time_order`] sorts the events. [`Reader::chunks`] gives the
//! event types that a file declares, and parts that can be read on several threads.
//!
//! With the Cargo feature `decompress`, an input may be packed with gzip, zip or LZ4, whatever its
//! name. Of a zip archive, every file that is a recording is read.
//!
//! # Damaged and unfinished files
//!
//! A file that is cut short or damaged gives every event that can still be read. The last item is
//! then an [`Error`] with the chunk and offset of the first fault that was found. Events can be
//! read only if their chunk's types are left, and a thread or stack trace that was lost reads as
//! null. A chunk that is still being written is read up to its last flush, which is no error.
//!
//! # Limits
//!
//! A reader holds one chunk in memory, with its types and an index of 16 bytes for each of its
//! constants (threads, stack traces, names). An event that you keep holds on to its chunk.
//! Constants are looked up only when asked for, so they never multiply.
//!
//! | what | limit | past it |
//! |---|---|---|
//! | a chunk, unpacked | 1 GiB, or [`Reader::max_chunk_size`] | an error ends that file |
//! | a chunk's types, unpacked | 256 times their size in the file, and 256 MiB | the chunk counts as damaged |
//! | structs inside structs | 32 deep | the event counts as damaged |
//! | what [`Event::deserialize`] visits | 64 deep, and 64 MiB with 32 bytes for each value | an error for that event |

mod chunk;
mod convert;
mod deserialize;
mod error;
mod event;
mod files;
mod follow;
mod reader;
mod repository;
mod stack_trace;
mod thread;
mod time_order;
mod value;

pub use chunk::{Chunk, Events};
pub use convert::FromField;
pub use error::{Error, ErrorKind};
pub use event::Event;
pub use follow::Follower;
pub use jfr_annotations::{EventType, FieldDescriptor, SourceLocation, TimeUnit, Unit};
pub use reader::{Chunks, Reader};
pub use stack_trace::{Frame, StackTrace};
pub use thread::Thread;
pub use time_order::InTimeOrder;
pub use value::{Array, Struct, Value};
