//! What a run found, and the forms in which it is written.

mod baseline;
mod case;
mod details;
mod finding;
pub mod html;
mod input;
pub mod junit;
mod layout;
mod routine;
mod shard;
pub mod text;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value as Json;

pub use baseline::{Change, ChangeKind, Changes};
pub use case::{CSource, Case, CompilerUsed, Origin};
pub use finding::{Finding, Kind, Value, Verdict};
pub use input::{Input, Role};
pub use layout::{Cell, EquateRow, Layout, Line, Table};
pub use routine::{Counterexample, Routine, SetAside, SourceLine};
pub use shard::{Part, Shard, merge};
pub use wording::{count, printable, toml_key, toml_string};

/// The version of the JSON format. Fields may be added without changing it.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    #[serde(deserialize_with = "known_version")]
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
    pub options: Json,
    #[serde(rename = "shard", default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
}

/// How a case fails the run.
pub struct Failure {
    pub verdict: Verdict,
    pub cause: String,
}

impl Run {
    /// The version, and the options that were set, as a reader would name them.
    pub fn stated(&self) -> Vec<(String, String)> {
        let mut stated = vec![("vaxeq".to_owned(), self.vaxeq.clone())];
        for (name, value) in self.options.as_object().into_iter().flatten() {
            let text = match value {
                Json::Null | Json::Bool(false) => String::new(),
                Json::String(text) => text.clone(),
                Json::Array(words) => words
                    .iter()
                    .filter_map(Json::as_str)
                    .collect::<Vec<_>>()
                    .join(" "),
                other => other.to_string(),
            };
            stated.extend((!text.is_empty()).then(|| (name.replace('_', " "), text)));
        }
        stated.extend(
            self.part
                .iter()
                .map(|part| ("shard".to_owned(), part.shard.to_string())),
        );
        stated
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
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        serde_json::from_reader(BufReader::with_capacity(1 << 16, file))
            .with_context(|| format!("{} is not a whole JSON report of vaxeq's", path.display()))
    }

    /// The cases that fail the run, by name. Against a baseline, they are those that got worse.
    pub fn failures(&self) -> BTreeMap<&str, Failure> {
        let failure = |verdict, cause| Failure { verdict, cause };
        let mut failures: Vec<_> = match &self.changes {
            Some(changes) => changes
                .cases
                .iter()
                .map(|change| {
                    (
                        &*change.name,
                        failure(change.verdict, change.detail.clone()),
                    )
                })
                .collect(),
            None => self
                .cases
                .iter()
                .filter_map(|case| Some((&*case.name, failure(case.verdict, case.cause()?))))
                .collect(),
        };
        failures.retain(|(_, failure)| failure.verdict != Verdict::Equivalent);
        failures.sort_by_key(|(_, failure)| failure.verdict);
        failures.into_iter().collect()
    }

    pub fn compilers(&self) -> BTreeSet<String> {
        let used = self.cases.iter().filter_map(|case| case.compiler.as_ref());
        used.map(ToString::to_string).collect()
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

/// The version comes first in a report, so a later format is named before any of it is misread.
fn known_version<'de, D: Deserializer<'de>>(json: D) -> Result<u32, D::Error> {
    match u32::deserialize(json)? {
        VERSION => Ok(VERSION),
        other => Err(de::Error::custom(format!(
            "it is of version {other}, and this vaxeq reads only version {VERSION}"
        ))),
    }
}
