//! What the trials of one routine add up to.

use std::collections::{BTreeMap, BTreeSet};

use super::contract::{Contract, Interface};
use super::coverage::Coverage;
use super::explain::{self, Class};
use super::judge::{Dependence, HalfFollowed, Judge, Spot, Void};
use super::original::{Misbehaviour, Ran};
use super::port::Death;
use super::trial::{Buffer, Call, Trial};

const MOST_CLASSES: usize = 12;

/// How many trials are kept to be run again on the untouched object.
const SAMPLE: usize = 1024;

/// What a difference means for the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Fails,
    /// It needs overlapping buffers, which natural C may assume away.
    Overlap,
    /// It needs a shorter or longer argument list, which a fixed prototype cannot be given.
    OtherCount,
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

impl Group {
    pub fn new(class: Class, standing: Standing, example: &Ran) -> Self {
        Self {
            class,
            standing,
            trials: 1,
            example: example.clone(),
        }
    }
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
    /// The trials that would not end, and were stopped at an external call.
    pub cut: u64,
    pub unpaired_write: Option<u32>,
    /// The externals' arguments that may go on past what was compared.
    pub cut_short: BTreeSet<(u16, u8)>,
    pub set_statics: bool,
    /// It reads global data that only this module was taken to change.
    pub trusts_globals: bool,
    pub floats: bool,
    /// Some trial had memory or an external call to compare.
    pub has_effects: bool,
    pub coverage: Coverage,
    pub unrepeated: Option<Death>,
    pub half_followed: Vec<HalfFollowed>,
    pub sample: Vec<Trial>,
}

pub fn standing(contract: &Contract, Ran { trial, record }: &Ran) -> Standing {
    let interfaces = || {
        trial
            .calls
            .iter()
            .map(|call| (call, &contract.interfaces[call.routine]))
    };
    let has_other_count = |(call, interface): (&Call, &Interface)| {
        let is_long = interface.reach.reads_count
            && !interface.variadic
            && call.arguments.len() > interface.arguments();
        interface.is_natural()
            && !interface.is_told_count()
            && (is_long || call.arguments.len() < interface.declared_arguments())
    };
    let hides_pointers =
        |buffer: &Buffer| !buffer.links.is_empty() && contract.shapes[buffer.shape].vax_size == 1;
    match record.waiver {
        Some((routine, waiver)) => Standing::Waived(routine, waiver),
        None if contract.ours() => Standing::Fails,
        None if interfaces().any(has_other_count) => Standing::OtherCount,
        None if trial.overlap
            && trial.shares_a_buffer()
            && !interfaces().any(|(_, interface)| interface.settings.overlap) =>
        {
            Standing::Overlap
        }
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
    pub(super) fn agree(&mut self, contract: &Contract, ran: &Ran, judge: &Judge) {
        self.compared += 1;
        self.cut += u64::from(ran.record.is_cut);
        self.unpaired_write = self.unpaired_write.or(ran.record.unpaired_write);
        self.has_effects |= !ran.record.bytes.is_empty() || !ran.record.events.is_empty();
        self.set_statics |= !ran.record.preset.is_empty();
        for event in &ran.record.events {
            let targets = ran.record.targets[event.targets.clone()].iter();
            for target in targets.filter(|target| target.may_go_on) {
                self.cut_short
                    .insert((event.occasion.external, target.argument));
            }
        }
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
            .filter(|(mismatch, _)| !mismatch.spot.is_of_earlier_call(ran))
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

    pub fn fails(&self) -> bool {
        self.groups
            .iter()
            .any(|group| group.standing == Standing::Fails)
    }

    /// Differences that showed only among other trials are reported, unless something explains them.
    pub(super) fn settle_unrepeated(&mut self, first: Option<Group>, ours: bool) {
        let trials = self.voids.get(&Void::Unrepeated).copied().unwrap_or(0);
        // On an input that differs, the C may write over other trials. So may ours on one that is set aside.
        let went_astray = self
            .voids
            .keys()
            .any(|void| void.is_luck() || matches!(void, Void::Strayed(_)));
        // Its buffers also have other addresses in a batch, which the original may look at.
        let is_rare = 100 * trials <= self.compared;
        if self.groups.is_empty() && !(ours && (went_astray || is_rare)) {
            self.voids.remove(&Void::Unrepeated);
            self.groups
                .extend(first.map(|group| Group { trials, ..group }));
        } else if self.unrepeated.take().is_some() {
            *self.voids.entry(Void::Unrepeated).or_default() += 1;
        }
    }

    pub(super) fn group(&mut self, class: Class, standing: Standing, ran: &Ran) {
        let is_kept = self.would_keep(&class, standing, ran);
        if let Some(index) = self.index_of(&class, standing) {
            self.groups[index].trials += 1;
            if is_kept {
                self.groups[index].example = ran.clone();
            }
        } else if is_kept {
            self.groups.push(Group::new(class, standing, ran));
        }
    }

    fn index_of(&self, class: &Class, standing: Standing) -> Option<usize> {
        self.groups
            .iter()
            .position(|group| group.class == *class && group.standing == standing)
    }

    /// Whether a trial would become its group's example.
    pub(super) fn would_keep(&self, class: &Class, standing: Standing, ran: &Ran) -> bool {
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
}
