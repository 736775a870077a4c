//! A folder of entries that is safe to share, to interrupt and to damage, and that has a size bound.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::digest;

/// The bound in megabytes, unless `$VAXEQ_CACHE_MB` gives another.
const DEFAULT_LIMIT: u64 = 512;

/// Only files with this ending are ever removed: entries, and those that a killed run half wrote.
const SUFFIX: &str = ".verdict";

#[derive(Clone, Debug)]
pub struct Place {
    folder: PathBuf,
    /// In bytes.
    limit: u64,
}

impl Place {
    /// `$VAXEQ_CACHE_DIR`, or else the user's cache folder if there is one.
    pub fn from_environment() -> Result<Option<Self>> {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let megabytes = match set("VAXEQ_CACHE_MB") {
            Some(text) => text
                .to_string_lossy()
                .parse()
                .context("VAXEQ_CACHE_MB must be a whole number")?,
            None => DEFAULT_LIMIT,
        };
        let under = |name, path| Some(PathBuf::from(set(name)?).join(path));
        let folder = under("VAXEQ_CACHE_DIR", "")
            .or_else(|| under("XDG_CACHE_HOME", "vaxeq"))
            .or_else(|| under("HOME", ".cache/vaxeq"));
        Ok(folder.map(|folder| Self {
            folder,
            limit: megabytes.saturating_mul(1 << 20),
        }))
    }
}

pub struct Store {
    folder: PathBuf,
    limit: u64,
    /// Bytes written since the folder was last trimmed.
    written: AtomicU64,
}

impl Store {
    pub fn open(Place { folder, limit }: Place) -> Option<Self> {
        fs::create_dir_all(&folder).ok()?;
        Some(Self {
            folder,
            limit,
            written: AtomicU64::new(0),
        })
    }

    /// An entry's first line is its seal, so one that is cut short, altered or renamed is not found.
    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.folder.join(format!("{name}{SUFFIX}"));
        let mut seal = fs::read(&path).ok()?;
        let contents = seal.split_off(seal.iter().position(|&byte| byte == b'\n')? + 1);
        // The entries that were used last are the last to go.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        (seal == self::seal(name, &contents).as_bytes()).then_some(contents)
    }

    /// The entry appears whole or not at all.
    pub fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let mut file = tempfile::Builder::new()
            .suffix(SUFFIX)
            .tempfile_in(&self.folder)?;
        file.write_all(seal(name, contents).as_bytes())?;
        file.write_all(contents)?;
        file.persist(self.folder.join(format!("{name}{SUFFIX}")))?;
        if self
            .written
            .fetch_add(contents.len() as u64, Ordering::Relaxed)
            > self.limit / 8
        {
            self.trim()?;
        }
        Ok(())
    }

    /// Removes the entries that were used longest ago, until the rest are within the bound.
    fn trim(&self) -> io::Result<()> {
        self.written.store(0, Ordering::Relaxed);
        let entries = fs::read_dir(&self.folder)?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX));
        let dated = entries.filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        });
        let mut dated: Vec<_> = dated.collect();
        dated.sort();
        let mut kept = 0;
        for (_, size, path) in dated.into_iter().rev() {
            kept += size;
            if kept > self.limit {
                // Another run may have removed it already.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if *self.written.get_mut() > 0 {
            let _ = self.trim();
        }
    }
}

fn seal(name: &str, contents: &[u8]) -> String {
    format!("{name} {}\n", digest::of_bytes(contents))
}
