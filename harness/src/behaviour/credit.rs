//! Decides which trials earn coverage: only those that were compared, and that luck did not decide.

use rustc_hash::FxHashMap;

use super::bench::Bench;
use super::coverage::Coverage;
use super::original::{Ran, Watch};

/// How many unsteady trials are replayed for the sake of one feature.
const MOST_UNSTEADY: u8 = 32;
/// How many trials are picked for one feature while not all are compared.
const MOST_TRIES: u8 = 4;

/// Features go by the numbers that the explorer's [`Watch`] gives them.
#[derive(Default)]
pub struct Credit {
    pub coverage: Coverage,
    /// What was reached by trials that would have been set aside had they differed.
    /// Such trials may agree by luck alone, so they count only if none was set aside.
    pub unsteady_coverage: Coverage,
    /// How much work had been done when a compared trial last reached a new instruction.
    pub last_advance: u64,
    credited: Vec<bool>,
    tries: Vec<u8>,
    unsteady: FxHashMap<u32, u8>,
}

impl Credit {
    /// The features of the last run that no compared trial has shown.
    pub fn wanted(&mut self, watch: &Watch) -> impl Iterator<Item = u32> {
        self.credited.resize(watch.features.len(), false);
        let shown = watch.shown.iter().copied();
        shown.filter(|&feature| !self.credited[feature as usize])
    }

    /// Whether the last run went where no compared trial has, and few have tried to.
    pub fn is_worth_comparing(&mut self, watch: &Watch) -> bool {
        self.tries.resize(watch.features.len(), 0);
        let mut shown = watch.shown.iter().map(|&feature| feature as usize);
        let wanted = shown.find(|&feature| {
            self.credited.get(feature) != Some(&true) && self.tries[feature] < MOST_TRIES
        });
        wanted.map(|feature| self.tries[feature] += 1).is_some()
    }

    /// Adds a compared trial, and the features that were wanted of it.
    pub fn add(&mut self, bench: &mut Bench, ran: &Ran, wanted: &[u32]) {
        let is_open = |feature: &u32| {
            let times = self.unsteady.get(feature).copied().unwrap_or(0);
            !self.credited[*feature as usize] && times < MOST_UNSTEADY
        };
        let features: Vec<u32> = wanted.iter().copied().filter(is_open).collect();
        if features.is_empty() {
            return;
        }
        let is_steady = bench.judge.is_steady(ran);
        for number in features {
            let original = &bench.explorer.original;
            if !is_steady {
                *self.unsteady.entry(number).or_default() += 1;
                original.cover(&mut self.unsteady_coverage, number);
                continue;
            }
            self.credited[number as usize] = true;
            if original.cover(&mut self.coverage, number) {
                self.last_advance = bench.work();
            }
        }
    }
}
