//! Files as VMS names them, and where such a name leads here.

use std::fs;
use std::path::{Path, PathBuf};

use vaxeq_vax::vms::utility::Utility;

use crate::paths::or_here;

/// A file's name as VMS sees it: `SCAN.MAR;12`.
pub struct VmsName<'a> {
    pub stem: &'a str,
    pub extension: &'a str,
    pub version: u32,
}

impl<'a> VmsName<'a> {
    pub fn parse(name: &'a str) -> Self {
        let (name, version) = name.rsplit_once(';').unwrap_or((name, ""));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        Self {
            stem,
            extension,
            version: version.parse().unwrap_or(0),
        }
    }

    fn matches(&self, stem: &str, extension: &str) -> bool {
        self.stem.eq_ignore_ascii_case(stem) && self.extension.eq_ignore_ascii_case(extension)
    }
}

pub(super) fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Whether a file's type is `.mar`, in any letter case and with or without a version.
pub fn is_source(path: &Path) -> bool {
    VmsName::parse(&file_name(path))
        .extension
        .eq_ignore_ascii_case("mar")
}

/// A file's name without its type and version. That of a message file or command definition ends
/// in its type, as it often lies beside a module of the same name.
pub fn stem(path: &Path) -> String {
    let name = file_name(path);
    let VmsName {
        stem, extension, ..
    } = VmsName::parse(&name);
    match Utility::of(extension) {
        Some(_) => format!("{stem}_{}", extension.to_lowercase()),
        None => stem.to_owned(),
    }
}

/// The newest version of `stem.extension` in a folder, in any letter case.
fn find_file(folder: &Path, stem: &str, extension: &str) -> Option<PathBuf> {
    let versions = fs::read_dir(or_here(folder))
        .ok()?
        .flatten()
        .filter_map(|entry| {
            let file_name = entry.file_name();
            let name = VmsName::parse(file_name.to_str()?);
            name.matches(stem, extension)
                .then(|| (name.version, folder.join(&file_name)))
        });
    versions.max().map(|(_, path)| path)
}

/// The file that `.LIBRARY /DEVICE:[DIRECTORY]NAME.TYPE/` means here. A device or logical name has
/// no meaning off VMS, so the search is near the source and the libraries that the user gave.
pub(super) fn find_library(
    specification: &str,
    source: &Path,
    given: &[PathBuf],
) -> Option<PathBuf> {
    let name_start = specification.rfind([':', ']', '>']).map_or(0, |at| at + 1);
    let (location, name) = specification.split_at(name_start);
    let name = VmsName::parse(name);
    let extension = if name.extension.is_empty() {
        "MLB"
    } else {
        name.extension
    };
    let beside = source.parent()?;
    let relative = relative_directory(location, beside);
    let given = given.iter().filter_map(|library| library.parent());
    let folders: Vec<&Path> = relative
        .as_deref()
        .into_iter()
        .chain([beside])
        .chain(given)
        .collect();
    // A library that was not kept is often still there as the source it was made from.
    [extension, "MAR"].into_iter().find_map(|extension| {
        let mut found = folders
            .iter()
            .filter_map(|folder| find_file(folder, name.stem, extension));
        found.find(|path| path.is_file() && path != source)
    })
}

/// Follows a directory such as `[-.MACROS]` from `start`.
fn relative_directory(location: &str, start: &Path) -> Option<PathBuf> {
    let directory = location
        .rsplit(['[', '<'])
        .next()?
        .strip_suffix([']', '>'])?;
    let mut folder = start.to_owned();
    for step in directory.split('.').filter(|step| !step.is_empty()) {
        if step.bytes().all(|byte| byte == b'-') {
            folder.extend(step.bytes().map(|_| ".."));
        } else {
            folder = find_file(&folder, step, "")?;
        }
    }
    Some(folder)
}
