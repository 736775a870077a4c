//! Aims trials at the boundary of each branch, and at ways not yet taken, by changing the inputs that decide them.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use vaxeq_vax::isa::Operation;

use super::causes::Decision;
use super::survey::{Comparand, Input};
use super::{Entry, Explorer};
use crate::behaviour::coverage::Coverage;
use crate::behaviour::original::Record;
use crate::behaviour::trial::{Trial, Value};

/// How many trials are made from one look at a run.
const BURST: u32 = 12;
/// How many bursts a branch gets while it guards unreached code, and otherwise, for faults that are off by one.
const BURSTS_FOR_NEW_CODE: u32 = 400;
const BURSTS_FOR_BOUNDARY: u32 = 12;

#[derive(Default)]
pub struct Frontier {
    /// What the entries reach.
    pub reached: Coverage,
    bursts: FxHashMap<usize, u32>,
    aim: Option<Aim>,
    /// No branch is worth a burst until there is a new entry.
    pub is_spent: bool,
}

/// An entry, and its decisions up to the one that should go the other way.
struct Aim {
    entry: Arc<Entry>,
    decisions: Vec<Decision>,
    /// Every branch that it runs, up to that one.
    course: Vec<usize>,
    trials_left: u32,
}

impl Explorer<'_> {
    /// The entry to steer from, unless no branch is left to aim at.
    pub(super) fn take_aim(&mut self) -> Option<Arc<Entry>> {
        if self
            .frontier
            .aim
            .as_ref()
            .is_none_or(|aim| aim.trials_left == 0)
        {
            self.frontier.aim = self.next_branch().and_then(|step| self.aim_at(step));
        }
        let aim = self.frontier.aim.as_mut()?;
        aim.trials_left -= 1;
        Some(Arc::clone(&aim.entry))
    }

    /// Of the branches that have run, the one that has had least of its share.
    fn next_branch(&mut self) -> Option<usize> {
        let Frontier {
            reached,
            bursts,
            is_spent,
            ..
        } = &mut self.frontier;
        if *is_spent {
            return None;
        }
        let code = &self.contract.code;
        let shares = self
            .interface
            .reach
            .branches
            .iter()
            .filter_map(|&(step, to)| {
                let is_new =
                    |target: usize| !reached.has(target) && !code.steps[target].always_faults();
                let most = if code.step_at(to).is_some_and(is_new) {
                    BURSTS_FOR_NEW_CODE
                } else {
                    BURSTS_FOR_BOUNDARY
                };
                let had = bursts.get(&step).copied().unwrap_or(0);
                (reached.has(step) && had < most)
                    .then_some(((had + 1) * BURSTS_FOR_NEW_CODE / most, step))
            });
        let step = shares.min().map(|(_, step)| step);
        *is_spent = step.is_none();
        *bursts.entry(step?).or_default() += 1;
        step
    }

    fn aim_at(&mut self, step: usize) -> Option<Aim> {
        let reaching: Vec<&Arc<Entry>> = self
            .entries
            .iter()
            .filter(|entry| entry.branches.binary_search(&step).is_ok())
            .collect();
        let [first, second] = [(); 2].map(|()| self.values.pick(&reaching).copied());
        let entry = Arc::clone(std::cmp::min_by_key(first?, second?, |entry| entry.cost));
        self.limit = entry.cost + 1;
        let mut decisions = self
            .survey_causes(&entry.trial, &mut Record::default())
            .1
            .decisions;
        let times: Vec<usize> = (0..decisions.len())
            .filter(|&index| decisions[index].step == step)
            .collect();
        decisions.truncate(self.values.pick(&times)? + 1);
        let course = decisions.iter().map(|decision| decision.step).collect();
        decisions.retain(|decision| !decision.inputs.is_empty());
        (!decisions.is_empty()).then_some(Aim {
            entry,
            decisions,
            course,
            trials_left: BURST,
        })
    }

    /// Changes a copy of the trial that [`Explorer::take_aim`] gave.
    pub(super) fn steer(&mut self, trial: &mut Trial) {
        let Some(aim) = self.frontier.aim.take() else {
            return;
        };
        // A status or a flag that the branch tests may have been settled by an earlier one.
        let count = aim.decisions.len();
        let back = match self.values.rng.u8(..8) {
            0..5 => 0,
            5 | 6 => self.values.rng.usize(..count.min(6)),
            _ => self.values.rng.usize(..count),
        };
        self.sway(&aim.decisions[count - 1 - back], trial);
        if self.values.one_in(4) {
            self.sway(&aim.decisions[count - 1], trial);
        }
        self.frontier.aim = Some(aim);
    }

    /// A change can upset an earlier test, such as a checksum. This mends the first that it did, if the
    /// last run missed its aim, and says whether there was one.
    pub(super) fn regain_course(&mut self, trial: &mut Trial) -> bool {
        let Some(aim) = self.frontier.aim.take() else {
            return false;
        };
        let target = self
            .original
            .space
            .address_of(self.contract.code.steps[aim.course[aim.course.len() - 1]].at);
        let upset = (!self.original.watch.reached(target) && self.values.one_in(3)).then(|| {
            let mut decisions = self
                .survey_causes(trial, &mut Record::default())
                .1
                .decisions;
            let same = decisions
                .iter()
                .zip(&aim.course)
                .take_while(|(now, was)| now.step == **was)
                .count();
            decisions.truncate(same);
            decisions
                .pop()
                .filter(|decision| !decision.inputs.is_empty())
        });
        self.frontier.aim = Some(aim);
        upset
            .flatten()
            .map(|decision| self.sway(&decision, trial))
            .is_some()
    }

    fn sway(
        &mut self,
        Decision {
            step,
            inputs,
            compared,
        }: &Decision,
        trial: &mut Trial,
    ) {
        let nearest = self.values.rng.usize(..inputs.len());
        let input = &inputs[self.values.rng.usize(..=nearest)];
        let steps = &self.contract.code.steps;
        let operation = steps[*step].operation();
        let follows_probe = steps[step.saturating_sub(1)].operation() == Operation::Probe;
        match (compared, input.value) {
            _ if self.values.one_in(5) => self.change(trial, input),
            (_, Value::Number(_)) if follows_probe && input.size == 4 => trial
                .new_buffer()
                .into_iter()
                .for_each(|pointer| input.site.point(trial, pointer)),
            (Some(Comparand::Numbers(sides, size)), _) => {
                self.match_number(*sides, *size, inputs, trial)
            }
            (Some(Comparand::Strings(pair)), _) => self.match_string(pair, inputs, trial),
            (None, Value::Number(_)) if operation == Operation::BranchOnLowBit => {
                flip(trial, input, 0)
            }
            (None, Value::Number(_)) if operation == Operation::BranchOnBit => {
                let stated = steps[*step].literals().next();
                flip(
                    trial,
                    input,
                    stated.unwrap_or_else(|| self.values.rng.u32(..32)),
                )
            }
            (None, Value::Number(1..) | Value::Pointer(_)) if self.values.rng.bool() => {
                input.site.set(trial, input.size, Value::Number(0))
            }
            _ => self.change(trial, input),
        }
    }
}

fn flip(trial: &mut Trial, input: &Input, bit: u32) {
    if let Value::Number(old) = input.value {
        let new = old ^ 1 << (bit % (8 * input.size.min(4)));
        input.site.set(trial, input.size, Value::Number(new));
    }
}
