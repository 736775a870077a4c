//! One run of a program, as `vaxeq.toml` describes it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// No two of its fields are alike, so a port that confuses them shows it.
pub const DEFAULT_CLOCK: &str = "17-MAR-1995 14:26:53";
const DEFAULT_LIMIT: u64 = 1_000_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Run {
    pub name: Option<String>,
    pub arguments: Vec<String>,
    pub input: Contents,
    /// What the folder holds at the start, by the path in it.
    pub files: BTreeMap<String, Contents>,
    pub environment: BTreeMap<String, String>,
    pub clock: String,
    /// The most instructions that the original may take.
    pub limit: u64,
    /// Files and streams that may differ, each with the reason.
    pub ignore: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected text, { file = \"PATH\" } or { hex = \"DIGITS\" }"
)]
pub enum Contents {
    Text(String),
    File { file: PathBuf },
    Hex { hex: String },
}

impl Default for Run {
    fn default() -> Self {
        Self {
            name: None,
            arguments: Vec::new(),
            input: Contents::Text(String::new()),
            files: BTreeMap::new(),
            environment: BTreeMap::new(),
            clock: DEFAULT_CLOCK.to_owned(),
            limit: DEFAULT_LIMIT,
            ignore: BTreeMap::new(),
        }
    }
}

impl Run {
    /// The files that it takes its bytes from.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let all = self.files.values_mut().chain([&mut self.input]);
        all.filter_map(|contents| match contents {
            Contents::File { file } => Some(file),
            Contents::Text(_) | Contents::Hex { .. } => None,
        })
    }

    pub fn validate(&self) -> Result<()> {
        for name in self.files.keys() {
            let mut steps = Path::new(name).components();
            ensure!(
                !name.is_empty() && steps.all(|step| matches!(step, Component::Normal(_))),
                "`{name}` is not a path inside the run's folder"
            );
        }
        for (name, reason) in &self.ignore {
            ensure!(!reason.trim().is_empty(), "ignoring {name} needs a reason");
        }
        Ok(())
    }
}

impl Contents {
    /// `note` is shown the file, if one is read.
    pub fn bytes(&self, note: &mut dyn FnMut(&Path, &[u8])) -> Result<Vec<u8>> {
        match self {
            Self::Text(text) => Ok(text.clone().into_bytes()),
            Self::File { file } => std::fs::read(file)
                .inspect(|bytes| note(file, bytes))
                .with_context(|| format!("cannot read {}", file.display())),
            Self::Hex { hex } => hex::decode(hex.split_whitespace().collect::<String>())
                .context("`hex` must be pairs of hexadecimal digits"),
        }
    }
}
