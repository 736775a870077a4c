//! The files that compiling a case read, and those that it would read if they appeared.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::digest;

/// With these in it, a file of the user's depends on more than the files that the compiler lists.
const UNWATCHABLE: [&str; 6] = [
    "__has_include",
    "__DATE__",
    "__TIME__",
    "__TIMESTAMP__",
    ".incbin",
    ".include",
];

#[derive(Serialize, Deserialize)]
pub struct Watched {
    /// The user's files. One that does not exist must stay absent.
    own: BTreeSet<PathBuf>,
    system: BTreeSet<PathBuf>,
    /// Where `#include` looks. A new file in one of them could hide a header in another.
    folders: BTreeSet<PathBuf>,
}

impl Watched {
    /// `read` is all that the compiler read, and `searched` is where it looks for headers. Scratch
    /// files follow from the rest, and are left out.
    pub fn new<'a>(
        own: impl Iterator<Item = &'a PathBuf>,
        read: impl Iterator<Item = &'a PathBuf>,
        searched: impl Iterator<Item = &'a PathBuf>,
        is_scratch: impl Fn(&Path) -> bool,
    ) -> Self {
        let mut own: BTreeSet<_> = own.filter(|path| !is_scratch(path)).cloned().collect();
        let is_system = |path: &&PathBuf| !is_scratch(path) && !own.contains(*path);
        let system = read.filter(is_system).cloned().collect();
        let beside = own
            .iter()
            .filter_map(|file| file.parent())
            .map(Path::to_owned);
        let folders = beside.chain(searched.cloned()).collect();
        // The run-time beside an edited translation is compiled in place of ours once it is changed.
        let runtimes: Vec<_> = own
            .iter()
            .filter_map(|file| crate::build::runtime_folder(file))
            .map(Path::to_owned)
            .collect();
        own.extend(runtimes.iter().flat_map(|folder| {
            vaxeq_translate::runtime::FILES
                .iter()
                .map(|file| folder.join(file.name))
        }));
        Self {
            own,
            system,
            folders,
        }
    }

    /// The digest of it all. `None` if it cannot be trusted, or a file has changed `since`.
    pub fn state(&self, digests: &Digests, since: Option<SystemTime>) -> Option<String> {
        let mut state = Vec::new();
        for path in self.own.iter().chain(&self.system) {
            let file = digests.of(path);
            let is_doubtful = |file: &File| {
                since.is_some_and(|since| file.changed >= since)
                    || (file.unwatchable && self.own.contains(path))
            };
            if file.as_ref().is_some_and(is_doubtful) {
                return None;
            }
            state.push(file.map(|file| file.digest));
        }
        let files = self.own.iter().chain(&self.system);
        let spellings: BTreeSet<_> = files
            .flat_map(|file| {
                self.folders
                    .iter()
                    .filter_map(|folder| file.strip_prefix(folder).ok())
            })
            .filter(|name| name.is_relative())
            .collect();
        let present: Vec<_> = self
            .folders
            .iter()
            .flat_map(|folder| spellings.iter().map(|name| folder.join(name).exists()))
            .collect();
        Some(digest::of_value(&(state, present)))
    }
}

#[derive(Clone)]
pub struct File {
    pub digest: String,
    changed: SystemTime,
    unwatchable: bool,
}

/// Reads each file once in a run, unless it changes.
#[derive(Default)]
pub struct Digests(Mutex<FxHashMap<PathBuf, File>>);

impl Digests {
    pub fn of(&self, path: &Path) -> Option<File> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let metadata = path.metadata().ok()?;
        // Unlike the time of modification, this cannot be set back.
        let changed = SystemTime::UNIX_EPOCH
            + Duration::new(
                metadata.ctime().try_into().ok()?,
                metadata.ctime_nsec().try_into().ok()?,
            );
        if let Some(file) = known().get(path).filter(|file| file.changed == changed) {
            return Some(file.clone());
        }
        let bytes = std::fs::read(path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let file = File {
            digest: digest::of_bytes(&bytes),
            changed,
            unwatchable: UNWATCHABLE.iter().any(|word| text.contains(word)),
        };
        known().insert(path.to_owned(), file.clone());
        Some(file)
    }
}
