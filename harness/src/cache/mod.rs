//! Keeps verdicts between runs. A stale verdict is a false pass, so any doubt is a miss.
//!
//! An entry is found by a key that covers all that is known before the C is compiled. It lists the
//! files that the compiler then read, and is used only while they are as they were.

mod files;
mod store;
mod toolchain;

use std::fmt::Debug;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use self::files::Digests;
pub use self::files::Watched;
pub use self::store::Place;
use self::store::Store;
use crate::build::{Compiler, CompilerOptions};
use crate::memo::Memo;
use crate::{digest, report};

pub struct Cache {
    store: Store,
    digests: Digests,
    /// vaxeq's own build and the run's options.
    run: String,
    toolchains: Memo<CompilerOptions, String>,
}

/// Names one case as it is now.
pub struct Key {
    name: String,
    made: SystemTime,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    watched: Watched,
    /// The digest of the watched files.
    state: String,
    report: report::Case,
}

impl Cache {
    /// `None` if its folder cannot be made.
    pub fn open(place: Place, options: &impl Serialize) -> Option<Self> {
        let build = toolchain::stamp(&std::env::current_exe().ok()?)?;
        Some(Self {
            store: Store::open(place)?,
            digests: Digests::default(),
            run: digest::of_value(&(build, serde_json::to_string(options).ok()?)),
            toolchains: Memo::default(),
        })
    }

    /// `case` is all that describes it; `inputs` are the files that have been read for it so far.
    pub fn key(
        &self,
        case: &impl Debug,
        c: &[PathBuf],
        inputs: &[report::Input],
        compiler: &Compiler,
    ) -> Option<Key> {
        let identify = || toolchain::identify(compiler);
        let toolchain = self
            .toolchains
            .get(compiler.options.clone(), identify)
            .ok()?;
        let made = SystemTime::now();
        let assembled: Vec<_> = inputs
            .iter()
            .map(|input| (&input.path, &input.sha256))
            .collect();
        let c: Vec<_> = c
            .iter()
            .map(|path| self.digests.of(path).map(|file| file.digest))
            .collect();
        Some(Key {
            name: digest::of_value(&(&self.run, toolchain, case, assembled, c)),
            made,
        })
    }

    pub fn get(&self, key: &Key) -> Option<report::Case> {
        let entry: Entry = serde_json::from_slice(&self.store.read(&key.name)?).ok()?;
        (entry.watched.state(&self.digests, None)? == entry.state).then_some(entry.report)
    }

    /// Keeps a verdict if it can. A cache that cannot be written only makes the next run slower.
    pub fn put(&self, key: &Key, watched: Watched, report: &report::Case) -> Option<()> {
        let state = watched.state(&self.digests, Some(key.made))?;
        let entry = serde_json::to_vec(&Entry {
            watched,
            state,
            report: report.clone(),
        })
        .ok()?;
        self.store.write(&key.name, &entry).ok()
    }
}
