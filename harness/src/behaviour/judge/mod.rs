//! Decides what one trial shows: agreement, a difference, or nothing.

mod compare;
mod difference;
mod excuse;
mod stray;
mod values;

use anyhow::Result;

use super::contract::Contract;
use super::original::{Original, Space};
use super::port::{Addresses, Outcome, Ran};
use compare::Comparison;
pub use difference::{Deed, Difference, Mismatch, Spot};
pub use excuse::Dependence;
use excuse::Replayer;
use stray::Strays;

/// Why a trial that the original ran through shows nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Void {
    Depends(Dependence),
    /// An index left its table at the instruction with this address.
    Strayed(u32),
    Unfit,
    /// It differed in a batch, and not alone.
    Unrepeated,
}

pub struct Judge<'a> {
    contract: &'a Contract<'a>,
    spaces: &'a [Space],
    /// Made when it is first needed, which for most routines is never.
    replayer: Option<Replayer<'a>>,
    strays: Strays,
    /// What the last trial showed.
    pub differences: Vec<Difference>,
    pub excused: Vec<(Mismatch, Dependence)>,
    /// Whether any trial has had floating-point values to compare.
    pub floats: bool,
}

impl<'a> Judge<'a> {
    pub fn new(contract: &'a Contract<'a>, spaces: &'a [Space]) -> Self {
        Self {
            contract,
            spaces,
            replayer: None,
            strays: Strays::default(),
            differences: Vec::new(),
            excused: Vec::new(),
            floats: false,
        }
    }

    /// Leaves the differences that the C is to blame for in `differences`.
    pub fn judge(
        &mut self,
        ran: &Ran,
        outcome: Outcome,
        addresses: &Addresses,
    ) -> Result<Option<Void>> {
        self.differences.clear();
        self.excused.clear();
        match outcome {
            Outcome::Unfit => return Ok(Some(Void::Unfit)),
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
            return Ok(None);
        }
        self.original()?;
        let replayer = self.replayer.as_mut().expect("it has just been made");
        if let Err(dependence) =
            replayer.excuse(ran, addresses, &mut self.differences, &mut self.excused)
        {
            return Ok(Some(Void::Depends(dependence)));
        }
        if self.differences.is_empty() {
            return Ok(None);
        }
        replayer.cost += 20 * ran.record.instructions;
        Ok(self
            .strays
            .find(self.contract, replayer.original(), ran)
            .map(Void::Strayed))
    }

    /// A machine for slow questions.
    pub fn original(&mut self) -> Result<&mut Original<'a>> {
        let replayer = match &mut self.replayer {
            Some(replayer) => replayer,
            none => none.insert(Replayer::new(self.contract, self.spaces)?),
        };
        Ok(replayer.original())
    }

    /// The work that replays have taken.
    pub fn cost(&self) -> u64 {
        self.replayer.as_ref().map_or(0, |replayer| replayer.cost)
    }
}
