//! When a routine's search stops. Limits count work and not time, so that a seed gives one report.

use super::inputs::pools;
use super::options::Options;

/// The default budget of one routine, and of all those of a case.
const TRIALS: u64 = 100_000;
const WORK: u64 = 20_000_000;
const LEAST_WORK: u64 = 2_000_000;
const CASE_WORK: u64 = 80_000_000;
const MOST_CASE_WORK: u64 = 360_000_000;
/// What each trial that the user asks for adds to the budget.
const WORK_PER_TRIAL: u64 = 5000;

#[derive(Clone, Copy)]
pub struct Budget {
    pub trials: u64,
    /// In units of about one instruction.
    pub work: u64,
    /// The limit while new code is still being reached.
    most_work: u64,
    /// The user chose the number of trials.
    pub exact: bool,
}

/// How far a search has got.
#[derive(Clone, Copy)]
pub enum Progress {
    Differs,
    /// It last reached a new instruction after this much work.
    CodeLeft {
        last_advance: u64,
    },
    BranchesLeft,
    Complete,
}

impl Budget {
    /// For each of a case's routines.
    pub fn new(options: &Options, routines: usize) -> Self {
        let routines = routines as u64;
        match options.trials {
            Some(trials) => Self {
                trials,
                work: trials
                    .saturating_mul(WORK_PER_TRIAL)
                    .clamp(LEAST_WORK, u64::MAX / 8),
                most_work: 0,
                exact: true,
            },
            None => Self {
                trials: TRIALS,
                work: (CASE_WORK / routines).clamp(LEAST_WORK, WORK),
                most_work: MOST_CASE_WORK / routines.max(2),
                exact: false,
            },
        }
    }

    /// What each round of exploring the original alone may take.
    pub fn survey_work(self) -> u64 {
        let wanted = self.trials.saturating_mul(50);
        wanted
            .clamp(pools::WORK / 10, pools::WORK)
            .min(self.work / 10)
    }

    /// Whether there is time for some very long sequences of calls.
    pub fn allows_marathons(self) -> bool {
        !self.exact || self.work >= WORK
    }

    /// The trials and the work at which to stop, after `work` has been done. They are more while
    /// code is unreached, and fewer once the verdict is settled.
    pub fn limits(self, progress: Progress, work: u64) -> (u64, u64) {
        match progress {
            _ if self.exact => (self.trials, self.work),
            Progress::Complete => (self.trials, self.work),
            Progress::Differs => (self.trials / 5, self.work / 2),
            Progress::BranchesLeft => (3 * self.trials / 2, 3 * self.work / 2),
            Progress::CodeLeft { last_advance } if work < self.most_work.min(3 * last_advance) => {
                (u64::MAX, u64::MAX)
            }
            Progress::CodeLeft { .. } => (
                6 * self.trials,
                self.most_work.clamp(3 * self.work, 6 * self.work),
            ),
        }
    }
}
