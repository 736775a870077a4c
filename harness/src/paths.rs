//! Paths, of which the empty one is the working folder.

use std::path::{Component, Path, PathBuf};

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// A folder as the system takes it.
pub fn or_here(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() {
        Path::new(".")
    } else {
        folder
    }
}

/// The one name of a path that exists.
pub fn real(path: &Path) -> PathBuf {
    or_here(path)
        .canonicalize()
        .unwrap_or_else(|_| path.to_owned())
}

/// The way from one real folder to another.
pub fn relative(to: &Path, from: &Path) -> PathBuf {
    let shared = to
        .components()
        .zip(from.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}
