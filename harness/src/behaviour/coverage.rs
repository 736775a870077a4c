//! Which instructions have run in a trial that was compared.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::code::Reach;
use crate::pair::Location;

#[derive(Default)]
pub struct Coverage {
    steps: FxHashSet<usize>,
    /// Each instruction that ended a block, with where control went.
    branches: FxHashSet<(usize, Location)>,
}

impl Coverage {
    /// Adds a straight run of instructions, and where control went next. True if any is new.
    pub fn add(&mut self, steps: Range<usize>, next: Option<Location>) -> bool {
        let known = self.steps.len();
        self.branches.extend(steps.clone().last().zip(next));
        self.steps.extend(steps);
        self.steps.len() > known
    }

    pub fn merge(&mut self, other: &Self) {
        self.steps.extend(&other.steps);
        self.branches.extend(&other.branches);
    }

    pub fn has(&self, step: usize) -> bool {
        self.steps.contains(&step)
    }

    pub fn missed<'a>(&'a self, reach: &'a Reach) -> impl Iterator<Item = usize> {
        reach
            .steps
            .iter()
            .copied()
            .filter(|step| !self.steps.contains(step))
    }

    pub fn branches_taken(&self, reach: &Reach) -> usize {
        reach
            .branches
            .iter()
            .filter(|branch| self.branches.contains(branch))
            .count()
    }
}
