//! Tells apart the copies of the runtime in one process, such as those of a program and its plugin.
//!
//! Copies share no static, so each leaves a marker where all can see it: a page of `/dev/zero`,
//! mapped at an offset that stands for a number, which `/proc/self/maps` lists. A marker holds no
//! descriptor, and a child of `fork` does not inherit it. Other versions of the crate look for the
//! same offsets, so these must never change.
//!
//! Where markers cannot be made or seen, each copy takes itself for the first.

use crate::base::{PerProcess, SetOnce};

/// The copy's number among those that have called `jfr::init`, from 1. The first has the control
/// socket, and the file that `JFR_START` names.
pub fn number_at_init() -> u32 {
    static NUMBER: PerProcess<SetOnce<u32>> = PerProcess::new();
    // Taken now, so that the two numbers agree unless a copy records without `init`.
    number_in_file_names();
    *NUMBER.get_or_init(SetOnce::new).get_or_init(|| take_number(0x6a00_0000))
}

/// The copy's number among those that may write a file under a default name, from 1.
pub(crate) fn number_in_file_names() -> u32 {
    static NUMBER: PerProcess<SetOnce<u32>> = PerProcess::new();
    *NUMBER.get_or_init(SetOnce::new).get_or_init(|| take_number(0x6b00_0000))
}

#[cfg(not(target_os = "linux"))]
fn take_number(_: u64) -> u32 {
    1
}

/// Takes the lowest number that has no marker in the series that begins at the offset `series`.
/// The caller holds forks up, so that no child inherits a marker that is half made.
#[cfg(target_os = "linux")]
fn take_number(series: u64) -> u32 {
    crate::base::descriptors::run(|| marker::take_lowest(series)).unwrap_or(1)
}

#[cfg(target_os = "linux")]
mod marker {
    use std::fs::File;
    use std::io::{self, BufRead, BufReader};

    use memmap2::{Advice, MmapOptions, MmapRaw};

    /// The distance between two numbers' offsets, which is a multiple of every page size.
    const STEP: u64 = 64 << 10;

    /// How many numbers a series has.
    const NUMBERS: u32 = 256;

    pub(super) fn take_lowest(series: u64) -> io::Result<u32> {
        for number in 1..NUMBERS {
            let offset = series + u64::from(number) * STEP;
            while count(offset)? == 0 {
                let marker = create(offset)?;
                // Of two copies that race, at least one sees the other's marker, and removes its own.
                if count(offset)? <= 1 {
                    std::mem::forget(marker);
                    return Ok(number);
                }
            }
        }
        Ok(NUMBERS)
    }

    fn create(offset: u64) -> io::Result<MmapRaw> {
        let zeros = File::options().read(true).write(true).open("/dev/zero")?;
        let marker = MmapOptions::new().offset(offset).len(1).map_raw(&zeros)?;
        marker.advise(Advice::DontFork)?;
        Ok(marker)
    }

    fn count(offset: u64) -> io::Result<usize> {
        let offset = format!("{offset:08x}");
        let mut count = 0;
        for line in BufReader::new(File::open("/proc/self/maps")?).split(b'\n') {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            // The fields are range, permissions, offset, device, inode and path.
            let mut fields = line.split_ascii_whitespace();
            if fields.nth(2) == Some(&offset) && fields.nth(2) == Some("/dev/zero") {
                count += 1;
            }
        }
        Ok(count)
    }

    #[test]
    fn copies_that_race_get_different_numbers() {
        let start = std::sync::Barrier::new(8);
        let take = || {
            start.wait();
            take_lowest(0x6c00_0000).unwrap()
        };
        let mut numbers = std::thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(take)).map(|thread| thread.join().unwrap())
        });
        numbers.sort_unstable();
        assert_eq!(numbers, [1, 2, 3, 4, 5, 6, 7, 8]);
    }
}
