//! The search for differences in one routine: batches of trials, judged and tallied.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use anyhow::Result;

use super::bench::Bench;
use super::contract::{Contract, Interface};
use super::coverage::Coverage;
use super::explain::{self, Class};
use super::inputs::Misbehaviour;
use super::judge::{Dependence, Difference, Judge, Spot, Void};
use super::port::{Death, Ran};
use super::trial::{Buffer, Call, Trial};

const LARGEST_BATCH: usize = 384;
/// How much longer than usual the C gets to show that it was only slow.
const PATIENCE_WITH_HANGS: u64 = 12;
/// A search stops when the deaths of the C have cost this much. A plain crash costs one.
const MOST_DEATHS: u64 = 60;
const DEATH_WORK: u64 = 50_000;
const MOST_CLASSES: usize = 12;
/// How many trials are kept to be run again on the untouched object.
const SAMPLE: usize = 1024;

/// When a search stops. Both limits count work and not time, so that a seed gives one report.
#[derive(Clone, Copy)]
pub struct Budget {
    pub trials: u64,
    /// In units of about one instruction.
    pub work: u64,
    /// The user chose the number of trials.
    pub exact: bool,
}

/// What a difference means for the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Fails,
    /// It needs overlapping buffers, which natural C may assume away.
    Overlap,
    /// It needs a short argument list, which a fixed prototype cannot be given.
    ShortList,
    /// A buffer of no C type holds pointers, so where the C expects them is not known.
    Untyped,
    /// By this routine's waiver with this index.
    Waived(usize, usize),
}

/// The trials that differ in one way.
pub struct Group {
    pub class: Class,
    pub standing: Standing,
    pub trials: u64,
    pub example: Ran,
}

#[derive(Default)]
pub struct Tally {
    /// Those that differ too.
    pub compared: u64,
    pub groups: Vec<Group>,
    pub voids: BTreeMap<Void, u64>,
    pub faults: BTreeMap<Misbehaviour, u64>,
    /// The trials in which each value could not be compared.
    pub excused: BTreeMap<(String, Dependence), u64>,
    /// The trials in which not even the lowest byte of the result could be.
    pub resultless: u64,
    pub unpaired_write: Option<u32>,
    pub set_statics: bool,
    pub floats: bool,
    pub coverage: Coverage,
    pub unrepeated: Option<Death>,
    pub sample: Vec<Trial>,
}

