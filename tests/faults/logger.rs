//! A logger of the program's own.

use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;

/// Has what the recorder logs from now on written to a file, through a descriptor of the program's.
pub(crate) fn log_to(path: &str) {
    static LOG: OnceLock<File> = OnceLock::new();
    struct Logger;
    impl log::Log for Logger {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            writeln!(LOG.get().unwrap(), "{}", record.args()).unwrap();
        }
        fn flush(&self) {}
    }
    LOG.set(File::create(path).unwrap()).unwrap();
    log::set_logger(&Logger).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
}
