//! Puts other calls before a trial's own, so that statics and structures carry state.

use super::site::Site;
use super::{Entry, Explorer};
use crate::behaviour::trial::{MOST_BUFFERS, Trial};

/// The most calls in a trial, and in one that is allowed to be slow: enough to wrap a byte.
const USUAL_CALLS: usize = 40;
pub const MOST_CALLS_WHEN_SLOW: usize = 300;

impl Explorer<'_> {
    /// This comes last, because it moves the calls that sites refer to.
    pub(super) fn change_calls(&mut self, entry: &Entry, trial: &mut Trial) {
        match self.values.rng.u8(..8) {
            0 if trial.calls.len() > 1 => drop(
                trial
                    .calls
                    .remove(self.values.rng.usize(..trial.last_call())),
            ),
            1 | 2 => self.repeat_call(entry, trial),
            _ => {
                let most = [1, 1, 3, 12][self.values.rng.usize(..4)];
                (0..self.values.rng.usize(1..=most)).for_each(|_| self.call_another_first(trial));
            }
        }
    }

    fn repeat_call(&mut self, entry: &Entry, trial: &mut Trial) {
        let most = if self.may_be_slow && entry.writes_statics && self.values.one_in(8) {
            MOST_CALLS_WHEN_SLOW
        } else {
            USUAL_CALLS
        };
        let last = trial.last_call();
        let scalars = entry.survey.inputs.iter().filter(|input| matches!(input.site, Site::Argument { call, .. } | Site::Register { call, .. } if call == last));
        let varies = self.values.rng.bool();
        let count = if most > USUAL_CALLS {
            most
        } else {
            1 + self.values.small() as usize
        };
        for _ in 0..count.min(most.saturating_sub(trial.calls.len())) {
            trial.calls.insert(last + 1, trial.calls[last].clone());
            scalars
                .clone()
                .filter(|_| varies)
                .for_each(|input| self.change(trial, input));
        }
    }

    /// The new call may hand this one what it returned, or the structure that it was given.
    fn call_another_first(&mut self, trial: &mut Trial) {
        let pools = self.pools;
        let Some(pool) = self
            .values
            .pick(&self.partners)
            .map(|&routine| &pools[routine])
        else {
            return;
        };
        let Some(earlier) = self
            .values
            .pick(pool)
            .filter(|earlier| !earlier.trial.overlap)
        else {
            return;
        };
        if self.values.rng.u64(..earlier.cost) > 16 * self.usual_cost.max(100) {
            return;
        }
        if earlier
            .trial
            .calls
            .iter()
            .any(|call| self.banned.contains(&call.routine))
        {
            return;
        }
        let mut first = earlier.trial.clone();
        self.values
            .pick(&earlier.survey.inputs)
            .into_iter()
            .for_each(|input| self.change(&mut first, input));
        let shift = trial.buffers.len();
        if trial.calls.len() + first.calls.len() > USUAL_CALLS
            || shift + first.buffers.len() > MOST_BUFFERS / 2
            || !trial.put_after(&first)
        {
            return;
        }
        let (mut given, last) = (first.last_call(), trial.last_call());
        if self.values.rng.bool() {
            trial.calls[..last].rotate_left(given + 1);
            given = last - 1;
        }
        let Some(index) = self
            .values
            .rng
            .choice(0..trial.calls[last].arguments.len())
            .filter(|_| self.values.one_in(3))
        else {
            return;
        };
        let result = earlier.result.filter(|result| {
            result
                .pointer()
                .is_none_or(|pointer| self.contract.statics.containing(pointer).is_some())
        });
        let shared = if self.values.rng.bool() {
            result
        } else {
            trial.calls[given].arguments.get(index).copied()
        };
        let own = trial.calls[last].arguments[index];
        let is_repeat = trial.calls[last]
            .arguments
            .iter()
            .any(|&other| Some(other) == shared && other.pointer().is_some());
        if let Some(shared) = shared
            .filter(|shared| !is_repeat && shared.pointer().is_some() == own.pointer().is_some())
        {
            trial.calls[last].arguments[index] = shared;
        }
    }
}
