//! The files of a folder that matter here, named as VMS named them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use crate::load::{self, VmsName};
use crate::paths::or_here;

/// The newest version of each source, library and C file in a folder, and the folders in it.
#[derive(Default)]
pub struct Listing {
    pub sources: Vec<PathBuf>,
    /// By lower-case stem.
    pub c: FxHashMap<String, Vec<PathBuf>>,
    pub headers: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

impl Listing {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut listing = Self::default();
        let mut newest = BTreeMap::new();
        for entry in std::fs::read_dir(or_here(folder))
            .with_context(|| format!("cannot read {}", or_here(folder).display()))?
        {
            let entry = entry?;
            let (path, name) = (
                folder.join(entry.file_name()),
                entry.file_name().to_string_lossy().into_owned(),
            );
            let VmsName {
                stem,
                extension,
                version,
            } = VmsName::parse(&name);
            match newest.entry((stem.to_owned(), extension.to_owned())) {
                _ if name.starts_with('.') => {}
                _ if entry.file_type()?.is_dir() => listing.folders.push(path),
                Entry::Vacant(slot) => _ = slot.insert((version, path)),
                Entry::Occupied(mut slot) if slot.get().0 < version => {
                    _ = slot.insert((version, path))
                }
                Entry::Occupied(_) => {}
            }
        }
        for ((stem, extension), (_, path)) in newest {
            match extension.to_ascii_lowercase().as_str() {
                _ if load::is_source(&path) => listing.sources.push(path),
                "c" => listing.c.entry(stem.to_lowercase()).or_default().push(path),
                "h" => listing.headers.push(path),
                "mlb" => listing.libraries.push(path),
                _ => {}
            }
        }
        listing.folders.sort();
        Ok(listing)
    }

    /// The C file with a source's stem: in the same letter case, if there is a choice.
    pub fn c_for(&self, source: &Path) -> Option<&PathBuf> {
        let stem = load::stem(source);
        self.c
            .get(&stem.to_lowercase())?
            .iter()
            .min_by_key(|path| load::stem(path) != stem)
    }
}
