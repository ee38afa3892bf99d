//! The recorder when the system fails it: forks, disks, shared memory and clocks.

#![cfg(all(
    feature = "recorder",
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64"
))]
#![allow(unsafe_code, reason = "these tests fork, set limits, and replace functions of libc")]

mod buffers;
mod deletion;
mod descriptors;
mod disk;
mod fork;
mod hooks;
mod jdk;
mod lazy_statics;
mod logger;
mod privileges;
mod secrets;
mod shim;
mod shortage;
mod specimens;
mod time;
