//! Finds where in the original a value came from.

use vaxeq_vax::isa::Opcode;

use super::Explainer;
use crate::behaviour::judge::{Difference, Mismatch, Spot};
use crate::behaviour::original::{Seen, Touch};

impl Explainer<'_> {
    pub(super) fn address(&self, spot: Spot, offset: i32) -> Option<u32> {
        spot.address(
            self.names.contract,
            self.original.space,
            self.names.ran,
            offset,
        )
    }

    /// The log as far as the moment at which a spot is compared.
    fn log_until(&self, spot: Spot) -> &[Seen] {
        let (log, events) = (&self.original.watch.log, &self.names.ran.record.events);
        let is_end = |seen: &Seen| match (spot, seen) {
            (Spot::Result { call } | Spot::Register { call, .. }, &Seen::Call(next)) => next > call,
            (Spot::Argument { event, .. } | Spot::Given { event, .. }, &Seen::External(each)) => {
                each == event
            }
            (Spot::Target(target), &Seen::External(each)) => events[each].targets.contains(&target),
            (Spot::Visible(index), &Seen::External(each)) => events[each].visible.contains(&index),
            _ => false,
        };
        &log[..log.iter().position(is_end).unwrap_or(log.len())]
    }

    pub(super) fn last_write(&self, mismatch: &Mismatch) -> Option<Touch> {
        let address = self.address(mismatch.spot, mismatch.offset)?;
        self.log_until(mismatch.spot)
            .iter()
            .rev()
            .find_map(|seen| match *seen {
                Seen::Write(touch)
                    if (touch.address..touch.address + touch.length).contains(&address) =>
                {
                    Some(touch)
                }
                _ => None,
            })
    }

    /// The instruction that wrote a value, or that made the call or return which the C did not.
    pub(super) fn writer(&self, difference: &Difference) -> Option<usize> {
        let code = &self.names.contract.code;
        let (spot, register) = match *difference {
            Difference::Value(Mismatch {
                spot: spot @ Spot::Result { .. },
                ..
            }) => (spot, Some(0)),
            Difference::Value(Mismatch {
                spot: spot @ (Spot::Register { number, .. } | Spot::Given { number, .. }),
                ..
            }) => (spot, Some(number).filter(|&number| number < 12)),
            Difference::Value(Mismatch {
                spot: spot @ Spot::Argument { .. },
                ..
            }) => (spot, None),
            Difference::Value(mismatch) => {
                return self.original.step_at(self.last_write(&mismatch)?.pc);
            }
            Difference::Course { events, .. } => (
                Spot::Given {
                    event: events,
                    number: 0,
                },
                None,
            ),
            _ => return None,
        };
        let mut steps =
            self.log_until(spot)
                .iter()
                .rev()
                .flat_map(|seen| match (seen, self.original.space) {
                    (&Seen::Block { first, last }, space) => space.steps(code, first, last).rev(),
                    _ => (0..0).rev(),
                });
        // A call of a routine of the module's own only passes on what that one wrote.
        let writes = |&step: &usize| {
            register.is_none_or(|number| {
                code.steps[step].registers.writes >> number & 1 == 1
                    || code.steps[step].instruction.opcode == Opcode::POPR
            })
        };
        steps.find(writes)
    }
}
