//! Which instructions have run in a trial that was compared.

use rustc_hash::FxHashSet;

use super::code::{Code, Reach};
use super::original::{Feature, Space};
use crate::pair::Location;

#[derive(Default)]
pub struct Coverage {
    steps: FxHashSet<usize>,
    /// Each instruction that ended a block, with where control went.
    branches: FxHashSet<(usize, Location)>,
}

impl Coverage {
    /// Whether it adds an instruction.
    pub fn add(&mut self, code: &Code, space: &Space, feature: Feature) -> bool {
        let known = self.steps.len();
        if let Feature::Block { first, last, next } = feature {
            let steps = space.steps(code, first, last);
            self.branches
                .extend(steps.clone().last().zip(space.location(next)));
            self.steps.extend(steps);
        }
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
