//! A trial that showed something new, kept to make others from.

use std::sync::Arc;

use super::survey::{Input, Survey};
use crate::behaviour::trial::{Trial, Value};

#[derive(Default)]
pub struct Entry {
    pub trial: Trial,
    pub(super) survey: Survey,
    /// The conditional branches that it runs, in order of place.
    pub(super) branches: Vec<usize>,
    pub(super) cost: u64,
    pub(super) path: u64,
    pub(super) result: Option<Value>,
    /// See [`super::globals::changed`].
    pub(super) changed: Vec<usize>,
    pub(super) writes_statics: bool,
    pub(super) reads_buffers: bool,
}

/// The entries of one routine.
pub type Pool = Vec<Arc<Entry>>;

impl Entry {
    /// The inputs that point at buffers.
    pub(super) fn pointers(&self) -> impl Iterator<Item = &Input> {
        self.survey.inputs.iter().filter(|input| {
            input.size == 4
                && input
                    .value
                    .pointer()
                    .is_some_and(|pointer| pointer.buffer().is_some())
        })
    }

    pub fn trusts_globals(&self) -> bool {
        self.survey.trusts_globals
    }

    /// The registers that it takes as inputs.
    pub fn registers(&self) -> u16 {
        self.survey.registers
    }
}
