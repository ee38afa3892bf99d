//! Controls a program from outside, as an operator does. The program is a child of each test.

#![cfg(all(target_os = "linux", feature = "recorder"))]

mod clients;
mod commands;
mod files;
mod flows;
mod init;
mod jcmd;
mod program;
mod target;
