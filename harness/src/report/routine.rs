//! What the trials of one routine showed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Verdict;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Routine {
    pub name: String,
    pub verdict: Verdict,
    pub trials: u64,
    pub branches: u32,
    pub branches_covered: u32,
}

impl Routine {
    /// A routine on which no trial was run.
    pub fn untried(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            verdict: Verdict::Inconclusive,
            trials: 0,
            branches: 0,
            branches_covered: 0,
        }
    }
}

/// One or more whole lines, which the case indents.
impl fmt::Display for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}, {} trials", self.name, self.verdict, self.trials)
    }
}
