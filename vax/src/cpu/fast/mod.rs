//! The fast path: blocks of pre-decoded operations, and the cache that holds and links them.
//!
//! `lower` turns an instruction into operations, through `builder`, choosing among `handlers`.
//! `op` says how they run.

mod builder;
mod handlers;
mod lower;
mod op;

use rustc_hash::FxHashMap;

use super::exception::Outcome;
use super::run::completed;
use super::state::{PC, State, Watcher, reborrow};
use builder::{Builder, Code, MAX_BLOCK};
use op::{Context, Entries, Exit, UNLINKED};

/// The instructions in one chain of handlers, which bounds its depth where calls stay calls.
const FUEL: u64 = if cfg!(debug_assertions) { 256 } else { 4096 };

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
    blocks: FxHashMap<(u32, Style), u32>,
    /// For plain runs and for observed ones.
    entries: Box<[Entries; 2]>,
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
    pub fn run(&mut self, state: &mut State, limit: u64, mut observer: Watcher) -> Progress {
        if state.memory.code_is_stale() || self.code.is_full() {
            self.discard(state);
        }
        let style = Style {
            observed: observer.is_some(),
            single: limit < MAX_BLOCK.into(),
        };
        let start = self.block(state, state.slots[PC], style) as usize;
        // A block is charged when it is left, so the fuel leaves room for one more.
        let fuel = limit.saturating_sub(MAX_BLOCK.into()).min(FUEL) as i32;
        let ops = self.code.ops();
        let mut context = Context {
            code: ops,
            entries: &self.entries[usize::from(style.observed)],
            fuel,
            observer: reborrow(&mut observer),
            block: None,
            ended_at: 0,
            exception: None,
        };
        let exit = (ops[start].run)(state, &ops[start..], &mut context);
        let ended_at = context.ended_at;
        let mut progress = settle(state, exit, &context);
        progress.instructions += (fuel - context.fuel) as u64;
        if exit == Exit::Branched && !style.single {
            self.link(state, ended_at, style);
        }
        progress
    }

    #[cold]
    fn discard(&mut self, state: &mut State) {
        if !self.blocks.is_empty() {
            self.code.clear();
            self.blocks.clear();
            *self.entries = Default::default();
        }
        state.memory.note_code_discarded();
    }

    /// The index of the first operation for an address.
    fn block(&mut self, state: &mut State, pc: u32, style: Style) -> u32 {
        let entries = &mut self.entries[usize::from(style.observed)];
        if !style.single && entries.get(pc) != UNLINKED {
            return entries.get(pc);
        }
        let build = || Builder::new(&mut self.code, state, style).block(pc);
        let start = *self.blocks.entry((pc, style)).or_insert_with(build);
        if !style.single {
            entries.set(pc, start);
        }
        start
    }

    fn link(&mut self, state: &mut State, branch: usize, style: Style) {
        let op = &self.code.ops()[branch];
        if op.target == UNLINKED && !state.gates.contains(op.next) {
            let target = self.block(state, op.next, style);
            self.code.link(branch, target);
        }
    }
}

/// Brings the PC and the registers up to date after a chain, and counts what its last block ran
/// if that was not charged.
fn settle(state: &mut State, exit: Exit, context: &Context) -> Progress {
    let op = &context.code[context.ended_at];
    let (first, last) = context.block.unwrap_or((op.pc, op.pc));
    let outcome = context.exception.map_or(Ok(()), Err);
    let mut progress = Progress {
        instructions: 0,
        first,
        last,
        ending: Ending::Ran(outcome),
    };
    match exit {
        Exit::Branched => state.slots[PC] = op.next,
        Exit::Jumped => {}
        Exit::Left | Exit::Raised if completed(outcome) => {
            if exit == Exit::Raised {
                state.slots[PC] = op.next;
            }
            (progress.instructions, progress.last) = (u64::from(op.instructions_before) + 1, op.pc);
        }
        _ => {
            let earlier = context.ended_at - usize::from(op.position)..context.ended_at;
            for op in &context.code[earlier] {
                op.at.undo(&mut state.slots);
            }
            state.slots[PC] = op.pc;
            (progress.instructions, progress.last) = (op.instructions_before.into(), op.pc);
            if exit == Exit::Declined {
                progress.ending = Ending::Declined;
            }
        }
    }
    progress
}
