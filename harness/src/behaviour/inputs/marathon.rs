//! Repeats a routine's calls until its counters wrap, its rings go round and its tables are full.

use super::{Entry, Explorer, SLOWEST};
use crate::behaviour::original::Ran;
use crate::behaviour::trial::{MOST_CALLS, Trial};

/// How many entries are repeated, and how often: enough to wrap a byte.
const SHORT_RUNS: usize = 32;
const SHORT_ROUNDS: usize = 300;
/// How many of those that are one call are repeated until a word wraps.
const LONG_RUNS: usize = 2;
/// The costliest entry for each.
const SHORT_COST: u64 = 600;
const LONG_COST: u64 = 120;

impl Explorer<'_> {
    /// Those that the original gets through. Our own C's statics are set directly.
    pub fn marathons(&mut self) -> Vec<Trial> {
        let is_stateful = |entry: &&Entry| {
            entry.writes_statics && entry.cost <= SHORT_COST && !self.contract.ours()
        };
        let entries = self.entries.clone();
        let entries: Vec<&Entry> = entries
            .iter()
            .map(|entry| &**entry)
            .filter(is_stateful)
            .take(SHORT_RUNS)
            .collect();
        let (mut trials, mut long_runs) = (Vec::new(), 0);
        for entry in entries {
            let Some(short) = self.repeated(entry, SHORT_ROUNDS) else {
                continue;
            };
            trials.push(short);
            if entry.trial.calls.len() == 1
                && entry.cost <= LONG_COST
                && self.interface.is_natural()
                && long_runs < LONG_RUNS
            {
                long_runs += 1;
                trials.extend(self.repeated(entry, MOST_CALLS));
            }
        }
        trials
    }

    fn repeated(&mut self, entry: &Entry, rounds: usize) -> Option<Trial> {
        let mut ran = Ran::default();
        ran.trial.clone_from(&entry.trial);
        let calls = &entry.trial.calls;
        ran.trial.calls = calls
            .iter()
            .cycle()
            .take(rounds * calls.len())
            .cloned()
            .collect();
        self.run_again(&mut ran, SLOWEST.min(4 * entry.cost * rounds as u64))
            .ok()?;
        Some(ran.trial)
    }
}
