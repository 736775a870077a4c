//! Finds inputs for a routine. Only the original guides the search, so the C cannot steer it away.

mod causes;
mod conform;
mod corners;
mod entry;
mod frontier;
mod globals;
mod keep;
mod lists;
mod marathon;
mod matching;
mod mutate;
pub mod pools;
mod related;
mod repair;
mod sequences;
mod site;
mod sort;
mod survey;
mod values;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::cpu::Machine;

use super::contract::{Contract, Interface};
use super::original::{Fault, Junk, Misbehaviour, Original, Ran, Record, Space};
use super::trial::{Call, Trial, Value};
use causes::Tracker;
use corners::{Corner, Corners};
pub use entry::{Entry, Pool};
use frontier::Frontier;
use globals::Globals;
use mutate::Risk;
pub use site::Site;
use sort::Sort;
use survey::Survey;
use values::Values;

/// How many instructions a trial may take: most, one that is allowed to be slow, and a first one.
const QUICK: u64 = 4000;
const SLOW: u64 = 1_500_000;
pub const SLOWEST: u64 = 100_000_000;
const LONGEST_LOG: usize = 20_000;

pub struct Explorer<'a> {
    contract: &'a Contract<'a>,
    routine: usize,
    interface: &'a Interface<'a>,
    pub original: Original<'a>,
    values: Values,
    pub entries: Pool,
    /// The entry that costs least, and what a quarter of them cost at most.
    cheapest: usize,
    usual_cost: u64,
    /// Those of every routine, from which earlier calls are taken.
    pools: &'a [Pool],
    /// The routines that may be called first.
    partners: Vec<usize>,
    banned: FxHashSet<usize>,
    corners: VecDeque<Corners>,
    frontier: Frontier,
    /// The work that has gone on trials aimed at it.
    aimed_work: u64,
    stateful: bool,
    pub globals: Globals,
    /// For each feature, a bit for each power of two of times that an entry shows it.
    seen: Vec<u8>,
    seen_with_overlap: FxHashSet<u32>,
    /// In units of about an instruction: all that has been done, and how much went on what.
    pub work: u64,
    slow_work: u64,
    repair_work: u64,
    /// For the trial in hand.
    limit: u64,
    may_be_slow: bool,
    slow_limit: u64,
    risked: Vec<Site>,
    risks: FxHashMap<Site, Risk>,
    attempts: u64,
    pub faults: BTreeMap<Misbehaviour, u64>,
}

/// How the trial in hand came about.
#[derive(Clone, Copy, PartialEq)]
enum Made {
    Aimed,
    /// A pointer was cleared. That is in the domain only if the original looks, and goes another way.
    WithNull {
        usual_path: u64,
    },
    Otherwise,
}

impl<'a> Explorer<'a> {
    pub fn new(
        contract: &'a Contract<'a>,
        space: &'a Space,
        routine: usize,
        pools: &'a [Pool],
        seed: u64,
    ) -> Result<Self> {
        let interface = &contract.interfaces[routine];
        let writes = |pool: &Pool| pool.iter().any(|entry| entry.writes_statics);
        let stateful = pools.iter().any(writes);
        // One that is known to write statics is listed four times.
        let weighted = |(other, pool): (usize, &Pool)| {
            std::iter::repeat_n(
                other,
                if writes(pool) {
                    4
                } else {
                    usize::from(!pool.is_empty())
                },
            )
        };
        let name = interface.routine.name.bytes().fold(seed, |seed, byte| {
            seed.wrapping_mul(0x100_0000_01B3) ^ u64::from(byte)
        });
        Ok(Self {
            original: Original::new(Machine::new()?, contract, space, Junk::Usual),
            values: Values::new(contract, interface, name),
            partners: pools.iter().enumerate().flat_map(weighted).collect(),
            entries: Pool::new(),
            corners: VecDeque::new(),
            frontier: Frontier::default(),
            aimed_work: 0,
            banned: FxHashSet::default(),
            cheapest: 0,
            usual_cost: 0,
            globals: Globals::new(contract, pools),
            seen: Vec::new(),
            seen_with_overlap: FxHashSet::default(),
            work: 0,
            slow_work: 0,
            repair_work: 0,
            limit: QUICK,
            may_be_slow: true,
            slow_limit: 10 * QUICK,
            risked: Vec::new(),
            risks: FxHashMap::default(),
            attempts: 0,
            faults: BTreeMap::new(),
            contract,
            routine,
            interface,
            pools,
            stateful,
        })
    }

