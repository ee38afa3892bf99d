//! The recorder's file descriptors, which are kept apart from the program's.
//!
//! A program may close descriptors that it did not open, put other files under their numbers, or use
//! up its limit. None of that may reach the recorder's files, and the recorder must never reach the
//! program's. So on Linux the recorder has a *private table* of descriptors. Each thread uses one of
//! the two tables for its whole life:
//!
//! - Threads from [`spawn`] use the private table. They must not run the program's code, such as its
//!   logger, since that would find our files under the numbers of its own.
//! - All others use the program's table, also those from [`crate::base::descriptors::spawn_for_programs_code`].
//!
//! A thread has work done in the other table with [`run`], [`run_long`] or [`run_programs_code`].
//!
//! Where there is no private table, all threads use the program's, and those functions only call
//! their argument. An [`OwnDescriptor`] then checks before each use that its number still leads to
//! its file, and a [`KeptFile`] is opened again if it does not.

mod proxy;
mod kept_file;
mod own;
mod table;

use std::cell::Cell;
use std::io::{self, Write};
use std::thread::JoinHandle;

use self::proxy::Keeper;
pub use self::kept_file::KeptFile;
pub use self::own::OwnDescriptor;
pub(crate) use self::own::close_inherited;
use crate::base::config::budget::Code;
use crate::base::fork::gate::NewThread;
use crate::base::{Lock, PerProcess, os};

thread_local! {
    static USES_PRIVATE_TABLE: Cell<bool> = const { Cell::new(false) };
}

static KEEPERS: PerProcess<Option<Keepers>> = PerProcess::new();

#[derive(Clone, Copy, PartialEq, Eq)]
enum Table {
    Private,
    Program,
}

/// A thread in each table. A new thread gets the table of the thread that starts it, so only these
/// can start one for a thread of the other table.
struct Keepers {
    private: Keeper,
    program: Keeper,
}

impl Keepers {
    /// Starts them at the first call. `None` if this process can have no private table.
    fn get() -> Option<&'static Self> {
        static STARTING: Lock<()> = Lock::new(());
        if let Some(keepers) = KEEPERS.get() {
            return keepers.as_ref();
        }
        os::keep_loaded();
        let _starting = STARTING.lock();
        KEEPERS.get_or_init(|| Self::start().ok()).as_ref()
    }

    fn start() -> io::Result<Self> {
        if !table::MAY_BE_PRIVATE {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let private = Keeper::start("jfr-files")?;
        private.run(table::make_private)?;
        private.run(|| USES_PRIVATE_TABLE.set(true));
        Ok(Self { private, program: Keeper::start("jfr-spawner")? })
    }

    /// The keeper of `table`, unless this thread can use that table itself.
    fn needed_for(table: Table) -> Option<&'static Keeper> {
        match (table, uses_private_table()) {
            (Table::Private, false) => Some(&Self::get()?.private),
            (Table::Program, true) => Some(&Self::get()?.program),
            _ => None,
        }
    }
}

/// Whether this thread uses the private table, and so must not run the program's code.
pub fn uses_private_table() -> bool {
    USES_PRIVATE_TABLE.get()
}

/// Runs brief `work` where it can use the recorder's descriptors.
///
/// One thread does all such work in turn. So `work` must not wait for a client, a pipe or one of the
/// recorder's locks.
pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match Keepers::needed_for(Table::Private) {
        Some(keeper) => keeper.run(work),
        None => work(),
    }
}

/// Runs brief `work` as [`run`] does, but in the program's table until there is a private one. It is
/// for the work that decides whether a thread may start.
#[cfg(target_os = "linux")]
pub(crate) fn run_without_new_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if KEEPERS.get().is_some() { run(work) } else { work() }
}

/// Writes a line to the program's standard error, from a thread of either table.
pub(crate) fn print_error(line: &str) {
    let print = || _ = writeln!(io::stderr(), "{line}");
    match Keepers::needed_for(Table::Program) {
        Some(keeper) => keeper.run(print),
        None => print(),
    }
}

/// Runs `work`, which may take any time, where it can use the recorder's descriptors.
///
/// It gets a thread of its own. If there is none to be had, it takes its turn as with [`run`].
pub(crate) fn run_long<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let Some(keeper) = Keepers::needed_for(Table::Private) else { return work() };
    proxy::run_on_new_thread(spawn, "jfr-writer", work)
        .unwrap_or_else(|(work, _)| keeper.run(work))
}

/// Runs `work`, which may call the program's code, on a thread that uses the program's descriptors.
/// If it takes a new thread, that has this name.
pub fn run_programs_code<T: Send>(name: &str, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    if !uses_private_table() {
        return Ok(work());
    }
    proxy::run_on_new_thread(spawn_for_programs_code, name, work).map_err(|(_, cause)| cause)
}

/// Starts a thread that can use the recorder's descriptors, and must not run the program's code.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    spawn_in(Table::Private, name, Box::new(work))
}

/// Starts a thread that uses the program's descriptors, and so may run the program's code.
pub fn spawn_for_programs_code(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    spawn_in(Table::Program, name, Box::new(work))
}

fn spawn_in(
    table: Table,
    name: &str,
    work: Box<dyn FnOnce() + Send>,
) -> io::Result<JoinHandle<()>> {
    let keeper = Keepers::needed_for(table);
    let is_private = table == Table::Private && Keepers::get().is_some();
    let code = if table == Table::Private { Code::Ours } else { Code::Programs };
    let thread = NewThread::new(name, code)?;
    let start = move || {
        thread.start(Box::new(move || {
            USES_PRIVATE_TABLE.set(is_private);
            work();
        }))
    };
    match keeper {
        Some(keeper) => keeper.run(start),
        None => start(),
    }
}

/// How many files the recorder may keep open only in case it can no longer open them by name.
///
/// In the program's table each is one that the program cannot have, so only a process that can
/// become another user keeps a few.
pub(crate) fn spare_descriptors() -> u64 {
    if Keepers::get().is_some() {
        os::descriptor_limit() / 2
    } else if os::is_root() {
        os::descriptor_limit() / 16
    } else {
        0
    }
}
