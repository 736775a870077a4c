//! The run loop: it sees why to stop, and passes between the fast path and the general one.

use super::exception::{Exception, Outcome};
use super::fast::Ending;
use super::general;
use super::machine::Machine;
use super::observer::Observer;
use super::psw::T;
use super::state::{Cpu, PC, Watcher, reborrow};

/// The return address of a call that the host made. Nothing can be mapped there.
pub const HOST_RETURN: u32 = 0xFFFF_0AC4;

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A routine that the host started has returned.
    Returned,
    /// The instruction limit was reached. Another run carries on from here.
    Limit,
    /// The PC is at a gate. If it was `called`, CALLS or CALLG has built a frame that saves no
    /// registers; otherwise control came by JSB, a jump, or straight on.
    Gate {
        address: u32,
        called: bool,
    },
    Exception(Exception),
}

impl Machine {
    /// Runs from the PC for at most `limit` instructions.
    pub fn run(&mut self, limit: u64) -> Stop {
        self.run_with(limit, None, true)
    }

    pub fn run_observed(&mut self, limit: u64, observer: &mut dyn Observer) -> Stop {
        self.run_with(limit, Some(observer), true)
    }

    /// Runs on the general path alone. It is slow, and is what the fast path is tested against.
    pub fn run_general(&mut self, limit: u64, observer: Option<&mut dyn Observer>) -> Stop {
        self.run_with(limit, observer, false)
    }

    fn run_with(&mut self, limit: u64, mut observer: Watcher, fast: bool) -> Stop {
        let end = self.instructions.saturating_add(limit);
        loop {
            let pc = self.state.slots[PC];
            if pc == HOST_RETURN {
                return Stop::Returned;
            }
            if self.state.gates.contains(pc) {
                return Stop::Gate {
                    address: pc,
                    called: std::mem::take(&mut self.state.gates.called),
                };
            }
            if self.instructions == end {
                return Stop::Limit;
            }
            let (first, last, outcome) = if fast && !self.state.psw.enabled(T) {
                self.run_fast(end - self.instructions, reborrow(&mut observer))
            } else {
                (pc, pc, self.step(reborrow(&mut observer)))
            };
            if let Some(observer) = &mut observer {
                let next = completed(outcome).then_some(self.state.slots[PC]);
                observer.block(first, last, next);
            }
            if let Err(kind) = outcome {
                return Stop::Exception(Exception { kind, pc: last });
            }
        }
    }

    /// Runs at least one instruction. Gives the first and last of the block that is yet to be
    /// reported, and how the last ended.
    fn run_fast(&mut self, limit: u64, mut observer: Watcher) -> (u32, u32, Outcome) {
        let progress = self
            .cache
            .run(&mut self.state, limit, reborrow(&mut observer));
        self.instructions += progress.instructions;
        let outcome = match progress.ending {
            Ending::Ran(outcome) => outcome,
            Ending::Declined => self.step(observer),
        };
        (progress.first, progress.last, outcome)
    }

    fn step(&mut self, mut observer: Watcher) -> Outcome {
        let pc = self.state.slots[PC];
        let outcome = general::step(&mut Cpu::new(&mut self.state, reborrow(&mut observer), pc));
        self.instructions += u64::from(completed(outcome));
        outcome
    }
}

pub(super) fn completed(outcome: Outcome) -> bool {
    outcome.err().is_none_or(|exception| exception.is_trap())
}
