//! Tells a range from an overlap. Two pointers that the original compares or subtracts, such as a start
//! and an end, are meant to share a buffer, so no port may assume that they never do.

use vaxeq_vax::isa::Operation;

use super::{Explorer, QUICK};
use crate::behaviour::code::{R0_TO_AP, numbers};
use crate::behaviour::original::{Seen, Stepped, bits_of};
use crate::behaviour::trial::Trial;

impl Explorer<'_> {
    /// Clears `overlap` if each pointer that shares a buffer is such a one.
    pub fn accept_related_pointers(&mut self, trial: &mut Trial) {
        if !trial.overlap || self.contract.ours() {
            return;
        }
        let mut apart = trial.clone();
        let shared = apart.separate();
        if shared != 0 && !apart.shares_a_buffer() {
            trial.overlap = shared & !self.related_buffers(&apart) != 0;
        }
    }

    /// A bit for each buffer whose address meets another's in one instruction.
    fn related_buffers(&mut self, trial: &Trial) -> u64 {
        use Operation::{AddCompareBranch, AddOneBranch, Compare, Subtract};
        let (space, mut related) = (self.original.space, 0);
        self.original.trace(
            trial,
            QUICK / 8,
            &mut |Stepped {
                      step,
                      before,
                      machine,
                      watch,
                      ..
                  }| {
                if let Some(step) = step
                    && matches!(
                        step.operation(),
                        Compare | Subtract | AddCompareBranch | AddOneBranch
                    )
                {
                    let loaded = watch.log.iter().filter_map(|seen| match seen {
                        Seen::Read(touch) if touch.length == 4 => {
                            Some(bits_of(machine.read(touch.address, 4).ok()?) as u32)
                        }
                        _ => None,
                    });
                    let held = numbers(step.registers.reads & !step.registers.bases & R0_TO_AP)
                        .map(|number| before[number]);
                    let slots = held
                        .chain(loaded.filter(|_| !step.registers.defers))
                        .filter_map(|value| space.slot(value));
                    let met = slots.fold(0u64, |met, slot| met | 1 << slot);
                    related |= if met.count_ones() > 1 { met } else { 0 };
                }
            },
        );
        self.work += 8 * self.original.cost();
        related
    }
}
