//! The search for differences in one routine: batches of trials, judged and tallied.

use std::ops::ControlFlow;

use anyhow::Result;

use super::bench::Bench;
use super::budget::{Budget, Progress};
use super::contract::Interface;
use super::credit::Credit;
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
/// The work that it counts as to start the C afresh, for a trial that then settles nothing.
const PROCESS_WORK: u64 = 50_000;
/// How many differences with overlapping buffers are tried again with separate ones.
const MOST_SEPARATIONS: u32 = 2000;
/// See [`Search::is_slow_aside`].
const SLOW_ASIDE: u64 = 3000;

pub struct Search<'a> {
    pub bench: Bench<'a>,
    interface: &'a Interface<'a>,
    tally: Tally,
    batch: Vec<Ran>,
    /// For each trial of the batch, its features that no compared trial has shown.
    wanted: Vec<Vec<u32>>,
    credit: Credit,
    earns_coverage: bool,
    deaths: u64,
    hang_confirmed: bool,
    separations: u32,
    /// The first difference that did not show again alone. Another trial's wild write can cause that.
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
        Self {
            bench,
            interface,
            tally: Tally::default(),
            batch: vec![Ran::default(); LARGEST_BATCH],
            wanted: vec![Vec::new(); LARGEST_BATCH],
            credit: Credit::default(),
            earns_coverage: true,
            deaths: 0,
            hang_confirmed: false,
            separations: 0,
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

    /// Compares new trials until the budget is spent.
    pub fn explore(&mut self, budget: Budget) -> Result<()> {
        let mut has_marathons = budget.allows_marathons();
        while self.deaths < MOST_DEATHS {
            let reach = &self.interface.reach;
            let covered = self.credit.coverage.missed(reach).next().is_none();
            let (compared, work) = (self.tally.compared, self.bench.work());
            let (trials, most_work) = budget.limits(self.progress(covered), work);
            if compared >= trials || work >= most_work {
                break;
            }
            let explorer = &mut self.bench.explorer;
            let half_done = 2 * compared >= trials.min(budget.trials) || 2 * work >= budget.work;
            if !covered && half_done && !explorer.globals.all_open && !self.bench.contract.ours() {
                explorer.open_globals();
            }
            if half_done && std::mem::take(&mut has_marathons) {
                self.run_marathons(trials - compared)?;
                continue;
            }
            // A trial that has to be replayed costs many times its own run.
            let replays = work.div_ceil(explorer.work.max(1));
            explorer.allow_slow((budget.work / 12).min(work) / replays.max(1));
            // While replays take most of the work, it is better spent on reaching new code.
            let compares_all =
                budget.exact || covered || 2 * self.bench.judge.cost() <= explorer.work;
            let size = (trials - compared).min(compared.clamp(32, LARGEST_BATCH as u64));
            let count = self.fill_batch(size as usize, budget.work / 16, compares_all);
            self.submit(count)?;
        }
        Ok(())
    }

    /// They are beside the budget of work, and there are at most `most` of them.
    fn run_marathons(&mut self, most: u64) -> Result<()> {
        if self.tally.fails() {
            return Ok(());
        }
        let (work, trials) = (self.bench.explorer.work, self.bench.explorer.marathons());
        self.compare(trials.iter().take(most as usize), |explorer, ran| {
            explorer.run_again(ran, SLOWEST)
        })?;
        self.bench.explorer.work = work;
        Ok(())
    }

    fn progress(&self, covered: bool) -> Progress {
        let reach = &self.interface.reach;
        if self.tally.fails() {
            Progress::Differs
        } else if !covered {
            Progress::CodeLeft {
                last_advance: self.credit.last_advance,
            }
        } else if self.credit.coverage.branches_taken(reach) < reach.branches.len() {
            Progress::BranchesLeft
        } else {
            Progress::Complete
        }
    }

    /// Makes up to `size` trials in about `work`, and says how many.
    fn fill_batch(&mut self, size: usize, work: u64, compares_all: bool) -> usize {
        let (mut count, enough) = (0, self.bench.explorer.work + work);
        while count < size && self.bench.explorer.work < enough {
            let explorer = &mut self.bench.explorer;
            if explorer.next(&mut self.batch[count])
                && (compares_all || self.credit.is_worth_comparing(&explorer.original.watch))
                && !self.is_slow_aside(&self.batch[count])
            {
                self.stage(&mut count);
            }
        }
        count
    }

    pub fn finish(&mut self) -> Tally {
        let mut tally = std::mem::take(&mut self.tally);
        tally.faults = std::mem::take(&mut self.bench.explorer.faults);
        tally.unrepeated = self.bench.port.unrepeated.take();
        tally.settle_unrepeated(self.unconfirmed.take(), self.bench.contract.ours());
        tally.coverage = std::mem::take(&mut self.credit.coverage);
        if !tally.voids.keys().any(|void| void.is_luck()) {
            tally.coverage.merge(&self.credit.unsteady_coverage);
        }
        tally.floats = self.bench.judge.floats;
        tally.half_followed = self.bench.judge.half_followed(&tally.sample);
        let entries = self.bench.explorer.entries.iter();
        tally.trusts_globals = entries.clone().any(|entry| entry.trusts_globals());
        tally
            .sample
            .extend(entries.map(|entry| entry.trial.clone()));
        tally
    }

    /// Adds the trial that the original has just run to the batch.
    fn stage(&mut self, count: &mut usize) {
        let wanted = self.credit.wanted(&self.bench.explorer.original.watch);
        self.wanted[*count].clear();
        if self.earns_coverage {
            self.wanted[*count].extend(wanted);
        }
        *count += 1;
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
                    agreed.extend((!self.wanted[index].is_empty()).then_some(index));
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
                    false => explorer.work += cost * PROCESS_WORK,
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
            self.credit
                .add(&mut self.bench, &self.batch[index], &self.wanted[index]);
        }
        for (index, class) in differed {
            let mut ran = std::mem::take(&mut self.batch[index]);
            if self.differ(&mut ran, class)? {
                self.credit.add(&mut self.bench, &ran, &self.wanted[index]);
            }
            self.batch[index] = ran;
        }
        Ok(())
    }

    /// Tallies a trial that differs, and says whether it earns coverage.
    fn differ(&mut self, ran: &mut Ran, class: Class) -> Result<bool> {
        let Some(mut class) = self.confirm_hang(ran, class)? else {
            return Ok(false);
        };
        let routine = class.routine;
        self.bench.cut_to_cause(ran, &mut class)?;
        // Shared bytes are also equal bytes, which may be all that the difference needs.
        if standing(self.bench.contract, ran) == Standing::Overlap
            && self.separations < MOST_SEPARATIONS
        {
            self.separations += 1;
            if !self
                .bench
                .try_change(ran, &mut class, |trial| _ = trial.separate())?
            {
                self.bench.explorer.accept_related_pointers(&mut ran.trial);
            }
        }
        let standing = standing(self.bench.contract, ran);
        if let Some(void) = self.doubt(&class, standing, ran)? {
            *self.tally.voids.entry(void).or_default() += 1;
            self.bench.explorer.work += PROCESS_WORK;
            self.deaths = self
                .deaths
                .saturating_sub(class.death.as_ref().map_or(0, cost_of));
            if void == Void::Unrepeated && self.unconfirmed.is_none() {
                self.unconfirmed = Some(Group::new(class, standing, ran));
            }
            return Ok(false);
        }
        let is_own = class.routine == routine;
        if !is_own {
            self.bench.explorer.stop_calling(class.routine);
        }
        let is_compared = is_own && matches!(standing, Standing::Fails | Standing::Waived(..));
        self.tally.compared += u64::from(is_compared);
        self.tally.group(class, standing, ran);
        // No caller of the C can reach the code for a wrong count, and the report assumes so.
        Ok(is_compared || is_own && standing == Standing::OtherCount)
    }

    /// Why a difference shows nothing after all. Only one that would be reported is asked about.
    fn doubt(&mut self, class: &Class, standing: Standing, ran: &Ran) -> Result<Option<Void>> {
        if !self.tally.would_keep(class, standing, ran) {
            return Ok(None);
        }
        if class.death.is_none() && !self.bench.repeats(ran)? {
            return Ok(Some(Void::Unrepeated));
        }
        let moves = self.bench.is_by_chance(ran, class)?;
        Ok(moves.then_some(Void::Depends(Dependence::LoadAddress)))
    }

    /// C that was only slow gets more time from now on.
    fn confirm_hang(&mut self, ran: &Ran, class: Class) -> Result<Option<Class>> {
        if self.hang_confirmed || !class.is_hang() {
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
}
