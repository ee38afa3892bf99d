//! An open file or socket of the recorder, which any thread may hold, use and drop.

use std::fs::File;
use std::io::{self, Write};

use super::{run, uses_private_table};
use crate::base::os::{self, Descriptor, DescriptorId};
use crate::base::{Lock, Process};

/// The recorder's descriptors in the program's table. A child of `fork` must not keep them: it would
/// hold their locks, their room on the disk or their clients after its parent has died.
static IN_PROGRAMS_TABLE: Lock<Vec<DescriptorId>> = Lock::new(Vec::new());

/// An open file or socket that is used and closed only while its number still leads to it.
#[derive(Debug)]
pub struct OwnDescriptor<T: Descriptor + Send> {
    /// `None` only during `drop`.
    opened: Option<T>,
    /// The file that the number led to when it was opened. `None` in the private table, where
    /// nothing needs checking.
    id: Option<DescriptorId>,
    owner: Process,
}

impl<T: Descriptor + Send> OwnDescriptor<T> {
    /// Runs `open` as [`run`] does, and takes what it has opened.
    pub fn open(open: impl FnOnce() -> io::Result<T> + Send) -> io::Result<Self> {
        let owner = Process::current();
        run(|| {
            if uses_private_table() {
                return Ok(Self { opened: Some(open()?), id: None, owner });
            }
            let opened = open()?;
            let id = DescriptorId::of(&opened)?;
            IN_PROGRAMS_TABLE.lock().push(id);
            Ok(Self { opened: Some(opened), id: Some(id), owner })
        })
    }

    /// Runs `work` with the descriptor, as [`run`] does. Fails if the program has closed it.
    pub fn with<R: Send>(&self, work: impl FnOnce(&T) -> io::Result<R> + Send) -> io::Result<R>
    where
        T: Sync,
    {
        run(|| work(self.get()?))
    }

    /// Lends the descriptor for one use. Fails if the program has closed it.
    ///
    /// # Panics
    ///
    /// If the descriptor is in another table than the one that this thread uses.
    pub fn get(&self) -> io::Result<&T> {
        assert_eq!(self.id.is_none(), uses_private_table(), "it is in another thread's table");
        match &self.opened {
            Some(opened) if self.is_open() => Ok(opened),
            _ => Err(io::Error::other("the program has closed the recorder's descriptor")),
        }
    }

    /// Lends the descriptor for any number of uses, if both it and this thread are in the private table.
    pub(crate) fn get_private(&self) -> Option<&T> {
        self.opened.as_ref().filter(|_| self.id.is_none() && uses_private_table())
    }

    /// Whether the descriptor's number still leads to the file or socket that was opened.
    pub fn is_open(&self) -> bool {
        self.owner.is_current() && self.id.is_none_or(DescriptorId::is_current)
    }

    /// Whether both descriptors are known to have been opened on one file.
    pub(super) fn has_file_of(&self, other: &Self) -> bool {
        self.id.zip(other.id).is_some_and(|(own, other)| own.has_file_of(other))
    }
}

impl<T: Descriptor + Send> Drop for OwnDescriptor<T> {
    fn drop(&mut self) {
        if let Some(id) = self.id.filter(|_| self.owner.is_current()) {
            let mut all = IN_PROGRAMS_TABLE.lock();
            if let Some(index) = all.iter().position(|&other| other == id) {
                all.swap_remove(index);
            }
        }
        let opened = self.opened.take();
        if self.is_open() {
            run(|| drop(opened));
        } else {
            std::mem::forget(opened);
        }
    }
}

impl Write for &OwnDescriptor<File> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with(|mut file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Closes the parent's descriptors in a child of `fork`. The child does not inherit the private table,
/// so only those in the program's table need closing.
pub(crate) fn close_inherited() {
    for id in std::mem::take(&mut *IN_PROGRAMS_TABLE.lock()) {
        os::close_inherited(id);
    }
}
