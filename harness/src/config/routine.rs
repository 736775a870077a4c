//! What `vaxeq.toml` says about each routine.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use vaxeq_translate::arguments::ResultKind;

/// Settings by the upper-case MACRO name of a routine or external routine.
pub type Routines = BTreeMap<String, RoutineSettings>;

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
pub fn of<'a>(settings: &'a Routines, name: &str) -> &'a RoutineSettings {
    static NONE: LazyLock<RoutineSettings> = LazyLock::new(Default::default);
    settings.get(name).unwrap_or(&NONE)
}
