//! The file of the buffers, on Linux.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

use jfr_format::leftovers::layout::Region;
use memmap2::{Advice, MmapOptions, MmapRaw};

use crate::base::descriptors::{KeptFile, OwnDescriptor};
use crate::base::os::{self, unnamed};

#[derive(Debug)]
pub(super) struct SharedFile {
    file: KeptFile,
    /// Holds the lock. A mapping would keep a lock on `file` alive in a child of `fork`.
    locked: KeptFile,
}

impl SharedFile {
    /// Creates a locked, sparse file. Where the file system allows, the file has no name yet.
    pub(super) fn create(path: &Path, size: usize) -> io::Result<Self> {
        // Going past `ulimit -f` would raise a signal. Notes come on top of the size.
        if os::largest_file() < size as u64 + Region::NOTES_SIZE as u64 {
            return Err(ErrorKind::FileTooLarge.into());
        }
        path.ancestors().try_for_each(os::refuse_planted_link)?;
        let folder = path.parent().unwrap_or(path);
        let (file, locked) = open_twice(|| unnamed::create(folder), unnamed::path_of)
            .or_else(|_| open_twice(|| os::create_private_file(path), |_| path.to_owned()))?;
        let this = Self { file: KeptFile::new(file, path), locked: KeptFile::new(locked, path) };
        this.locked.lock()?;
        this.file.with(|file| file.set_len(size as u64))?;
        Ok(this)
    }

    pub(super) fn map(&self, size: usize) -> io::Result<MmapRaw> {
        self.file.with(|file| MmapOptions::new().len(size).map_raw(file))
    }

    /// Has the file system make room for these pages of a mapping, and maps them in one step. Where
    /// touching them would raise SIGBUS, it fails.
    ///
    /// It uses no descriptor, since any thread that commits may call it.
    pub(super) fn reserve(map: &MmapRaw, range: Range<usize>) -> io::Result<()> {
        match map.advise_range(Advice::PopulateWrite, range.start, range.len()) {
            Err(cause) if cause.raw_os_error() == Some(libc::EINVAL) => touch_pages(map, range),
            populated => populated,
        }
    }

    /// Puts private zeros in the place of a part of a mapping, and says whether that has worked.
    ///
    /// # Safety
    ///
    /// The range must be whole pages of a mapping of ours, whose contents nothing relies on.
    pub(super) unsafe fn make_private(start: *mut u8, len: usize) -> bool {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the caller vouches for the range.
        unsafe {
            libc::mmap(start.cast(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0)
                != libc::MAP_FAILED
        }
    }

    pub(super) fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.with(|file| os::write_at(file, offset, bytes))
    }

    /// Lets the file outlive the process. Fails if the file had its name, and somebody has removed
    /// it.
    pub(super) fn give_name(&self) -> io::Result<()> {
        // Any use takes the lock again, if the program has closed the descriptor that held it.
        if self.locked.with(os::has_name)? {
            return Ok(());
        }
        self.file.with(|file| unnamed::give_name(file, self.file.path()))
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        fs::remove_file(self.file.path())
    }
}

/// The file is dropped only if it could not be set up.
impl Drop for SharedFile {
    fn drop(&mut self) {
        _ = self.remove();
    }
}

/// Creates a file, and opens it a second time under the name that `name_of` gives.
fn open_twice(
    create: impl FnOnce() -> io::Result<File> + Send,
    name_of: impl FnOnce(&File) -> PathBuf + Send,
) -> io::Result<(OwnDescriptor<File>, OwnDescriptor<File>)> {
    let first = OwnDescriptor::open(create)?;
    let second = first.with(|file| OwnDescriptor::open(|| File::open(name_of(file))))?;
    Ok((first, second))
}

/// Does what `Advice::PopulateWrite` does, on Linux before 5.14. The kernel adds 0 to a word of each
/// page, which is a write that changes nothing, and gives an error in place of SIGBUS.
fn touch_pages(map: &MmapRaw, range: Range<usize>) -> io::Result<()> {
    const SMALLEST_PAGE: usize = 4096;
    let call = libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG;
    let add_zero = libc::FUTEX_OP_ADD << 28;
    assert!(range.end <= map.len());
    for offset in range.step_by(SMALLEST_PAGE) {
        let word = map.as_mut_ptr().wrapping_add(offset);
        // SAFETY: the word is aligned and within the mapping, and the kernel's write is atomic.
        if unsafe { libc::syscall(libc::SYS_futex, word, call, 0, 0_usize, word, add_zero) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn touching_pages_changes_nothing_and_fails_where_a_write_would_raise_a_signal() {
        let file = unnamed::create(&std::env::temp_dir()).unwrap();
        os::write_at(&file, 0, &[7; 64 << 10]).unwrap();
        let map = MmapOptions::new().len(256 << 10).map_raw(&file).unwrap();
        touch_pages(&map, 0..64 << 10).unwrap();
        let mut bytes = vec![0; 64 << 10];
        assert_eq!(os::read_at(&file, 0, &mut bytes).unwrap(), bytes.len());
        assert_eq!(bytes, [7; 64 << 10]);
        let past_the_end = touch_pages(&map, 0..256 << 10).unwrap_err();
        assert_eq!(past_the_end.raw_os_error(), Some(libc::EFAULT));
    }
}