    /// Makes and runs one trial. False if it is outside the original's domain.
    pub fn next(&mut self, Ran { trial, record }: &mut Ran) -> bool {
        if self.attempts.is_power_of_two() {
            self.lighten();
        }
        let started = self.work;
        self.attempts += 1;
        self.work += 20;
        self.may_be_slow = 4 * self.slow_work <= self.work;
        self.risked.clear();
        let (made, usual_limit) = self.make(trial);
        let mut ran = self.settle(trial, record);
        let is_aimed = made == Made::Aimed;
        if is_aimed && ran.is_ok() && !self.shows_unseen_block() && self.regain_course(trial) {
            ran = self.settle(trial, record);
        }
        let spent = self.work - started;
        let ran_away = matches!(ran, Err(Fault::Runaway | Fault::LeftBuffer));
        self.weigh(ran_away || spent > usual_limit / 2, spent);
        if let Made::WithNull { usual_path } = made {
            if ran.is_err() || usual_path == self.original.watch.path() {
                return false;
            }
        } else if let Err(fault) = ran {
            ran = self.repair_if_worthwhile(trial, record, fault, 2 * usual_limit);
        }
        if ran.is_ok() && self.is_new(trial) {
            ran = self.adopt(trial, record);
        }
        if is_aimed {
            self.aimed_work += self.work - started;
        }
        if let Err(fault) = ran {
            *self.faults.entry(fault.into()).or_default() += 1;
        }
        ran.is_ok()
    }

    /// Fills in a trial and sets its limit. Also gives the limit of one that may not be slow.
    fn make(&mut self, trial: &mut Trial) -> (Made, u64) {
        if 2 * self.aimed_work <= self.work
            && let Some(parent) = self.take_aim()
        {
            let usual_limit = self.start_from(&parent, trial);
            self.steer(trial);
            return (Made::Aimed, usual_limit);
        }
        if let Some((parent, numbers)) = self.next_corner() {
            let usual_limit = self.start_from(&parent, trial);
            for (input, number) in numbers {
                self.set_number(trial, input.site, input.size, number);
            }
            return (Made::Otherwise, usual_limit);
        }
        let Some(parent) = self.choose_parent() else {
            let usual_limit = self.set_limit(0);
            self.start_afresh(trial);
            return (Made::Otherwise, usual_limit);
        };
        let usual_limit = self.start_from(&parent, trial);
        if self.values.one_in(64) && parent.pointers().next().is_some() {
            self.clear_pointer(&parent, trial);
            return (
                Made::WithNull {
                    usual_path: parent.path,
                },
                usual_limit,
            );
        }
        self.mutate(&parent, trial);
        (Made::Otherwise, usual_limit)
    }

    fn start_from(&mut self, parent: &Entry, trial: &mut Trial) -> u64 {
        trial.clone_from(&parent.trial);
        self.set_limit(parent.cost)
    }

    fn set_limit(&mut self, parents_cost: u64) -> u64 {
        let usual = QUICK.max(4 * parents_cost);
        self.limit = if self.may_be_slow {
            usual.max(self.slow_limit)
        } else {
            usual
        };
        usual
    }

    /// Every third trial is one of these, while there are any.
    fn next_corner(&mut self) -> Option<(Arc<Entry>, Corner)> {
        let corners = self
            .corners
            .front_mut()
            .filter(|_| self.attempts.is_multiple_of(3))?;
        let next = corners
            .next()
            .map(|numbers| (Arc::clone(&corners.entry), numbers));
        if next.is_none() {
            self.corners.pop_front();
        }
        next
    }

    /// Runs a trial from elsewhere, and keeps it if it shows something new.
    pub fn offer(&mut self, ran: &mut Ran) -> Result<(), Fault> {
        self.run_again(ran, SLOWEST)?;
        if self.is_new(&ran.trial) {
            self.adopt(&mut ran.trial, &mut ran.record)?;
        }
        Ok(())
    }

    pub fn run_again(&mut self, Ran { trial, record }: &mut Ran, limit: u64) -> Result<(), Fault> {
        self.limit = limit;
        self.settle(trial, record)
    }

