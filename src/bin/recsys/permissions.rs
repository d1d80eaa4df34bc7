//! Who may read a file that we write, and why a file cannot be opened, which SQLite's own messages leave out.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

/// An empty file beside `path`, to take its place. Nobody may read it who could not read the old one.
pub fn replacement(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let Ok(old) = path.metadata() else { return Builder::new().make_in(folder, |name| File::create_new(name)) };
    let draft = NamedTempFile::new_in(folder)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        // Only root may give a file away, and the old group's rights must not pass to another group.
        let _ = fchown(&draft, Some(old.uid()), None);
        let rights = if fchown(&draft, None, Some(old.gid())).is_ok() { 0o777 } else { 0o707 };
        draft.as_file().set_permissions(PermissionsExt::from_mode(old.mode() & rights))?;
    }
    #[cfg(not(unix))]
    draft.as_file().set_permissions(old.permissions())?;
    Ok(draft)
}

fn is_forbidden<T>(attempt: &io::Result<T>) -> bool {
    use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
    attempt.as_ref().is_err_and(|error| matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem))
}

/// What keeps this user from making a file beside `path`.
pub fn folder_obstacle(path: &Path) -> Option<String> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
    let folder = path.parent()?;
    if is_forbidden(&tempfile::tempfile_in(folder)) {
        return Some(format!("the folder {} is read-only for this user", folder.display()));
    }
    (!folder.is_dir()).then(|| format!("the folder {} does not exist", folder.display()))
}

/// What keeps this user from reading or changing the database.
pub fn database_obstacle(path: &Path) -> Option<String> {
    let name = path.display();
    if path.is_dir() {
        Some(format!("{name} is a folder; name the database file first"))
    } else if !path.exists() {
        folder_obstacle(path).map(|obstacle| format!("cannot create {name}, because {obstacle}"))
    } else if is_forbidden(&File::open(path)) {
        Some(format!("this user may not read {name}"))
    } else {
        let is_locked = is_forbidden(&OpenOptions::new().write(true).open(path));
        let file = is_locked.then(|| format!("the file {name} is read-only for this user"));
        let folder = folder_obstacle(path).map(|folder| format!("{folder}, and SQLite needs a journal beside {name}"));
        let obstacles = file.into_iter().chain(folder).reduce(|file, folder| format!("{file}; {folder}"))?;
        Some(format!("{obstacles}; change the permissions, or work on a copy"))
    }
}
