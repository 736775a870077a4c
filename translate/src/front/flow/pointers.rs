//! What becomes of an address that is loaded into a register, as far as a short search can tell.

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::{Instruction, Mode, Operand};
use vaxeq_vax::isa::Operation;

use super::{Control, Node, Target, registers_written};
use crate::operand::{base, displacement, fixed_address, is_indirect, is_written, span};

/// How many instructions are looked at for each load.
const MOST_STEPS: usize = 400;

/// The source and register of `MOVAx address,Rn`.
pub fn load<'n>(node: &'n Node) -> Option<(&'n Operand, u8)> {
    let instruction = node.instruction.as_deref()?;
    match (instruction.opcode.operation(), &instruction.operands[..]) {
        (Operation::MoveAddress, [source, pointer]) if fixed_address(source).is_some() => {
            Some((source, span(pointer).next()?))
        }
        _ => None,
    }
}

fn changes(node: &Node, instruction: &Instruction, register: u8) -> bool {
    let mut operands = instruction.operands.iter().enumerate();
    let is_result = register < 2 && matches!(node.control, Control::Call(_));
    is_result
        || matches!(node.control, Control::Subroutine(_))
        || instruction.opcode.operation() == Operation::PopRegisters
        || registers_written(instruction) & 1 << register != 0
        || operands.any(|(index, operand)| {
            let is_stepped = crate::operand::stepping(operand).is_some_and(|(r, _)| r == register);
            is_stepped || (span(operand).contains(&register) && is_written(instruction, index))
        })
}

/// The first thing that `wanted` finds in the nodes that see what `start` left in `register`.
pub fn search<'n, T>(
    nodes: &'n [Node<'n>],
    start: &Node,
    register: u8,
    mut wanted: impl FnMut(&'n Node<'n>, &'n Instruction) -> Option<T>,
) -> Option<T> {
    let (mut work, mut seen) = (start.next.to_vec(), FxHashSet::default());
    while let Some(id) = work.pop().filter(|_| seen.len() < MOST_STEPS) {
        let node = &nodes[id];
        let Some(instruction) = node.instruction.as_deref().filter(|_| seen.insert(id)) else {
            continue;
        };
        if let Some(found) = wanted(node, instruction) {
            return Some(found);
        }
        if !changes(node, instruction, register) {
            work.extend(&node.next);
        }
    }
    None
}

/// Whether the address that `start` loads into `register` is called or jumped to.
pub fn is_called(nodes: &[Node], start: &Node, register: u8) -> bool {
    let calls = |node: &Node, instruction: &Instruction| {
        let target = instruction.operands.last()?;
        let is_pointer = target.mode == Mode::Deferred(register) && target.index.is_none();
        (is_pointer && node.control.target() == Some(Target::Computed)).then_some(())
    };
    search(nodes, start, register, calls).is_some()
}

/// A write through the address that `start` loads: its offset, and the statement that makes it.
pub fn write(nodes: &[Node], start: &Node, register: u8) -> Option<(i32, usize)> {
    search(nodes, start, register, |node, instruction| {
        let mut operands = instruction.operands.iter().enumerate();
        let (_, written) = operands.find(|&(index, operand)| {
            base(operand) == Some(register)
                && is_written(instruction, index)
                && !is_indirect(operand)
        })?;
        let is_before = matches!(written.mode, Mode::Decrement(_));
        Some((
            displacement(written)? - i32::from(is_before),
            node.statement,
        ))
    })
}
