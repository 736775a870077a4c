//! The fast path: blocks of pre-decoded operations, and the cache that holds and links them.
//!
//! `lower` and `transfer` turn an instruction into operations (`op`), through `builder`, choosing
//! among `handlers`. `chain` runs them.

mod builder;
mod chain;
mod handlers;
mod lower;
mod op;
mod transfer;

use rustc_hash::FxHashMap;

use super::exception::Outcome;
use super::run::completed;
use super::state::{PC, State, Watcher, reborrow};
use builder::{Builder, Constants, MAX_BLOCK};
use chain::{Chain, Code, Exit};

/// The instructions in one chain of handlers, which bounds its depth where calls stay calls.
const FUEL: u64 = if cfg!(debug_assertions) { 256 } else { 4096 };

/// All code is discarded when there are more operations than this.
const MAX_OPS: usize = 1 << 20;

/// The kinds of block that one address can have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Style {
    observed: bool,
    /// It holds one instruction, so that a run can stop at its exact limit.
    single: bool,
}

#[derive(Default)]
pub struct Cache {
    code: Code,
    constants: Constants,
    /// The index of each block's first operation.
    blocks: FxHashMap<(u32, Style), usize>,
}

pub enum Ending {
    Ran(Outcome),
    /// The instruction at the PC is for the general path.
    Declined,
}

pub struct Progress {
    pub instructions: u64,
    /// The start of the block that the observer has yet to hear of.
    pub first: u32,
    /// The last instruction that ran, or the one declined.
    pub last: u32,
    pub ending: Ending,
}

impl Cache {
    /// Runs from the PC, which is not at a gate. It completes at most `limit` instructions, and
    /// fewer if it declines one.
    #[inline]
    pub fn run(&mut self, state: &mut State, limit: u64, mut observer: Watcher) -> Progress {
        if state.memory.code_is_stale() || self.code.len() > MAX_OPS || self.constants.are_full() {
            self.discard(state);
        }
        let style = Style {
            observed: observer.is_some(),
            single: limit < MAX_BLOCK.into(),
        };
        let start = self.block(state, state.slots[PC], style);
        // A block is charged when it is left, so the fuel leaves room for one more.
        let fuel = limit.saturating_sub(MAX_BLOCK.into()).min(FUEL) as i32;
        let chain = self.code.run(start, state, fuel, reborrow(&mut observer));
        if chain.exit == Exit::Branched && !style.single {
            self.link(state, chain.ended_at, style);
        }
        self.settle(state, &chain)
    }

    #[cold]
    fn discard(&mut self, state: &mut State) {
        if !self.blocks.is_empty() {
            self.code.clear();
            self.constants.clear();
            self.blocks.clear();
        }
        state.memory.note_code_discarded();
    }

    #[inline]
    fn block(&mut self, state: &mut State, pc: u32, style: Style) -> usize {
        match self.code.entry(pc, style.observed) {
            Some(start) if !style.single => start,
            _ => self.find_or_build(state, pc, style),
        }
    }

    fn find_or_build(&mut self, state: &mut State, pc: u32, style: Style) -> usize {
        let build = || Builder::new(&mut self.code, &mut self.constants, state, style).block(pc);
        let start = *self.blocks.entry((pc, style)).or_insert_with(build);
        if !style.single {
            self.code.set_entry(pc, style.observed, start);
        }
        start
    }

    fn link(&mut self, state: &mut State, branch: usize, style: Style) {
        let target = self.code.op(branch).target;
        if !self.code.is_linked(branch) && !state.gates.contains(target) {
            let start = self.block(state, target, style);
            self.code.link(branch, start);
        }
    }

    /// Brings the PC and the registers up to date after a chain, and counts what its last block
    /// ran if that was not charged.
    #[inline]
    fn settle(&self, state: &mut State, chain: &Chain) -> Progress {
        let op = self.code.op(chain.ended_at);
        let (first, mut last) = chain.unreported_block.unwrap_or((op.pc, op.pc));
        let outcome = chain.exception.map_or(Ok(()), Err);
        let mut instructions = u64::from(chain.fuel_used);
        match chain.exit {
            Exit::Branched => state.slots[PC] = op.target,
            Exit::Jumped => {}
            Exit::Left | Exit::Raised if completed(outcome) => {
                if chain.exit == Exit::Raised {
                    state.slots[PC] = op.next;
                }
                instructions += u64::from(op.instructions_after);
                last = op.pc;
            }
            _ => {
                for earlier in chain.ended_at - usize::from(op.position)..chain.ended_at {
                    self.code.op(earlier).at.step_back(&mut state.slots);
                }
                instructions += u64::from(op.instructions_before);
                (state.slots[PC], last) = (op.pc, op.pc);
            }
        }
        let ending = match chain.exit {
            Exit::Declined => Ending::Declined,
            _ => Ending::Ran(outcome),
        };
        Progress {
            instructions,
            first,
            last,
            ending,
        }
    }
}
