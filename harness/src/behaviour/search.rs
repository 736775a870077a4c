//! The search for differences in one routine: batches of trials, judged and tallied.

use std::ops::ControlFlow;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::bench::Bench;
use super::contract::Interface;
use super::coverage::Coverage;
use super::explain::Class;
use super::inputs::{Explorer, SLOWEST};
use super::judge::{Dependence, Difference, Void};
use super::original::{Fault, Ran};
use super::port::Death;
use super::tally::{Group, Standing, Tally, standing};
use super::trial::Trial;

const LARGEST_BATCH: usize = 384;
/// How much longer than usual the C gets to show that it was only slow.
const PATIENCE_WITH_HANGS: u64 = 32;
/// A search stops when the deaths of the C have cost this much. A plain crash costs one.
const MOST_DEATHS: u64 = 60;
const DEATH_WORK: u64 = 50_000;
const MOST_UNSTEADY: u8 = 32;
const SLOW_ASIDE: u64 = 3000;
const MOST_TRIES: u8 = 4;

/// When a search stops. Both limits count work and not time, so that a seed gives one report.
#[derive(Clone, Copy)]
pub struct Budget {
    pub trials: u64,
    /// In units of about one instruction.
    pub work: u64,
    /// The limit while new code is still being reached.
    pub most_work: u64,
    /// The user chose the number of trials.
    pub exact: bool,
}

pub struct Search<'a> {
    pub bench: Bench<'a>,
    interface: &'a Interface<'a>,
    pub tally: Tally,
    batch: Vec<Ran>,
    /// For each trial of the batch, its features that no compared trial has shown.
    uncredited: Vec<Vec<u32>>,
    credited: Vec<bool>,
    earns_coverage: bool,
    tries: Vec<u8>,
    /// What was reached by trials that would have been set aside had they differed, and how often.
    /// Such trials may agree by luck alone, so they count only if none was set aside.
    unsteady_coverage: Coverage,
    unsteady: FxHashMap<u32, u8>,
    deaths: u64,
    /// How much work had been done when a compared trial last reached a new instruction.
    last_progress: u64,
    hang_confirmed: bool,
    /// A difference that did not show again alone. Another trial's wild write can cause that.
    unconfirmed: Option<Group>,
}

fn cost_of(death: &Death) -> u64 {
    if *death == Death::Hung {
        MOST_DEATHS / 2
    } else {
        1
    }
}

impl<'a> Search<'a> {
    pub fn new(bench: Bench<'a>, routine: usize) -> Self {
        let interface = &bench.contract.interfaces[routine];
        let (batch, uncredited) = (
            vec![Ran::default(); LARGEST_BATCH],
            vec![Vec::new(); LARGEST_BATCH],
        );
        Self {
            bench,
            interface,
            tally: Tally::default(),
            batch,
            uncredited,
            credited: Vec::new(),
            earns_coverage: true,
            tries: Vec::new(),
            unsteady_coverage: Coverage::default(),
            unsteady: FxHashMap::default(),
            deaths: 0,
            last_progress: 0,
            hang_confirmed: false,
            unconfirmed: None,
        }
    }