    /// Each number that the original reads of a trial, with its size.
    pub fn numbers(&mut self, ran: &Ran) -> Vec<(Site, u32, u32)> {
        self.limit = ran.record.instructions + 1;
        let inputs = self.survey(&ran.trial, &mut Record::default()).inputs;
        let integers = inputs
            .into_iter()
            .filter(|input| input.size <= 4 && input.sort == Sort::Integer);
        integers
            .filter_map(|input| Some((input.site, input.size, input.value.number()?)))
            .collect()
    }

    /// Sets how long a slow trial may be, so that it takes at most about this much work.
    pub fn allow_slow(&mut self, work: u64) {
        self.slow_limit = work.min(SLOW);
    }

    /// Looks for a first entry among runs too long to try otherwise. The work is not counted.
    fn try_long_runs(&mut self) {
        let work = self.work;
        let mut ran = Ran::default();
        self.start_afresh(&mut ran.trial);
        let is_long = |explorer: &mut Self, ran: &mut Ran| {
            explorer.run_again(ran, SLOW).is_err() && ran.record.instructions >= SLOW
        };
        // A loop that is fed by made-up data or answers is likelier to be endless than long.
        if !is_long(self, &mut ran) || ran.trial.buffers.is_empty() && ran.record.events.is_empty()
        {
            let _ = self.offer(&mut ran);
        }
        self.work = work;
    }

    /// Small distinct numbers, so that a fault's address shows which one was taken for a pointer.
    fn start_afresh(&mut self, trial: &mut Trial) {
        let arguments = (0..self.interface.arguments() as u32).map(|index| {
            Value::Number(if self.attempts == 1 {
                1 + index
            } else {
                1 + self.values.small()
            })
        });
        let call = Call {
            routine: self.routine,
            arguments: arguments.collect(),
            registers: Vec::new(),
        };
        *trial = Trial {
            calls: [call].into(),
            junk: self.values.rng.u32(..),
            ..Trial::default()
        };
        if self.attempts > 4 {
            // What cannot be repaired may lie down a path that other values avoid.
            let survey = self
                .settle(trial, &mut Record::default())
                .err()
                .map(|_| self.survey(trial, &mut Record::default()));
            if let Some(survey) = survey.filter(|_| self.values.rng.bool()) {
                let entry = Entry {
                    trial: trial.clone(),
                    survey,
                    reads_buffers: true,
                    ..Entry::default()
                };
                self.mutate(&entry, trial);
            }
        }
    }

    fn weigh(&mut self, was_slow: bool, spent: u64) {
        self.slow_work += if was_slow && self.may_be_slow {
            spent
        } else {
            0
        };
        for site in &self.risked {
            let risk = self.risks.entry(*site).or_default();
            *risk = Risk {
                tries: risk.tries.saturating_add(1),
                strikes: risk.strikes + u32::from(was_slow),
            };
        }
    }

    /// Repair is slow, so it is for faults that lie in the way of new code, and a share of the rest.
    fn repair_if_worthwhile(
        &mut self,
        trial: &mut Trial,
        record: &mut Record,
        fault: Fault,
        usual_limit: u64,
    ) -> Result<(), Fault> {
        let promising = self.entries.is_empty() || self.shows_unseen_block();
        if fault == Fault::Excluded
            || !self.entries.is_empty()
                && self.repair_work * if promising { 3 } else { 12 } > self.work
        {
            return Err(fault);
        }
        let started = self.work;
        self.limit = self.limit.min(usual_limit);
        let ran = self.repair(trial, record, fault);
        self.repair_work += self.work - started;
        ran
    }

    fn survey(&mut self, trial: &Trial, record: &mut Record) -> Survey {
        self.survey_with(trial, record, None)
    }

    fn survey_causes(&mut self, trial: &Trial, record: &mut Record) -> (Survey, Tracker) {
        let mut tracker = Tracker::new();
        (self.survey_with(trial, record, Some(&mut tracker)), tracker)
    }

    fn survey_with(
        &mut self,
        trial: &Trial,
        record: &mut Record,
        tracker: Option<&mut Tracker>,
    ) -> Survey {
        let _ = self
            .original
            .run_logged(trial, self.limit, record, LONGEST_LOG);
        let each = if tracker.is_some() { 16 } else { 8 };
        self.work += self.original.cost() + each * self.original.watch.log.len() as u64;
        Survey::take(
            self.contract,
            &mut self.original,
            trial,
            record,
            &self.globals,
            tracker,
        )
    }
}
