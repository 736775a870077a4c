//! Where control can go in the module, erring towards more.

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::{Instruction, Mode, StatementKind};
use vaxeq_vax::isa::{Access, Opcode, Operation};

use super::{Content, Location, Outline, each_symbol, instructions};

pub struct Flow<'a> {
    outline: &'a Outline<'a>,
    /// Some transfer has a computed target, so any code whose address is taken may be reached.
    computes_targets: bool,
}

impl<'a> Flow<'a> {
    pub fn new(outline: &'a Outline<'a>) -> Self {
        Self {
            outline,
            computes_targets: instructions(outline.assembly).any(computes_target),
        }
    }

    pub fn reach(&self, start: Location, reached: &mut FxHashSet<Location>) {
        let mut pending = vec![start];
        while let Some(at) = pending.pop() {
            if reached.insert(at) {
                pending.extend(self.successors(at));
            }
        }
    }

    pub fn successors(&self, at: Location) -> Vec<Location> {
        let Some(item) = self.outline.item_at(at) else {
            return Vec::new();
        };
        let labelled = self.outline.storage[at.psect].is_labelled(item.end);
        // Data that code runs into goes on to the code after it, and a table to its next line.
        let mut goes_on = item.is_code() || item.content == Content::Alignment || !labelled;
        let mut next = Vec::new();
        match self.outline.statement_of(item) {
            Some(StatementKind::Instruction(instruction)) => {
                next.extend(self.targets(instruction));
                goes_on = falls_through(instruction);
            }
            Some(StatementKind::Data { items, .. }) => {
                for item in items {
                    each_symbol(&item.value, &mut |_, value| {
                        next.extend(Location::of(value))
                    });
                }
            }
            _ => {}
        }
        // Nothing runs on into a procedure: a call before its mask does not return.
        let after = Location {
            offset: item.end,
            ..at
        };
        let into_mask = self
            .outline
            .item_at(after)
            .is_some_and(|item| item.content == Content::EntryMask);
        next.extend((goes_on && !into_mask).then_some(after));
        next
    }

    fn targets(&self, instruction: &Instruction) -> impl Iterator<Item = Location> {
        let operands = instruction.operands.iter().zip(1..);
        let targets = operands.filter(|&(operand, number)| {
            operand.kind.access == Access::Branch
                || (transfers(instruction) && number == instruction.operands.len())
                || self.computes_targets
        });
        targets.filter_map(|(operand, _)| Location::of(&operand.expression.as_ref()?.value))
    }
}

fn transfers(instruction: &Instruction) -> bool {
    matches!(
        instruction.opcode.operation(),
        Operation::Call | Operation::Subroutine | Operation::Jump
    )
}

fn computes_target(instruction: &Instruction) -> bool {
    let target = instruction
        .operands
        .last()
        .filter(|_| transfers(instruction));
    target.is_some_and(|target| match target.mode {
        _ if target.index.is_some() => true,
        Mode::Branch | Mode::Absolute | Mode::General => false,
        Mode::Relative { deferred, .. } => deferred,
        _ => true,
    })
}

fn falls_through(instruction: &Instruction) -> bool {
    let leaves = matches!(
        instruction.opcode.operation(),
        Operation::Jump | Operation::Ret | Operation::Rsb | Operation::Rei
    );
    !leaves && instruction.opcode != Opcode::HALT
}
