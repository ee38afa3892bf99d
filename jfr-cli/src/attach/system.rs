//! The calls that only Linux has. Elsewhere no process is found, so nothing comes here.

pub(super) use self::platform::{connect, hold_folder, is_same_file, path_from};

/// Who listens at the other end of a socket, as the kernel knows it.
#[derive(Debug)]
pub(super) struct Peer {
    /// In our namespace, or 0 if it has none there.
    pub(super) pid: u32,
    pub(super) user: u32,
}

#[cfg(target_os = "linux")]
mod platform {
    use std::ffi::OsString;
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::os::unix::ffi::OsStringExt;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
    use std::os::unix::net::UnixStream;
    use std::path::{Path, PathBuf};
    use std::time::Duration;

    use socket2::{Domain, SockAddr, Socket, Type};

    use super::Peer;

    /// Connecting, and each read and write, give up after `timeout`.
    pub(crate) fn connect(path: &Path, timeout: Duration) -> io::Result<(UnixStream, Peer)> {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.set_write_timeout(Some(timeout))?;
        socket.set_read_timeout(Some(timeout))?;
        socket.connect(&SockAddr::unix(path)?)?;
        let peer = peer(&socket)?;
        Ok((OwnedFd::from(socket).into(), peer))
    }

    #[allow(unsafe_code)]
    fn peer(socket: &Socket) -> io::Result<Peer> {
        let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
        let mut size = size_of_val(&peer) as libc::socklen_t;
        let fd = socket.as_raw_fd();
        let place = (&raw mut peer).cast();
        // SAFETY: `place` is valid for a write of `size` bytes.
        match unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut size) }
        {
            0 => Ok(Peer { pid: peer.pid.cast_unsigned(), user: peer.uid }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Gives a path that leads to the folder for as long as the file is open.
    pub(crate) fn hold_folder(path: &Path) -> io::Result<(File, PathBuf)> {
        let flags = libc::O_PATH | libc::O_DIRECTORY;
        let folder = File::options().read(true).custom_flags(flags).open(path)?;
        let path = format!("/proc/self/fd/{}", folder.as_raw_fd());
        Ok((folder, path.into()))
    }

    pub(crate) fn is_same_file(a: &File, b: &File) -> bool {
        let inode = |file: &File| file.metadata().ok().map(|file| (file.dev(), file.ino()));
        inode(a) == inode(b)
    }

    pub(crate) fn path_from(bytes: Vec<u8>) -> PathBuf {
        OsString::from_vec(bytes).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::fs::File;
    use std::io;
    use std::path::{Path, PathBuf};
    use std::time::Duration;

    use super::Peer;

    pub(crate) fn connect(_: &Path, _: Duration) -> io::Result<(File, Peer)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn hold_folder(_: &Path) -> io::Result<(File, PathBuf)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn is_same_file(_: &File, _: &File) -> bool {
        false
    }

    pub(crate) fn path_from(bytes: Vec<u8>) -> PathBuf {
        String::from_utf8_lossy(&bytes).into_owned().into()
    }
}
