//! The file by which `jcmd -l` and `rjfr ps` find a program: HotSpot's performance data, with three entries.
//!
//! One entry is ours alone, so [`program_name`] tells our processes from JVMs. A killed process leaves
//! its file behind: it is alive only if its socket accepts a connection.

use std::path::{Path, PathBuf};

/// How the name of a folder of listings begins. The user's name follows, and each file is named by a pid.
pub const FOLDER_PREFIX: &str = "hsperfdata_";

/// The size of our listings. A JVM's are larger.
pub const SIZE: usize = 4096;

const MAGIC: [u8; 8] = [0xCA, 0xFE, 0xC0, 0xC0, 1, 2, 0, 1];
const HEADER: usize = 32;
const ENTRY_HEADER: usize = 20;
const PROGRAM_ENTRY: &str = "rust.jfr.program";
const MAX_NAME: usize = 1024;

/// The listing of a process, with `folder` and `pid` as for [`socket_path`](super::socket_path).
pub fn path(folder: &Path, user: &str, pid: u32) -> PathBuf {
    folder.join(format!("{FOLDER_PREFIX}{user}")).join(pid.to_string())
}

/// The bytes of the listing of a program.
pub fn encode(program: &str) -> Vec<u8> {
    let program = &program[..program.floor_char_boundary(MAX_NAME)];
    // The first digit says that the process can be attached to.
    let capabilities = format!("{:0<64}", 1);
    let entries = [
        (PROGRAM_ENTRY, program),
        ("sun.rt.javaCommand", program),
        ("sun.rt.jvmCapabilities", &capabilities),
    ];
    let body: Vec<u8> = entries.iter().flat_map(|(name, value)| entry(name, value)).collect();

    let mut bytes = MAGIC.to_vec();
    bytes.extend([HEADER + body.len(), 0, 0, 0, HEADER, entries.len()].into_iter().flat_map(word));
    bytes.extend(body);
    bytes.resize(SIZE, 0);
    bytes
}

/// The name of the program, if `bytes` are one of our listings. The first [`SIZE`] bytes are enough.
pub fn program_name(bytes: &[u8]) -> Option<String> {
    let first = bytes.strip_prefix(&MAGIC)?.get(HEADER - MAGIC.len() + ENTRY_HEADER..)?;
    let mut texts = first.split(|&byte| byte == 0);
    if texts.next()? != PROGRAM_ENTRY.as_bytes() {
        return None;
    }
    Some(String::from_utf8_lossy(texts.next()?).into_owned())
}

fn entry(name: &str, value: &str) -> Vec<u8> {
    let value_offset = ENTRY_HEADER + name.len() + 1;
    let length = (value_offset + value.len() + 1).next_multiple_of(8);
    let constant_string = [b'B', 0, 5, 1];
    let mut bytes = [
        word(length),
        word(ENTRY_HEADER),
        word(value.len() + 1),
        constant_string,
        word(value_offset),
    ]
    .concat();
    bytes.extend(format!("{name}\0{value}").bytes());
    bytes.resize(length, 0);
    bytes
}

fn word(number: usize) -> [u8; 4] {
    (number as u32).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_listing_has_a_program_name() {
        let mut bytes = encode("shop");
        assert_eq!(program_name(&bytes).as_deref(), Some("shop"));
        assert_eq!(program_name(&bytes[..40]), None);
        bytes[HEADER + ENTRY_HEADER] = b's';
        assert_eq!(program_name(&bytes), None);
    }
}
