//! Opens a recording, and goes through it chunk by chunk.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::iter::FusedIterator;
use std::path::Path;

use super::files::InputFiles;
use super::{Chunk, Error, Event, EventType, Events, InTimeOrder};

/// Says whether the events of a type are wanted.
pub(super) type TypeFilter = Box<dyn FnMut(&EventType) -> bool + Send>;

/// An iterator over the events of a recording, in file order.
///
/// That is not the order of their times: each thread's events come in batches, which
/// [`Self::in_time_order`] sorts. If anything could not be read, the last item is an error.
///
/// ```no_run
/// use jfr_format::read::Reader;
///
/// let mut total = 0;
/// for event in Reader::open("app.jfr")?.only(["jdk.SocketRead"]) {
///     total += event?.get::<u64>("bytesRead")?;
/// }
/// # Ok::<(), jfr_format::read::Error>(())
/// ```
#[must_use = "a reader does nothing until it is iterated"]
pub struct Reader<R: Read = File> {
    source: InputFiles<R>,
    filters: Vec<TypeFilter>,
    current: Option<Events>,
    /// The first fault, kept until all that can be read has been given.
    damage: Option<Error>,
}

impl Reader {
    /// Opens a recording, or a repository: a folder with one `*.jfr` file for each chunk.
    ///
    /// A repository gives the chunks that it holds now, in the order of their start, and leaves out
    /// any that its producer deletes before their turn. The folder above it will do as well, if
    /// that holds the repository of just one process.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or the folder is no repository. What is wrong with the content
    /// shows when it is read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        InputFiles::open(path.as_ref()).map(Self::from_source)
    }
}

impl<'a> Reader<&'a [u8]> {
    /// Reads a recording that is in memory.
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Self::new(bytes)
    }
}

impl<R: Read> Reader<R> {
    /// Reads from any input, such as a pipe. It needs no buffer of its own.
    ///
    /// ```
    /// use jfr_format::read::Reader;
    ///
    /// let error = Reader::new("plain text".as_bytes()).next().unwrap().unwrap_err();
    /// assert_eq!(error.to_string(), "the input is not a flight recording");
    /// ```
    pub fn new(input: R) -> Self {
        Self::from_source(InputFiles::from_input(input))
    }

    fn from_source(source: InputFiles<R>) -> Self {
        Self { source, filters: Vec::new(), current: None, damage: None }
    }

    /// Gives only events of the types with these full names, and steps over the rest undecoded.
    pub fn only(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names: HashSet<_> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
        self.only_where(move |event_type| names.contains(event_type.name()))
    }

    /// Gives only events of the types that `wanted` accepts. It is asked once for each type in
    /// each chunk. Each call of this or [`Self::only`] narrows the choice further.
    pub fn only_where(mut self, wanted: impl FnMut(&EventType) -> bool + Send + 'static) -> Self {
        let mut wanted = Box::new(wanted);
        if let Some(events) = &mut self.current {
            events.narrow(&mut wanted);
        }
        self.filters.push(wanted);
        self
    }

    /// Sets the size of the largest chunk that is read, in place of 1 GiB. It cannot exceed 4 GiB.
    pub fn max_chunk_size(mut self, bytes: u64) -> Self {
        self.source.set_max_size(bytes);
        self
    }

    /// Gives the events in the order of their [end times](Event::end_time), and those that ended
    /// together in file order. A long event lies in the chunk where it ended, so sorting by start
    /// would take the whole file.
    ///
    /// Two chunks are merged at a time, with an index of 16 bytes for each of their events. So the
    /// order is exact unless an event ended before one that lies two or more chunks earlier, as
    /// when a file joins two recordings of the same time. Such an event comes late, but is not lost.
    ///
    /// ```no_run
    /// use jfr_format::read::Reader;
    ///
    /// for event in Reader::open("app.jfr")?.only(["demo.RestCall"]).in_time_order() {
    ///     println!("{:?}", event?.end_time());
    /// }
    /// # Ok::<(), jfr_format::read::Error>(())
    /// ```
    pub fn in_time_order(self) -> InTimeOrder<R> {
        InTimeOrder::new(self)
    }

    /// Gives the chunks that have not been begun, each with all its types and events.
    ///
    /// ```no_run
    /// use jfr_format::read::Reader;
    ///
    /// for chunk in Reader::open("app.jfr")?.chunks() {
    ///     for event_type in chunk?.event_types() {
    ///         println!("{event_type}");
    ///     }
    /// }
    /// # Ok::<(), jfr_format::read::Error>(())
    /// ```
    pub fn chunks(self) -> Chunks<R> {
        Chunks { source: self.source, latest: None, damage: None }
    }

    /// The next event, unless the current chunk has no more.
    #[inline(always)]
    pub(super) fn next_in_chunk(&mut self) -> Option<Event> {
        self.current.as_mut().and_then(Events::next_event)
    }

    /// Moves on to the next chunk, if there is one.
    #[cold]
    pub(super) fn advance(&mut self) -> bool {
        if let Some((damage, chunk)) = self.current.take().map(Events::finish) {
            self.damage = self.damage.take().or(damage);
            if let Some(chunk) = chunk {
                self.source.recycle(chunk);
            }
        }
        match self.source.next() {
            Some(Ok(chunk)) => {
                let wanted = |each: &_| self.filters.iter_mut().all(|filter| filter(each));
                self.current = Some(Chunk::from(chunk).events_where(wanted));
            }
            Some(Err(error)) => {
                self.damage.get_or_insert(error);
            }
            None => {}
        }
        self.current.is_some()
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Event, Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(event) = self.next_in_chunk() {
                return Some(Ok(event));
            }
            if !self.advance() {
                return self.damage.take().map(Err);
            }
        }
    }
}

impl<R: Read> FusedIterator for Reader<R> {}

impl<R: Read> fmt::Debug for Reader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}

/// An iterator over the chunks of a recording.
///
/// A damaged chunk is given too, with what could be read of it. The last item is then an error,
/// unless the damage is in events alone: [`Chunk::events`] finds that.
#[must_use = "a reader does nothing until it is iterated"]
pub struct Chunks<R: Read = File> {
    source: InputFiles<R>,
    /// The chunk that was given last. If the caller has dropped it by the next call, the next chunk
    /// reuses its memory and types.
    latest: Option<Chunk>,
    damage: Option<Error>,
}

impl<R: Read> Chunks<R> {
    /// How many bytes of the input have been read, and how many it has if that is known.
    #[doc(hidden)]
    pub fn progress(&self) -> (u64, Option<u64>) {
        self.source.progress()
    }
}

impl<R: Read> Iterator for Chunks<R> {
    type Item = Result<Chunk, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(chunk) = self.latest.take().and_then(Chunk::into_raw) {
            self.source.recycle(chunk);
        }
        match self.source.next() {
            Some(Ok(chunk)) => {
                self.damage = self.damage.take().or_else(|| chunk.damage().cloned());
                Some(Ok(self.latest.insert(chunk.into()).clone()))
            }
            Some(Err(error)) => Some(Err(self.damage.take().unwrap_or(error))),
            None => self.damage.take().map(Err),
        }
    }
}

impl<R: Read> FusedIterator for Chunks<R> {}

impl<R: Read> fmt::Debug for Chunks<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunks").finish_non_exhaustive()
    }
}