    /// Compares these trials, and builds on them.
    pub fn start_from<'t>(&mut self, trials: impl Iterator<Item = &'t Trial>) -> Result<()> {
        self.compare(trials, Explorer::offer)
    }

    /// Compares these trials just as they are.
    pub fn replay<'t>(&mut self, trials: impl Iterator<Item = &'t Trial>) -> Result<()> {
        self.earns_coverage = false;
        self.compare(trials, |explorer, ran| explorer.run_again(ran, SLOWEST))
    }

    fn compare<'t>(
        &mut self,
        trials: impl Iterator<Item = &'t Trial>,
        run: fn(&mut Explorer<'a>, &mut Ran) -> Result<(), Fault>,
    ) -> Result<()> {
        let mut count = 0;
        for trial in trials {
            self.batch[count].trial.clone_from(trial);
            match run(&mut self.bench.explorer, &mut self.batch[count]) {
                Ok(()) => self.stage(&mut count),
                Err(fault) => *self.bench.explorer.faults.entry(fault.into()).or_default() += 1,
            }
            if count == LARGEST_BATCH {
                self.submit(std::mem::take(&mut count))?;
            }
        }
        self.submit(count)
    }

    /// Compares new trials until the budget is spent. It is larger while code is unreached, and
    /// smaller once the verdict is settled.
    pub fn explore(&mut self, budget: Budget) -> Result<()> {
        while self.deaths < MOST_DEATHS {
            let fails = self
                .tally
                .groups
                .iter()
                .any(|group| group.standing == Standing::Fails);
            let covered = self
                .tally
                .coverage
                .missed(&self.interface.reach)
                .next()
                .is_none();
            let work = self.bench.work();
            let (trials, most_work) = match (budget.exact, fails, covered) {
                (false, false, true)
                    if self.tally.coverage.branches_taken(&self.interface.reach)
                        < self.interface.reach.branches.len() =>
                {
                    (3 * budget.trials / 2, 3 * budget.work / 2)
                }
                (true, ..) | (_, false, true) => (budget.trials, budget.work),
                (_, true, _) => (budget.trials / 5, budget.work / 2),
                (_, false, false) if work < (3 * self.last_progress).min(budget.most_work) => {
                    (u64::MAX, u64::MAX)
                }
                (_, false, false) => (
                    6 * budget.trials,
                    budget.most_work.clamp(3 * budget.work, 6 * budget.work),
                ),
            };
            if self.tally.compared >= trials || work >= most_work {
                break;
            }
            let half_done =
                2 * self.tally.compared >= trials.min(budget.trials) || 2 * work >= budget.work;
            if !covered
                && half_done
                && !self.bench.explorer.sets_globals
                && !self.bench.contract.ours()
            {
                self.bench.explorer.open_globals();
            }
            // A trial that has to be replayed costs many times its own run.
            let replays = work.div_ceil(self.bench.explorer.work.max(1));
            self.bench
                .explorer
                .allow_slow((budget.work / 12).min(work) / replays.max(1));
            // While replays take most of the work, it is better spent on reaching new code.
            let compares_all =
                budget.exact || covered || 2 * self.bench.judge.cost() <= self.bench.explorer.work;
            let size = (trials - self.tally.compared)
                .min(self.tally.compared.max(32))
                .min(LARGEST_BATCH as u64) as usize;
            let (mut count, enough) = (0, self.bench.explorer.work + budget.work / 16);
            while count < size && self.bench.explorer.work < enough {
                if self.bench.explorer.next(&mut self.batch[count])
                    && (compares_all || self.is_worth_comparing())
                    && !self.is_slow_aside(&self.batch[count])
                {
                    self.stage(&mut count);
                }
            }
            self.submit(count)?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Tally {
        let mut tally = std::mem::take(&mut self.tally);
        tally.faults = std::mem::take(&mut self.bench.explorer.faults);
        tally.unrepeated = self.bench.port.unrepeated.take();
        // On an input that differs, the C may write over other trials. So may ours on one that is set aside.
        let went_astray = tally.voids.keys().any(|void| {
            matches!(
                void,
                Void::Depends(_) | Void::Strayed(_) | Void::JunkDecided
            )
        });
        // Its buffers also have other addresses in a batch, which the original may look at.
        let is_rare = 100 * tally.voids.get(&Void::Unrepeated).unwrap_or(&0) <= tally.compared;
        if tally.groups.is_empty() && !(self.bench.contract.ours() && (went_astray || is_rare)) {
            tally.voids.remove(&Void::Unrepeated);
            tally.groups.extend(self.unconfirmed.take());
        } else if tally.unrepeated.take().is_some() {
            *tally.voids.entry(Void::Unrepeated).or_default() += 1;
        }
        if !tally
            .voids
            .keys()
            .any(|void| matches!(void, Void::Depends(_) | Void::JunkDecided))
        {
            tally.coverage.merge(&self.unsteady_coverage);
        }
        tally.floats = self.bench.judge.floats;
        tally.sample.extend(
            self.bench
                .explorer
                .entries
                .iter()
                .map(|entry| entry.trial.clone()),
        );
        tally
    }

    /// A long run is not worth its replays when a difference on it would only be an assumption.
    fn is_slow_aside(&self, ran: &Ran) -> bool {
        let cost = self.bench.explorer.original.cost();
        cost > SLOW_ASIDE
            && matches!(
                standing(self.bench.contract, ran),
                Standing::Overlap | Standing::OtherCount
            )
    }

    /// Whether the original's last run went where no compared trial has, and few have tried to.
    fn is_worth_comparing(&mut self) -> bool {
        let watch = &self.bench.explorer.original.watch;
        self.tries.resize(watch.features.len(), 0);
        let mut shown = watch.shown.iter().map(|&feature| feature as usize);
        let wanted = shown.find(|&feature| {
            self.credited.get(feature) != Some(&true) && self.tries[feature] < MOST_TRIES
        });
        wanted.map(|feature| self.tries[feature] += 1).is_some()
    }

    /// Adds the trial that the original has just run to the batch.
    fn stage(&mut self, count: &mut usize) {
        let watch = &self.bench.explorer.original.watch;
        self.credited.resize(watch.features.len(), false);
        self.uncredited[*count].clear();
        self.uncredited[*count].extend(
            watch
                .shown
                .iter()
                .filter(|&&feature| !self.credited[feature as usize]),
        );
        *count += 1;
    }

    fn submit(&mut self, count: usize) -> Result<()> {
        let Self {
            bench:
                Bench {
                    contract,
                    explorer,
                    port,
                    judge,
                    patience,
                    ..
                },
            tally,
            batch,
            deaths,
            ..
        } = self;
        let (mut agreed, mut differed) = (Vec::new(), Vec::new());
        let mut batch_deaths = 0;
        port.run(&batch[..count], *patience, |index, outcome, addresses| {
            let void = judge.judge(&batch[index], outcome, addresses);
            match (void, judge.differences.first()) {
                (Some(void), _) => *tally.voids.entry(void).or_default() += 1,
                (_, Some(difference)) => {
                    differed.push((index, Class::of(contract, &batch[index], difference)))
                }
                (_, None) => {
                    tally.agree(contract, &batch[index], judge);
                    agreed.extend((!self.uncredited[index].is_empty()).then_some(index));
                }
            }
            if let Some(Difference::Died(death)) = judge.differences.first() {
                let (ran, cost) = (&batch[index], cost_of(death));
                let is_own = ran
                    .trial
                    .calls
                    .iter()
                    .all(|call| call.routine == ran.trial.calls[0].routine);
                // Only a search that has its verdict may stop early. Any other just has less time left.
                match void.is_none() && is_own && standing(contract, ran) == Standing::Fails {
                    true => *deaths += cost,
                    false => explorer.work += cost * DEATH_WORK,
                }
                batch_deaths += cost;
            }
            if (*deaths).max(batch_deaths) < MOST_DEATHS {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        for index in agreed {
            let ran = std::mem::take(&mut self.batch[index]);
            self.credit(index, &ran);
            self.batch[index] = ran;
        }
        differed
            .into_iter()
            .try_for_each(|(index, class)| self.differ(index, class))
    }

    /// Adds what a compared trial reached to the coverage.
    fn credit(&mut self, index: usize, ran: &Ran) {
        let is_open = |&feature: &u32| {
            !self.credited[feature as usize]
                && self
                    .unsteady
                    .get(&feature)
                    .is_none_or(|&times| times < MOST_UNSTEADY)
        };
        let features: Vec<u32> = self.uncredited[index]
            .iter()
            .copied()
            .filter(is_open)
            .collect();
        if features.is_empty() || !self.earns_coverage {
            return;
        }
        let is_steady = self.bench.judge.is_steady(ran);
        let (code, original) = (&self.bench.contract.code, &self.bench.explorer.original);
        for number in features {
            let feature = original.watch.features[number as usize];
            if !is_steady {
                *self.unsteady.entry(number).or_default() += 1;
                self.unsteady_coverage.add(code, original.space, feature);
                continue;
            }
            self.credited[number as usize] = true;
            if self.tally.coverage.add(code, original.space, feature) {
                self.last_progress = self.bench.work();
            }
        }
    }

    fn differ(&mut self, index: usize, class: Class) -> Result<()> {
        let mut ran = std::mem::take(&mut self.batch[index]);
        let class = if class.is_hang() {
            self.confirm_hang(&ran, class)?
        } else {
            Some(class)
        };
        if let Some(mut class) = class {
            let routine = class.routine;
            while let Some((earlier, its_class)) = self.earlier_difference(&ran)? {
                (ran, class) = (earlier, its_class);
            }
            let standing = standing(self.bench.contract, &ran);
            if let Some(void) = self.doubt(&class, standing, &ran)? {
                *self.tally.voids.entry(void).or_default() += 1;
                self.deaths = self
                    .deaths
                    .saturating_sub(class.death.as_ref().map_or(0, cost_of));
                if void == Void::Unrepeated {
                    self.unconfirmed
                        .get_or_insert_with(|| Group {
                            class,
                            standing,
                            trials: 0,
                            example: ran.clone(),
                        })
                        .trials += 1;
                }
                self.batch[index] = ran;
                return Ok(());
            }
            if class.routine != routine {
                self.bench.explorer.stop_calling(class.routine);
            } else if matches!(standing, Standing::Fails | Standing::Waived(..)) {
                self.tally.compared += 1;
                self.credit(index, &ran);
            } else if standing == Standing::OtherCount {
                // No caller of the C can reach the code for a wrong count, and the report assumes so.
                self.credit(index, &ran);
            }
            self.tally.group(class, standing, &ran);
        }
        self.batch[index] = ran;
        Ok(())
    }

    /// Why a difference shows nothing after all. Only one that would be reported is asked about.
    fn doubt(&mut self, class: &Class, standing: Standing, ran: &Ran) -> Result<Option<Void>> {
        if !self.tally.would_keep(class, standing, ran) {
            return Ok(None);
        }
        if class.death.is_none() && !self.bench.repeats(ran)? {
            return Ok(Some(Void::Unrepeated));
        }
        let moves = self.bench.agrees_elsewhere(ran)?;
        Ok(moves.then_some(Void::Depends(Dependence::LoadAddress)))
    }

    /// C that was only slow gets more time from now on.
    fn confirm_hang(&mut self, ran: &Ran, class: Class) -> Result<Option<Class>> {
        if self.hang_confirmed {
            return Ok(Some(class));
        }
        self.bench.patience *= PATIENCE_WITH_HANGS;
        let again = self.bench.class(ran)?;
        self.hang_confirmed = again.as_ref() == Some(&class);
        if self.hang_confirmed {
            self.bench.patience /= PATIENCE_WITH_HANGS;
        } else {
            self.deaths = 0;
        }
        Ok(again)
    }

    /// The trial as far as its last call of another routine, if that already differs.
    fn earlier_difference(&mut self, ran: &Ran) -> Result<Option<(Ran, Class)>> {
        let calls = &ran.trial.calls;
        let Some(last) = calls
            .iter()
            .rposition(|call| call.routine != calls[calls.len() - 1].routine)
        else {
            return Ok(None);
        };
        let mut earlier = ran.clone();
        earlier.trial.calls.truncate(last + 1);
        if self
            .bench
            .explorer
            .run_again(&mut earlier, ran.record.instructions + 1)
            .is_err()
        {
            return Ok(None);
        }
        Ok(self.bench.class(&earlier)?.map(|class| (earlier, class)))
    }
}
