//! Finds an input index or length that took the original out of one static object and into another.
//!
//! The C's objects do not lie side by side as the VAX's do, so such an input shows nothing. Code that
//! always reads across labels, or checks its index first, means to, and the C must follow it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::objects::{Stray, trace};
use crate::behaviour::contract::Contract;
use crate::behaviour::original::{Original, Ran};
use crate::behaviour::trial::{Pointer, Trial, Value};
use crate::pair::Location;

/// How often to look for an input that keeps an instruction inside its object.
const MOST_SEARCHES: u32 = 8;
/// How many more instructions such an input may take.
const LONGER_RUN: u64 = 2000;
/// How many compared trials are looked through each time.
const MOST_COMPARED: usize = 64;
/// How far an agreeing trial is followed, to see where its indexes lead.
const LONGEST_LOOK: u64 = 4000;
/// C that agrees at this many places past a label has them in its table.
const BEYOND_CHANCE: usize = 3;

/// For an instruction's address and a label with no partner, the places under the label that it came to.
type Landings = BTreeMap<(u32, Location), BTreeSet<Location>>;

/// An index that runs on into data under another label, where the C follows it in part.
/// So the label may lie in the middle of one table, which has a wrong entry.
pub struct HalfFollowed {
    pub pc: u32,
    /// The first place at which the C does not follow.
    pub differs_at: Location,
}

#[derive(Default)]
pub struct Strays {
    /// Whether each instruction has been seen to stay inside, or else how often that was looked for.
    can_stay: FxHashMap<u32, Result<(), u32>>,
    /// Compared trials that between them reach all that has been.
    pub compared: Vec<Trial>,
    /// Those of the trials that were set aside.
    landings: Landings,
}

impl Strays {
    /// The address of an instruction that the trial's inputs led out of its table.
    pub fn find(&mut self, contract: &Contract, original: &mut Original, ran: &Ran) -> Option<u32> {
        let strays = trace(contract, original, &ran.trial, ran.record.instructions + 1);
        if let Some(stray) = strays.iter().find(|stray| !stray.into_data) {
            return Some(stray.touch.pc);
        }
        let mut unchecked = strays.iter().filter(|stray| !stray.checked);
        let stray =
            unchecked.find(|stray| self.can_stay(contract, original, ran, stray.touch.pc))?;
        if ran.trial.calls.len() == 1 {
            note_landing(&mut self.landings, contract, original, stray);
        }
        Some(stray.touch.pc)
    }

    /// Whether some input keeps the instruction inside its object. If none does, it means to leave.
    fn can_stay(
        &mut self,
        contract: &Contract,
        original: &mut Original,
        ran: &Ran,
        pc: u32,
    ) -> bool {
        let known = self.can_stay.entry(pc).or_insert(Err(0));
        if let Err(searches @ ..MOST_SEARCHES) = known {
            let skipped = *searches as usize % 4 * MOST_COMPARED;
            *searches += 1;
            let stays = |trial: Trial| {
                let strays = trace(
                    contract,
                    original,
                    &trial,
                    ran.record.instructions + 1 + LONGER_RUN,
                );
                let is_wild = original.watch.wild.is_some_and(|touch| touch.pc == pc);
                original.watch.reached(pc)
                    && !is_wild
                    && strays.iter().all(|stray| stray.touch.pc != pc)
            };
            let others = self.compared.iter().rev().skip(skipped).take(MOST_COMPARED);
            if smaller_inputs(&ran.trial).chain(others.cloned()).any(stays) {
                *known = Ok(());
            }
        }
        known.is_ok()
    }

    /// Whether an index was set aside for leading to data that the C may hold in the same table.
    pub fn has_open_ends(&self) -> bool {
        !self.landings.is_empty()
    }

    pub fn half_followed(
        &self,
        contract: &Contract,
        original: &mut Original,
        agreeing: &[Trial],
    ) -> Vec<HalfFollowed> {
        let mut followed = Landings::new();
        for trial in agreeing {
            for stray in trace(contract, original, trial, LONGEST_LOOK) {
                // C that reads past its own table often finds a zero too.
                let bytes = original.bytes(stray.touch.address, stray.touch.length);
                if bytes.iter().any(|&byte| byte != 0) {
                    note_landing(&mut followed, contract, original, &stray);
                }
            }
        }
        let half_followed = |(key, differing): (&(u32, Location), &BTreeSet<Location>)| {
            let agreeing = followed.get(key)?.difference(differing).count();
            (agreeing >= differing.len().min(BEYOND_CHANCE)).then_some(HalfFollowed {
                pc: key.0,
                differs_at: *differing.first()?,
            })
        };
        self.landings.iter().filter_map(half_followed).collect()
    }
}

/// Where the C has the data as an object of its own, they are known not to be part of the table.
fn note_landing(landings: &mut Landings, contract: &Contract, original: &Original, stray: &Stray) {
    if let Some(at) = original.space.location(stray.touch.address)
        && stray.into_data
        && contract.statics.containing(Pointer::to(at)).is_none()
    {
        let offset = contract.code.labelled(at).1.start;
        let key = (stray.touch.pc, Location { offset, ..at });
        landings.entry(key).or_default().insert(at);
    }
}

/// The trial with one input, or all that one buffer holds, made zero or one; and with none of its patches.
fn smaller_inputs(trial: &Trial) -> impl Iterator<Item = Trial> {
    let scalars = trial.clone().values().count();
    let changes =
        (0..(scalars + trial.buffers.len()).min(24)).flat_map(|index| [(index, 0), (index, 1)]);
    let changed = changes.map(move |(index, small)| {
        let mut trial = trial.clone();
        match index.checked_sub(scalars) {
            Some(buffer) => trial.buffers[buffer].bytes.fill(small),
            None => trial
                .values()
                .nth(index)
                .filter(|value| value.number().is_some())
                .into_iter()
                .for_each(|value| *value = Value::Number(small.into())),
        }
        trial
    });
    let alone = Trial {
        calls: trial.calls[trial.last_call()..].into(),
        patches: Vec::new(),
        ..trial.clone()
    };
    std::iter::once(alone).chain(changed)
}
