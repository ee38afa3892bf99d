//! Reads and writes a file at given offsets, also if the host program may close or replace its descriptor.

use std::cell::Cell;
use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::{env, mem};

/// An arbitrary file position. It tells our descriptor from one that the host has for the same file.
const OUR_POSITION: u64 = 0x6a66_7201;

/// Who else can reach the descriptors that this thread opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptors {
    /// No other code can reach them, so a read is one system call.
    Private,
    /// The host program may close or replace them, so they are checked before each use.
    Shared,
}

/// A file that is opened again if its descriptor has been taken away.
pub(super) struct OpenFile {
    /// The path by which the file can be opened again. A temporary file has none.
    path: Option<PathBuf>,
    id: FileIdentity,
    length: u64,
    descriptors: Descriptors,
    file: Cell<Option<File>>,
}

/// Tells one file from another.
#[derive(PartialEq, Eq)]
struct FileIdentity {
    #[cfg(unix)]
    device_and_inode: (u64, u64),
}

impl OpenFile {
    pub(super) fn open(path: &Path, descriptors: Descriptors) -> io::Result<Self> {
        // Opening anything else, such as a pipe, could wait for ever.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        Self::new(File::open(path)?, Some(path.to_owned()), descriptors)
    }

    /// An empty file without a name, which goes away when it is closed.
    pub(super) fn temporary(descriptors: Descriptors) -> io::Result<Self> {
        // `/var/tmp` comes before `/tmp`, which is often held in memory.
        let preferred = env::var_os("TMPDIR").map_or_else(|| "/var/tmp".into(), PathBuf::from);
        let file = create_unnamed(&preferred).or_else(|_| create_unnamed(&env::temp_dir()))?;
        Self::new(file, None, descriptors)
    }

    fn new(mut file: File, path: Option<PathBuf>, descriptors: Descriptors) -> io::Result<Self> {
        file.seek(SeekFrom::Start(OUR_POSITION))?;
        let metadata = file.metadata()?;
        Ok(Self {
            path,
            id: FileIdentity::of(&metadata),
            length: metadata.len(),
            descriptors,
            file: Cell::new(Some(file)),
        })
    }

    /// The file's length when it was opened.
    pub(super) fn length(&self) -> u64 {
        self.length
    }

    pub(super) fn descriptors(&self) -> Descriptors {
        self.descriptors
    }

    /// Fills `buffer` with the bytes at `offset`.
    pub(super) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.with_file(|file| read_exact_at(file, offset, buffer))
    }

    /// Writes all of `bytes` at `offset` of a temporary file.
    pub(super) fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.with_file(|file| write_all_at(file, offset, bytes))
    }

    fn with_file(&self, work: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        let file = match self.take_if_ours() {
            Some(file) => file,
            None => self.open_again()?,
        };
        let result = work(&file);
        self.file.set(Some(file));
        result
    }

    /// Takes the file out. A descriptor that now belongs to the host is left open.
    fn take_if_ours(&self) -> Option<File> {
        let mut file = self.file.take()?;
        if self.descriptors == Descriptors::Private {
            return Some(file);
        }
        let is_ours = file.metadata().is_ok_and(|metadata| FileIdentity::of(&metadata) == self.id)
            && file.stream_position().is_ok_and(|position| position == OUR_POSITION);
        if !is_ours {
            mem::forget(file);
            return None;
        }
        Some(file)
    }

    fn open_again(&self) -> io::Result<File> {
        let path = self.path.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let again = Self::open(path, self.descriptors)?;
        if again.id != self.id || again.length != self.length {
            return Err(io::Error::other("it has been replaced"));
        }
        again.file.take().ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        drop(self.take_if_ours());
    }
}

impl FileIdentity {
    #[cfg_attr(not(unix), allow(unused_variables))]
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            #[cfg(unix)]
            device_and_inode: (metadata.dev(), metadata.ino()),
        }
    }
}

fn create_unnamed(folder: &Path) -> io::Result<File> {
    let path = folder.join(format!(".jfr-debug-info-{:x}", RandomState::new().hash_one(())));
    let mut options = File::options();
    options.read(true).write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(&path)?;
    fs::remove_file(&path)?;
    Ok(file)
}

#[cfg(unix)]
fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(not(unix))]
fn write_all_at(mut file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    let result = io::Write::write_all(&mut file, bytes);
    file.seek(SeekFrom::Start(OUR_POSITION))?;
    result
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
    use std::io::Read;
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn a_descriptor_of_the_host_is_neither_read_nor_closed() {
        let folder = tempfile::tempdir().unwrap();
        let ours = folder.path().join("ours");
        let other = folder.path().join("other");
        fs::write(&ours, "ours").unwrap();
        fs::write(&other, "host").unwrap();
        for (hosts_path, content) in [(&other, "host"), (&ours, "ours")] {
            // This is the state after the host has put a file of its own under our number.
            let file = OpenFile::open(&ours, Descriptors::Shared).unwrap();
            let hosts = File::open(hosts_path).unwrap();
            let number = hosts.as_raw_fd();
            let mut twin = hosts.try_clone().unwrap();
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
