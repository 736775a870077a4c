//! What a run found, and the forms in which it is written.

mod baseline;
mod finding;
pub mod html;
mod input;
pub mod junit;
mod layout;
mod routine;
mod shard;
pub mod text;

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use baseline::{Change, ChangeKind, Changes};
pub use finding::{Finding, Kind, Value, Verdict};
pub use input::{Input, Role};
pub use layout::{Cell, EquateRow, Layout, Line, Table};
pub use routine::{Counterexample, Routine, SetAside, SourceLine};
pub use shard::{Part, Shard, merge};

/// The version of the JSON format. Fields may be added without changing it.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub verdict: Verdict,
    pub run: Run,
    /// Present when the run was given a baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    pub cases: Vec<Case>,
}

/// What all the cases of a report have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// Its version.
    pub vaxeq: String,
    /// The seed, and the other options that verdicts depend on.
    pub options: serde_json::Value,
    #[serde(rename = "shard", default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    pub verdict: Verdict,
    pub source: String,
    /// Why the case could not be checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub c: Option<CSource>,
    pub compiler: Option<CompilerUsed>,
    pub findings: Vec<Finding>,
    /// Harmless or accepted differences, and what was not compared.
    pub notes: Vec<Finding>,
    pub routines: Vec<Routine>,
    pub layout: Layout,
    pub inputs: Vec<Input>,
}

/// Which C was checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CSource {
    pub origin: Origin,
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// By `--c` or `vaxeq.toml`.
    Given,
    /// The file with the source's stem.
    Beside,
    Translated,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompilerUsed {
    pub version: String,
    /// The program and all its flags, as a shell would take them.
    pub command: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
}

impl fmt::Display for CSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin {
            Origin::Translated => f.write_str("our translation"),
            Origin::Given | Origin::Beside => f.write_str(&self.files.join(", ")),
        }
    }
}

impl fmt::Display for CompilerUsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.version, self.command)?;
        self.runner
            .iter()
            .try_for_each(|runner| write!(f, ", and run by {runner}"))
    }
}

impl Report {
    /// With no cases nothing was compared, which is inconclusive.
    pub fn new(run: Run, cases: Vec<Case>) -> Self {
        let verdict = cases
            .iter()
            .map(|case| case.verdict)
            .max()
            .unwrap_or(Verdict::Inconclusive);
        Self {
            version: VERSION,
            verdict,
            run,
            changes: None,
            cases,
        }
    }

    /// Reads what `--format json` printed.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let invalid = || format!("{} is not a whole JSON report of vaxeq's", path.display());
        let Versioned { version } = serde_json::from_slice(&bytes).with_context(invalid)?;
        ensure!(
            version == VERSION,
            "{} is a report of version {version}, and this vaxeq reads only version {VERSION}",
            path.display()
        );
        serde_json::from_slice(&bytes).with_context(invalid)
    }

    /// Against a baseline, only what got worse fails. A shard may well be given no cases.
    pub fn exit_status(&self) -> u8 {
        match &self.changes {
            _ if self.cases.is_empty() && self.run.part.is_some() => 0,
            Some(changes) => changes.verdict.exit_status(),
            None => self.verdict.exit_status(),
        }
    }

    /// How many cases have each verdict that any has, the worst first.
    pub fn totals(&self) -> impl Iterator<Item = (Verdict, usize)> {
        let verdicts = [
            Verdict::Differs,
            Verdict::Error,
            Verdict::Inconclusive,
            Verdict::Equivalent,
        ];
        let totals = verdicts.map(|verdict| {
            (
                verdict,
                self.cases
                    .iter()
                    .filter(|case| case.verdict == verdict)
                    .count(),
            )
        });
        totals.into_iter().filter(|&(_, number)| number > 0)
    }

    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Input> {
        self.cases.iter_mut().flat_map(|case| &mut case.inputs)
    }
}

impl Case {
    /// A case of which nothing is known yet.
    pub fn new(name: String, source: String) -> Self {
        Self {
            name,
            verdict: Verdict::Inconclusive,
            source,
            error: None,
            c: None,
            compiler: None,
            findings: Vec::new(),
            notes: Vec::new(),
            routines: Vec::new(),
            layout: Layout::default(),
            inputs: Vec::new(),
        }
    }

    pub fn trials(&self) -> u64 {
        self.routines.iter().map(|routine| routine.trials).sum()
    }

    pub fn compared_nothing(&self) -> bool {
        self.layout.compared() == (0, 0) && self.routines.is_empty()
    }

    /// Sets the verdict from all else.
    pub fn conclude(&mut self) {
        let floor = match self.error {
            Some(_) => Verdict::Error,
            None if self.compared_nothing() => Verdict::Inconclusive,
            None => Verdict::Equivalent,
        };
        let parts = self
            .findings
            .iter()
            .map(Finding::verdict)
            .chain(self.routines.iter().map(|routine| routine.verdict));
        self.verdict = parts.fold(floor, Verdict::max);
    }
}

/// `1 case`, `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Text as a TOML string, for a hint.
pub fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A name as a TOML key, for a hint.
pub fn toml_key(name: &str) -> String {
    let is_bare = !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare {
        name.to_owned()
    } else {
        toml_string(name)
    }
}
