//! What a run found, and the forms in which it is written.

mod finding;
mod layout;
mod routine;
pub mod text;

use serde::{Deserialize, Serialize};

pub use finding::{Finding, Kind, Value, Verdict};
pub use layout::{Cell, EquateRow, Layout, Line, Table};
pub use routine::{Counterexample, Routine, SetAside, SourceLine};

/// The version of the JSON format. Fields may be added without changing it.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub verdict: Verdict,
    pub cases: Vec<Case>,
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
}

impl Report {
    /// With no cases nothing was compared, which is inconclusive.
    pub fn new(cases: Vec<Case>) -> Self {
        let verdict = cases
            .iter()
            .map(|case| case.verdict)
            .max()
            .unwrap_or(Verdict::Inconclusive);
        Self {
            version: VERSION,
            verdict,
            cases,
        }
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
        }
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
