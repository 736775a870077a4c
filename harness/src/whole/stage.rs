//! The scratch folder in which one side does one run, and what it holds afterwards.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::script::Script;
use crate::cleanup::Scratch;

pub const OUTPUT: &str = "SYS$OUTPUT";
pub const ERRORS: &str = "SYS$ERROR";
const INPUT: &str = "SYS$INPUT";

pub struct Stage(Scratch);

/// What has a name in the folder.
pub enum Entry {
    File(PathBuf),
    Folder,
    /// A link, a pipe or the like, which the original cannot make.
    Special,
}

impl Stage {
    pub fn new(script: &Script) -> io::Result<Self> {
        let stage = Self(Scratch::new()?);
        fs::write(stage.stream(INPUT), &script.input)?;
        fs::create_dir(stage.folder())?;
        for (name, bytes) in &script.files {
            let path = stage.folder().join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = File::create(path)?;
            file.write_all(bytes)?;
            file.set_modified(script.clock.and_utc().into())?;
        }
        Ok(stage)
    }

    /// Where the program works.
    pub fn folder(&self) -> PathBuf {
        self.0.path().join("work")
    }

    /// The file that stands for a standard stream.
    pub fn stream(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Standard input, output and error.
    pub fn open_streams(&self) -> io::Result<[File; 3]> {
        Ok([
            File::open(self.stream(INPUT))?,
            File::create(self.stream(OUTPUT))?,
            File::create(self.stream(ERRORS))?,
        ])
    }

    /// All that is in the folder, at any depth, by its path from there.
    pub fn entries(&self) -> io::Result<BTreeMap<PathBuf, Entry>> {
        let mut entries = BTreeMap::new();
        let mut waiting = vec![PathBuf::new()];
        while let Some(folder) = waiting.pop() {
            for found in fs::read_dir(self.folder().join(&folder))? {
                let found = found?;
                let (name, kind) = (folder.join(found.file_name()), found.file_type()?);
                let entry = if kind.is_dir() {
                    waiting.push(name.clone());
                    Entry::Folder
                } else if kind.is_file() {
                    Entry::File(found.path())
                } else {
                    Entry::Special
                };
                entries.insert(name, entry);
            }
        }
        Ok(entries)
    }

    /// The size of its largest file or stream.
    pub fn largest(&self) -> io::Result<u64> {
        let files = self.entries()?.into_keys();
        let files = files.map(|name| self.folder().join(name));
        let mut all = files.chain([INPUT, OUTPUT, ERRORS].map(|name| self.stream(name)));
        all.try_fold(0, |most, path| Ok(path.metadata()?.len().max(most)))
    }
}

/// The whole environment of a run. The library reads the first clock, and `clock.c` the second.
pub fn variables(script: &Script) -> BTreeMap<OsString, OsString> {
    let clock = script.clock.and_utc();
    let fixed = [
        ("TZ", "UTC0".to_owned()),
        ("VAXEQ_CLOCK", clock.format("%d-%b-%Y %T").to_string()),
        ("VAXEQ_CLOCK_SECONDS", clock.timestamp().to_string()),
    ];
    let given = script.run.environment.iter();
    given
        .map(|(name, value)| (name.as_str(), value.clone()))
        .chain(fixed)
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// A file's bytes, however many, without reading them into memory.
pub fn contents(path: &Path) -> io::Result<Mmap> {
    // SAFETY: the file is in a scratch folder, and the program that wrote it has ended.
    unsafe { Mmap::map(&File::open(path)?) }
}
