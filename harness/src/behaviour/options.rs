//! What the command line says about the check of behaviour.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Options {
    /// Check only this routine.
    pub routine: Option<String>,
    /// How many trials to compare for each routine. By default the search sets its own budget.
    pub trials: Option<u64>,
    pub seed: u64,
    /// The percentage of a routine's instructions that a pass needs.
    pub min_coverage: f64,
    /// Run this one input, as a report printed it, and no others.
    pub replay: Option<String>,
    /// The command's other options, which one that replays a counterexample repeats.
    pub flags: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            routine: None,
            trials: None,
            seed: 1,
            min_coverage: 100.0,
            replay: None,
            flags: Vec::new(),
        }
    }
}
