//! Files and folders that are their owner's alone, on Unix, in places that others can write too.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Tells a file or a folder from another that has taken its name.
pub(crate) type FileId = (u64, u64, u32);

pub(crate) fn file_id(found: &Metadata) -> FileId {
    (found.dev(), found.ino(), found.uid())
}

/// Creates a file that only its owner can open. Fails if anything has that name.
pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(path)?;
    // A umask can take away even the owner's rights. Some file systems have no modes.
    _ = file.set_permissions(Permissions::from_mode(0o600));
    Ok(file)
}

/// Creates a folder that only its owner can enter. Fails if anything has that name.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)?;
    let found = fs::symlink_metadata(path)?;
    if found.is_dir() && found.mode() & 0o700 != 0o700 {
        _ = fs::set_permissions(path, Permissions::from_mode(0o700));
    }
    Ok(())
}

/// Refuses a link that another user has put into a folder that is open to all, such as `/tmp`.
/// Linux can be told to do the same, but need not be.
pub(crate) fn refuse_planted_link(path: &Path) -> io::Result<()> {
    let link = fs::symlink_metadata(path).ok().filter(Metadata::is_symlink);
    let Some((link, parent)) = link.zip(path.parent()) else { return Ok(()) };
    let parent = fs::metadata(parent)?;
    if !is_planted(link.uid(), (parent.uid(), parent.mode()), super::user_id()) {
        return Ok(());
    }
    Err(io::Error::new(ErrorKind::PermissionDenied, format!("{path:?} is another user's link")))
}

fn is_planted(owner: u32, (folder_owner, folder_mode): (u32, u32), user: u32) -> bool {
    folder_mode & 0o002 != 0 && ![0, user, folder_owner].contains(&owner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_strangers_link_in_a_shared_folder_is_planted() {
        let shared = (0, 0o1777);
        let stranger = 7;
        let user = 1000;
        assert!(is_planted(stranger, shared, user) && is_planted(stranger, shared, 0));
        assert!(!is_planted(user, shared, user) && !is_planted(0, shared, user));
        assert!(!is_planted(stranger, (0, 0o755), user));
    }
}
