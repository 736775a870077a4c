//! What the user says about a check: on the command line, and for each routine in `vaxeq.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use vaxeq_translate::arguments::ResultKind;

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

/// Settings by the upper-case MACRO name of a routine or external routine.
pub type Settings = BTreeMap<String, RoutineSettings>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoutineSettings {
    /// Where each C parameter comes from and what it is, such as `"R2: string"`.
    pub arguments: Vec<String>,
    /// Conditions that every caller meets.
    pub assume: Vec<String>,
    pub result: Option<ResultKind>,
    /// Whether callers pass overlapping buffers, so that a difference which needs them counts.
    pub overlap: bool,
    /// The relative error allowed between floating-point results.
    pub tolerance: Option<f64>,
    /// False for an external routine that never returns.
    pub returns: Option<bool>,
    pub waivers: Vec<Waiver>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The inputs on which a difference is accepted.
    #[serde(default)]
    pub when: Option<String>,
    /// MACRO lines that need not be reached.
    #[serde(default)]
    pub lines: Vec<u32>,
    pub reason: String,
}

/// The settings of the routine with this name.
pub(super) fn of<'a>(settings: &'a Settings, name: &str) -> &'a RoutineSettings {
    static NONE: LazyLock<RoutineSettings> = LazyLock::new(Default::default);
    settings.get(name).unwrap_or(&NONE)
}
