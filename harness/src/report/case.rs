//! What was found about one case.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Finding, Input, Layout, Role, Routine, Verdict};
use crate::load;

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
    /// The lines of the source that ran in a compared trial.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub reached: BTreeSet<u32>,
    pub layout: Layout,
    pub inputs: Vec<Input>,
    /// Not part of any report, which is the same however it was come by.
    #[serde(skip)]
    pub from_cache: bool,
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
            reached: BTreeSet::new(),
            from_cache: false,
        }
    }

    /// Reads files that the verdict depends on, and lists them.
    pub fn add_inputs(
        &mut self,
        paths: impl IntoIterator<Item: AsRef<Path>>,
        role: Role,
    ) -> Result<()> {
        for path in paths {
            let file = load::read(path.as_ref())?;
            self.inputs.push(Input::new(file.name, role, &file.bytes));
        }
        Ok(())
    }

    pub fn trials(&self) -> u64 {
        self.routines.iter().map(|routine| routine.trials).sum()
    }

    /// Why it does not pass, in one line.
    pub fn cause(&self) -> Option<String> {
        let with = |verdict| {
            self.findings
                .iter()
                .find(|finding| finding.verdict() == verdict)
        };
        let finding = |verdict| {
            with(verdict).map(|finding| match &finding.routine {
                Some(routine) => format!("{routine}: {}", finding.message),
                None => finding.message.clone(),
            })
        };
        let cause = match self.verdict {
            Verdict::Equivalent => return None,
            Verdict::Error => self.error.as_deref().map(gist),
            verdict => finding(verdict).or_else(|| {
                let routine = self
                    .routines
                    .iter()
                    .find(|routine| routine.verdict == verdict)?;
                Some(routine.cause())
            }),
        };
        let cause = cause.unwrap_or_else(|| "Nothing was compared.".into());
        cause.lines().next().map(str::to_owned)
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

/// An error's first line, and the first message of the assembler or compiler that it quotes.
fn gist(error: &str) -> String {
    let mut lines = error.lines();
    let first = lines.next().unwrap_or_default().trim_end_matches(':');
    match lines.find_map(|line| line.split_once("error: ")) {
        Some((_, message)) => format!("{first}: {message}"),
        None => first.to_owned(),
    }
}
