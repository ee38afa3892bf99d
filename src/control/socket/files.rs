//! The socket's file, and the listing by which `jcmd -l` finds the process. Both are in a folder
//! that all users can write.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::fs::{
    DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown,
};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::{env, process};

use jfr_core::descriptors::OwnDescriptor;
use jfr_format::attach::{self, listing};

use super::system;

pub(super) type Listener = OwnDescriptor<UnixListener>;

/// A device and an inode number. They tell a file from a later one of the same name, as long as the
/// file is held open.
type Inode = (u64, u64);

#[derive(Debug)]
pub(super) struct SocketFiles {
    pub(super) socket: PathBuf,
    pub(super) listing: PathBuf,
    socket_inode: Option<Inode>,
    open_listing: Option<(OwnDescriptor<File>, Inode)>,
    /// Set when the process exits, after which the files must not be created again.
    removed: bool,
}

impl SocketFiles {
    /// Creates nothing yet.
    pub(super) fn new() -> Self {
        let (user, _) = system::identity();
        let user = system::user_name(user).unwrap_or_else(|| user.to_string());
        let folder = Path::new(attach::FOLDER);
        Self {
            socket: attach::socket_path(folder, process::id()),
            listing: listing::path(folder, &user, process::id()),
            socket_inode: None,
            open_listing: None,
            removed: false,
        }
    }

    /// Makes the socket unless it is in place, and then returns its listener. `is_listening` says
    /// whether the last listener is still open.
    pub(super) fn restore_socket(&mut self, is_listening: bool) -> io::Result<Option<Listener>> {
        if self.removed {
            return Ok(None);
        }
        if let (Some(ours), Ok(found)) = (self.socket_inode, fs::symlink_metadata(&self.socket)) {
            if is_listening && inode(&found) == ours && found.mode() & 0o777 == 0o600 {
                return Ok(None);
            }
            // Two containers that share the folder may have one pid, and must not replace each other for ever.
            if inode(&found) != ours
                && found.file_type().is_socket()
                && found.uid() == system::identity().0
            {
                return Err(io::Error::other("another process with the same id has taken it"));
            }
        }
        // The socket is bound in a private folder and then moved into place, so that nobody can
        // connect or swap the file before its mode is set.
        let mut staging = self.socket.clone().into_os_string();
        staging.push(format!(".{:x}", RandomState::new().hash_one(())));
        let staging = PathBuf::from(staging);
        DirBuilder::new().mode(0o700).create(&staging)?;
        let bound = self.bind_and_move(&staging.join("socket"));
        _ = fs::remove_dir_all(&staging);
        bound.map(Some)
    }

    fn bind_and_move(&mut self, path: &Path) -> io::Result<Listener> {
        let listener = OwnDescriptor::open(|| UnixListener::bind(path))?;
        listener.get()?.set_nonblocking(true)?;
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        // `jcmd` wants our group, and some systems give a new file that of its folder.
        _ = chown(path, None, Some(system::identity().1));
        let made = inode(&fs::symlink_metadata(path)?);
        fs::rename(path, &self.socket)?;
        self.socket_inode = Some(made);
        Ok(listener)
    }

    /// Makes the listing unless it is in place.
    pub(super) fn restore_listing(&mut self) -> io::Result<()> {
        let is_open = self.open_listing.as_ref().is_some_and(|(file, _)| file.is_open());
        if self.removed || (is_open && fs::symlink_metadata(&self.listing).is_ok()) {
            return Ok(());
        }
        let folder = self.listing.parent().unwrap_or(&self.listing);
        match DirBuilder::new().mode(0o755).create(folder) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let found = fs::symlink_metadata(folder)?;
        if !found.is_dir() || found.uid() != system::identity().0 || found.mode() & 0o022 != 0 {
            return Err(io::Error::other("its folder is a link, or another user can write it"));
        }
        _ = fs::remove_file(&self.listing);
        let create =
            || OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.listing);
        let file = OwnDescriptor::open(create)?;
        // A JVM that starts removes the listings that are not locked and whose process it cannot see.
        _ = file.get()?.try_lock();
        // `jcmd` refuses to attach to a process whose listing is incomplete.
        let bytes = listing::encode(&program_name());
        let written = jfr_core::without_size_signal(|| (&file).write_all(&bytes));
        if let Err(error) = written {
            _ = fs::remove_file(&self.listing);
            return Err(error);
        }
        let made = inode(&file.get()?.metadata()?);
        self.open_listing = Some((file, made));
        Ok(())
    }

    /// Removes the files that are still ours, and keeps them from being created again. Returns a
    /// message for each that could not be removed.
    pub(super) fn remove(&mut self) -> Vec<String> {
        let mut errors = Vec::new();
        self.removed = true;
        let listing_inode = self.open_listing.as_ref().map(|&(_, inode)| inode);
        for (path, ours) in [(&self.listing, listing_inode), (&self.socket, self.socket_inode)] {
            if fs::symlink_metadata(path).is_ok_and(|found| Some(inode(&found)) == ours)
                && let Err(error) = jfr_core::remove_own_file(path)
            {
                errors.push(error.to_string());
            }
        }
        errors
    }
}

fn inode(file: &Metadata) -> Inode {
    (file.dev(), file.ino())
}

/// The program's name for the listing, without the arguments, which may hold secrets. It is
/// escaped, since `jcmd -l` prints it as it is.
fn program_name() -> String {
    let path = env::args_os()
        .next()
        .map(PathBuf::from)
        .or_else(|| env::current_exe().ok())
        .unwrap_or_default();
    let name = path.file_name().map_or("rust".into(), |name| name.to_string_lossy());
    jfr_annotations::Escaped(&name).to_string()
}
