//! Decides what one trial shows: agreement, a difference, or nothing.

mod compare;
mod difference;
mod excuse;
mod junk;
mod memory;
mod objects;
mod stray;
mod values;

use anyhow::Result;

use super::contract::Contract;
use super::original::{Original, Ran, Space};
use super::port::{Addresses, Outcome};
use super::trial::Trial;
use compare::Comparison;
pub use difference::{Deed, Difference, Mismatch, Spot};
pub use excuse::Dependence;
use excuse::Replayer;
pub use stray::HalfFollowed;
use stray::Strays;

/// Past this much work, a trial's replays count for a sixteenth.
const FULLY_CHARGED: u64 = 10_000;
/// A longer run that agrees is not followed for junk.
const LONGEST_TRACE: u64 = 1 << 18;

/// Why a trial that the original ran through shows nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Void {
    Depends(Dependence),
    /// An index left its table at the instruction with this address.
    Strayed(u32),
    /// Dead stack or part of an address decided a branch, though the replays went the same way.
    JunkDecided,
    Unfit,
    /// It differed in a batch, and not alone.
    Unrepeated,
}

impl Void {
    /// Whether such a trial could as well have agreed by chance.
    pub fn is_luck(self) -> bool {
        matches!(self, Self::Depends(_) | Self::JunkDecided)
    }
}

pub struct Judge<'a> {
    contract: &'a Contract<'a>,
    spaces: &'a [Space],
    replayer: Replayer<'a>,
    strays: Strays,
    /// What the last trial showed.
    pub differences: Vec<Difference>,
    pub excused: Vec<(Mismatch, Dependence)>,
    /// Whether any trial has had floating-point values to compare.
    pub floats: bool,
}

impl<'a> Judge<'a> {
    pub fn new(contract: &'a Contract<'a>, spaces: &'a [Space]) -> Result<Self> {
        Ok(Self {
            contract,
            spaces,
            replayer: Replayer::new(contract, spaces)?,
            strays: Strays::default(),
            differences: Vec::new(),
            excused: Vec::new(),
            floats: false,
        })
    }

    /// Leaves the differences that the C is to blame for in `differences`.
    pub fn judge(&mut self, ran: &Ran, outcome: Outcome, addresses: &Addresses) -> Option<Void> {
        let before = self.replayer.cost;
        let void = self.find_blame(ran, outcome, addresses);
        // One long trial's replays must not leave the search with nothing for the rest.
        let spent = self.replayer.cost - before;
        self.replayer.cost = before + spent.min(FULLY_CHARGED + spent / 16);
        void
    }

    fn find_blame(&mut self, ran: &Ran, outcome: Outcome, addresses: &Addresses) -> Option<Void> {
        self.differences.clear();
        self.excused.clear();
        match outcome {
            Outcome::Unfit => return Some(Void::Unfit),
            Outcome::Died(death) => self.differences.push(Difference::Died(death)),
            Outcome::Finished(c) => {
                Comparison {
                    contract: self.contract,
                    space: &self.spaces[0],
                    record: &ran.record,
                    c,
                    found: &mut self.differences,
                    floats: &mut self.floats,
                }
                .run();
            }
        }
        if self.differences.is_empty() {
            return None;
        }
        let replayer = &mut self.replayer;
        if let Err(dependence) =
            replayer.excuse(ran, addresses, &mut self.differences, &mut self.excused)
        {
            return Some(Void::Depends(dependence));
        }
        if self.differences.is_empty() {
            return None;
        }
        replayer.cost += 30 * ran.record.instructions;
        let original = replayer.original();
        let strayed = self
            .strays
            .find(self.contract, original, ran)
            .map(Void::Strayed);
        strayed.or_else(|| junk::decides_a_branch(original, ran).then_some(Void::JunkDecided))
    }

    /// Whether the original takes the same course whatever the junk and the load address.
    pub fn is_steady(&mut self, ran: &Ran) -> bool {
        self.strays.compared.push(ran.trial.clone());
        self.replayer.is_steady(ran)
            && (ran.record.instructions > LONGEST_TRACE
                || !junk::decides_a_branch(self.replayer.original(), ran))
    }

    /// The indexes that were taken to leave their tables, though these trials show the C following them.
    pub fn half_followed(&mut self, agreeing: &[Trial]) -> Vec<HalfFollowed> {
        if !self.strays.has_open_ends() {
            return Vec::new();
        }
        self.strays
            .half_followed(self.contract, self.replayer.original(), agreeing)
    }

    /// A machine for slow questions.
    pub fn original(&mut self) -> &mut Original<'a> {
        self.replayer.original()
    }

    /// The work that replays have taken.
    pub fn cost(&self) -> u64 {
        self.replayer.cost
    }
}
