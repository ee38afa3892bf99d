//! What holds however a program is compiled and linked. These tests build whole programs, and need
//! a C compiler and binutils: `cargo test --test builds -- --ignored`.

#![cfg(all(target_os = "linux", feature = "recorder"))]

mod binaries;
mod exit;
mod flows;
mod registration;
mod run;
mod stacks;
mod workshop;
