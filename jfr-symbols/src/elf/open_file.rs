//! Reads a file through a descriptor that the host program may close or replace at any time.

use std::cell::Cell;
use std::fs::{File, Metadata};
use std::io::{self, Seek, SeekFrom};
use std::mem;
use std::path::{Path, PathBuf};

/// An arbitrary file position. It tells our descriptor from one that the host has for the same file.
const OUR_POSITION: u64 = 0x6a66_7201;

/// A file that is opened again if its descriptor has been taken away.
pub(super) struct OpenFile {
    path: PathBuf,
    id: FileId,
    file: Cell<Option<File>>,
}

/// Tells one file from another.
#[derive(PartialEq, Eq)]
struct FileId {
    length: u64,
    #[cfg(unix)]
    device_and_inode: (u64, u64),
}

impl OpenFile {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let (file, id) = open_regular_file(path)?;
        Ok(Self { path: path.to_owned(), id, file: Cell::new(Some(file)) })
    }

    pub(super) fn length(&self) -> u64 {
        self.id.length
    }

    /// Fills `buffer` with the bytes at `offset`.
    pub(super) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let file = match self.take_if_ours() {
            Some(file) => file,
            None => self.open_again()?,
        };
        let result = read_exact_at(&file, offset, buffer);
        self.file.set(Some(file));
        result
    }

    /// Takes the file out. A descriptor that now belongs to the host is left open.
    fn take_if_ours(&self) -> Option<File> {
        let mut file = self.file.take()?;
        let is_ours = file.metadata().is_ok_and(|metadata| FileId::of(&metadata) == self.id)
            && file.stream_position().is_ok_and(|position| position == OUR_POSITION);
        if !is_ours {
            mem::forget(file);
            return None;
        }
        Some(file)
    }

    fn open_again(&self) -> io::Result<File> {
        let (file, id) = open_regular_file(&self.path)?;
        if id != self.id {
            return Err(io::Error::other("it has been replaced"));
        }
        Ok(file)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        drop(self.take_if_ours());
    }
}

impl FileId {
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            length: metadata.len(),
            #[cfg(unix)]
            device_and_inode: (metadata.dev(), metadata.ino()),
        }
    }
}

fn open_regular_file(path: &Path) -> io::Result<(File, FileId)> {
    // Opening anything else, such as a pipe, could wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(OUR_POSITION))?;
    let id = FileId::of(&file.metadata()?);
    Ok((file, id))
}

#[cfg(unix)]
fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(not(unix))]
fn read_exact_at(mut file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    let result = io::Read::read_exact(&mut file, buffer);
    file.seek(SeekFrom::Start(OUR_POSITION))?;
    result
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::io::Read;
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn a_descriptor_of_the_host_is_neither_read_nor_closed() {
        let folder = tempfile::tempdir().unwrap();
        let (ours, other) = (folder.path().join("ours"), folder.path().join("other"));
        fs::write(&ours, "ours").unwrap();
        fs::write(&other, "host").unwrap();
        for (hosts_path, content) in [(&other, "host"), (&ours, "ours")] {
            // This is the state after the host has put a file of its own under our number.
            let file = OpenFile::open(&ours).unwrap();
            let hosts = File::open(hosts_path).unwrap();
            let (number, mut twin) = (hosts.as_raw_fd(), hosts.try_clone().unwrap());
            file.file.set(Some(hosts));

            let mut bytes = [0; 4];
            file.read_at(0, &mut bytes).unwrap();
            assert_eq!(&bytes, b"ours");
            drop(file);

            twin.read_exact(&mut bytes).unwrap();
            assert_eq!(bytes, content.as_bytes());
            assert_eq!(fs::metadata(format!("/dev/fd/{number}")).unwrap().len(), 4);
        }
    }
}