pub struct Search<'a> {
    pub bench: Bench<'a>,
    interface: &'a Interface<'a>,
    pub tally: Tally,
    batch: Vec<Ran>,
    /// For each trial of the batch, its features that no compared trial has shown.
    uncredited: Vec<Vec<u32>>,
    credited: Vec<bool>,
    deaths: u64,
    hang_confirmed: bool,
    /// A difference that did not show again alone. Another trial's wild write can cause that.
    unconfirmed: Option<Group>,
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
            deaths: 0,
            hang_confirmed: false,
            unconfirmed: None,
        }
    }

    /// Compares these trials.
    pub fn replay<'t>(&mut self, trials: impl Iterator<Item = &'t Trial>) -> Result<()> {
        let mut count = 0;
        for trial in trials {
            self.batch[count].trial.clone_from(trial);
            match self.bench.explorer.offer(&mut self.batch[count]) {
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
            let work = self.bench.explorer.work + self.bench.judge.cost();
            let (trials, most_work) = match (budget.exact, fails, covered) {
                (false, false, true)
                    if self.tally.coverage.branches_taken(&self.interface.reach)
                        < self.interface.reach.branches.len() =>
                {
                    (3 * budget.trials / 2, 3 * budget.work / 2)
                }
                (true, ..) | (_, false, true) => (budget.trials, budget.work),
                (_, true, _) => (budget.trials / 5, budget.work / 2),
                (_, false, false) => (3 * budget.trials, 3 * budget.work),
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
            let size = (trials - self.tally.compared)
                .min(self.tally.compared.max(32))
                .min(LARGEST_BATCH as u64) as usize;
            let (mut count, enough) = (0, self.bench.explorer.work + budget.work / 16);
            while count < size && self.bench.explorer.work < enough {
                if self.bench.explorer.next(&mut self.batch[count]) {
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
        // Our own C is given states in which it works on parts of addresses, and those move from run to run.
        let unrepeated = self.unconfirmed.as_ref().map_or(0, |group| group.trials)
            + u64::from(tally.unrepeated.is_some());
        if self.bench.contract.ours() && unrepeated > 0 && 100 * unrepeated <= tally.compared {
            tally.voids.insert(Void::Unrepeated, unrepeated);
            tally.unrepeated = None;
        } else if tally
            .groups
            .iter()
            .all(|group| group.standing != Standing::Fails)
        {
            tally.groups.extend(self.unconfirmed.take());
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
                },
            tally,
            batch,
            deaths,
            ..
        } = self;
        let (mut agreed, mut differed, mut judged) = (Vec::new(), Vec::new(), Ok(None));
        let mut batch_deaths = 0;
        port.run(&batch[..count], *patience, |index, outcome, addresses| {
            judged = judge.judge(&batch[index], outcome, addresses);
            match (&judged, judge.differences.first()) {
                (Err(_), _) => return ControlFlow::Break(()),
                (Ok(Some(void)), _) => *tally.voids.entry(*void).or_default() += 1,
                (_, Some(difference)) => {
                    differed.push((index, Class::of(contract, &batch[index], difference)))
                }
                (_, None) => {
                    tally.agree(contract, &batch[index], judge);
                    agreed.extend((!self.uncredited[index].is_empty()).then_some(index));
                }
            }
            if let Some(Difference::Died(death)) = judge.differences.first() {
                let (ran, cost) = (
                    &batch[index],
                    if *death == Death::Hung {
                        MOST_DEATHS / 2
                    } else {
                        1
                    },
                );
                let is_own = ran
                    .trial
                    .calls
                    .iter()
                    .all(|call| call.routine == ran.trial.calls[0].routine);
                // Only a search that has its verdict may stop early. Any other just has less time left.
                match matches!(judged, Ok(None))
                    && is_own
                    && standing(contract, ran) == Standing::Fails
                {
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
        judged?;
        agreed.into_iter().for_each(|index| self.credit(index));
        differed
            .into_iter()
            .try_for_each(|(index, class)| self.differ(index, class))
    }

    fn credit(&mut self, index: usize) {
        let original = &self.bench.explorer.original;
        for &feature in &self.uncredited[index] {
            if !std::mem::replace(&mut self.credited[feature as usize], true) {
                self.tally.coverage.add(
                    &self.bench.contract.code,
                    original.space,
                    original.watch.features[feature as usize],
                );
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
            if class.routine != routine {
                self.bench
                    .explorer
                    .partners
                    .retain(|&partner| partner != class.routine);
            } else if matches!(standing, Standing::Fails | Standing::Waived(..)) {
                self.tally.compared += 1;
                self.credit(index);
            }
            if self.tally.would_keep(&class, standing, &ran)
                && class.death.is_none()
                && !self.bench.repeats(&ran)?
            {
                self.unconfirmed
                    .get_or_insert_with(|| Group {
                        class,
                        standing,
                        trials: 0,
                        example: ran.clone(),
                    })
                    .trials += 1;
            } else {
                self.tally.group(class, standing, &ran);
            }
        }
        self.batch[index] = ran;
        Ok(())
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

pub fn standing(contract: &Contract, Ran { trial, record }: &Ran) -> Standing {
    let interfaces = || {
        trial
            .calls
            .iter()
            .map(|call| (call, &contract.interfaces[call.routine]))
    };
    let is_short = |(call, interface): (&Call, &Interface)| {
        interface.is_natural()
            && !interface.is_told_count()
            && call.arguments.len() < interface.declared_arguments()
    };
    let hides_pointers =
        |buffer: &Buffer| !buffer.links.is_empty() && contract.shapes[buffer.shape].vax_size == 1;
    match record.waiver {
        Some((routine, waiver)) => Standing::Waived(routine, waiver),
        None if contract.ours() => Standing::Fails,
        None if trial.overlap && !interfaces().any(|(_, interface)| interface.settings.overlap) => {
            Standing::Overlap
        }
        None if interfaces().any(is_short) => Standing::ShortList,
        None if contract.subject.compiler.pointer_size > 4
            && contract.registers.is_empty()
            && trial.buffers.iter().any(hides_pointers) =>
        {
            Standing::Untyped
        }
        None => Standing::Fails,
    }
}

impl Tally {
    fn agree(&mut self, contract: &Contract, ran: &Ran, judge: &Judge) {
        self.compared += 1;
        self.unpaired_write = self.unpaired_write.or(ran.record.unpaired_write);
        self.set_statics |= !ran.record.preset.is_empty();
        if self.sample.len() < SAMPLE && self.compared.is_multiple_of(8) {
            self.sample.push(ran.trial.clone());
        }
        if judge.excused.is_empty() {
            return;
        }
        let mut last = None;
        let spots = judge
            .excused
            .iter()
            .filter(|(mismatch, _)| last.replace(mismatch.spot) != Some(mismatch.spot));
        let named: BTreeSet<_> = spots
            .map(|(mismatch, dependence)| {
                (explain::general_name(contract, ran, mismatch), *dependence)
            })
            .collect();
        named
            .into_iter()
            .for_each(|key| *self.excused.entry(key).or_default() += 1);
        let mut results = judge.excused.iter().filter(|(mismatch, _)| {
            mismatch.spot
                == Spot::Result {
                    call: ran.trial.last_call(),
                }
        });
        self.resultless +=
            u64::from(results.any(|(mismatch, _)| mismatch.vax as u8 != mismatch.c as u8));
    }

    fn index_of(&self, class: &Class, standing: Standing) -> Option<usize> {
        self.groups
            .iter()
            .position(|group| group.class == *class && group.standing == standing)
    }

    /// Whether a trial would become its group's example.
    fn would_keep(&self, class: &Class, standing: Standing, ran: &Ran) -> bool {
        let size = |ran: &Ran| ran.record.instructions + ran.record.bytes.len() as u64;
        match self.index_of(class, standing) {
            Some(index) => size(ran) < size(&self.groups[index].example),
            None => {
                self.groups
                    .iter()
                    .filter(|group| group.standing == standing)
                    .count()
                    < MOST_CLASSES
            }
        }
    }

    fn group(&mut self, class: Class, standing: Standing, ran: &Ran) {
        let example = self.would_keep(&class, standing, ran).then(|| ran.clone());
        match (
            self.index_of(&class, standing)
                .map(|index| &mut self.groups[index]),
            example,
        ) {
            (Some(group), example) => {
                group.trials += 1;
                example
                    .into_iter()
                    .for_each(|example| group.example = example);
            }
            (None, example) => self.groups.extend(example.map(|example| Group {
                class,
                standing,
                trials: 1,
                example,
            })),
        }
    }
}
