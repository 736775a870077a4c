//! Which return addresses a routine reaches by way of call frames: the PC that is saved in its own
//! frame or an outer one, and those that JSB pushes below FP.
//!
//! An address in a frame comes from FP, from SP in a procedure, or from a saved FP, and is followed
//! into other registers.

use std::ops::Range;

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::{Instruction, Mode, Operand};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::isa::{Access, FP, Opcode, Operation, SP};

use super::reach::{ANYWHERE, subtracts};
use super::returns::Moves;
use super::traits::reached;
use super::{Control, Flow, Node, Routine, Step, Traits, pointers};
use crate::name_map::Place;
use crate::operand::{
    accessed_size, base, constant, displacement, is_indirect, is_written, span, stepping,
};

/// Offsets in a call frame.
pub const SAVED_AP: i32 = 8;
const SAVED_FP: i32 = 12;
const SAVED_PC: i32 = 16;
pub const SAVED_REGISTERS: i32 = 20;

/// An address at a fixed distance from the start of a frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pointer {
    is_outer: bool,
    offset: i32,
}

impl Pointer {
    const OWN: Self = Self {
        is_outer: false,
        offset: 0,
    };
    const OUTER: Self = Self {
        is_outer: true,
        offset: 0,
    };

    fn plus(self, bytes: i32) -> Self {
        Self {
            offset: self.offset.saturating_add(bytes),
            ..self
        }
    }
}

struct Follower<'t, 'n> {
    traits: &'t mut Traits,
    /// The VMS library walks frames only to unwind them, which the run-time sees to.
    is_library: bool,
    /// Each instruction that leaves such an address in a register.
    loads: Vec<(&'n Node<'n>, u8, Pointer)>,
    seen: FxHashSet<(Place, bool)>,
}

impl Traits {
    pub(super) fn add_frame_pointers(&mut self, flow: &Flow, routine: &Routine) {
        let names_fp = self.frame_pointer;
        let mut follower = Follower {
            traits: self,
            is_library: flow.layout.edits.is_library,
            loads: Vec::new(),
            seen: FxHashSet::default(),
        };
        let steps = flow.steps[routine.steps.clone()].iter();
        for step in steps.filter(|step| names_fp || !step.stack.touches.is_empty()) {
            let Some(instruction) = flow.instruction(step) else {
                continue;
            };
            let node = &flow.nodes[step.node];
            follower.look(node, instruction, FP, Pointer::OWN);
            if let Some(depth) = step.depth.filter(|_| !routine.in_subroutine) {
                follower.look(node, instruction, SP, Pointer::OWN.plus(-depth));
            }
        }
        while let Some((load, register, pointer)) = follower.loads.pop() {
            pointers::search::<()>(&flow.nodes, load, register, |node, instruction| {
                follower.look(node, instruction, register, pointer);
                None
            });
        }
    }
}

/// What is added to an operand's value or address, if the instruction only puts that in a register.
fn copied(instruction: &Instruction, index: usize) -> Option<(u8, i32)> {
    let operands = &instruction.operands;
    let Mode::Register(to @ ..SP) = operands.last()?.mode else {
        return None;
    };
    let added = match (instruction.opcode, index) {
        (Opcode::MOVL, 0) => 0,
        (Opcode::ADDL2 | Opcode::ADDL3, 1) => constant(&operands[0])?.cast_signed(),
        (Opcode::SUBL2 | Opcode::SUBL3, 1) => {
            constant(&operands[0])?.cast_signed().checked_neg()?
        }
        (opcode, 0) if opcode.operation() == Operation::MoveAddress => 0,
        _ => return None,
    };
    Some((to, added))
}

/// Whether an instruction may store the value of an operand, or an address made from it.
fn gives_away(instruction: &Instruction) -> bool {
    use Operation::{Add, Move, MoveAddress, Push, PushAddress};
    let sets_sp = |last: &Operand| span(last).contains(&SP);
    matches!(
        instruction.opcode.operation(),
        Move | MoveAddress | Push | PushAddress | Add
    ) && !instruction.operands.last().is_some_and(sets_sp)
}

impl<'n> Follower<'_, 'n> {
    /// Takes in what an instruction does with the `pointer` that is in `register`.
    fn look(
        &mut self,
        node: &'n Node<'n>,
        instruction: &Instruction,
        register: u8,
        pointer: Pointer,
    ) {
        for (index, operand) in instruction.operands.iter().enumerate() {
            if span(operand).contains(&register) && operand.kind.access != Access::Write {
                self.value(node, instruction, index, pointer);
            } else if base(operand) == Some(register) {
                let step = stepping(operand).map_or(0, |(_, by)| by);
                if step > 0 && register != SP {
                    self.lose(pointer);
                }
                match displacement(operand) {
                    Some(offset) => self.memory(
                        node,
                        instruction,
                        index,
                        pointer.plus(offset).plus(step.min(0)),
                    ),
                    // The linker supplies it, and it may be SF$L_SAVE_PC.
                    None => self.lose(pointer),
                }
            }
        }
    }

    /// An operand whose value is `pointer`.
    fn value(
        &mut self,
        node: &'n Node<'n>,
        instruction: &Instruction,
        index: usize,
        pointer: Pointer,
    ) {
        match copied(instruction, index) {
            _ if self.is_library => {}
            Some((register, added)) if self.seen.insert((node.place, pointer.is_outer)) => {
                self.loads.push((node, register, pointer.plus(added)));
            }
            None if gives_away(instruction) => self.lose(pointer),
            _ => {}
        }
    }

    /// An operand that is at `pointer`, or whose address is.
    fn memory(
        &mut self,
        node: &'n Node<'n>,
        instruction: &Instruction,
        index: usize,
        pointer: Pointer,
    ) {
        let operand = &instruction.operands[index];
        if let Some(size) = accessed_size(operand) {
            let bytes = pointer.offset..pointer.plus(size.cast_signed()).offset;
            let writes = is_written(instruction, index) && !is_indirect(operand);
            self.access(instruction, pointer.is_outer, bytes, writes);
            if base(operand) == Some(FP) && pointer.offset < 0 {
                self.traits.below_frame =
                    self.traits.below_frame.max(pointer.offset.unsigned_abs());
            }
            if pointer.offset == SAVED_FP
                && operand.kind.access == Access::Read
                && !is_indirect(operand)
            {
                self.value(node, instruction, index, Pointer::OUTER);
            }
        } else if operand.index.is_none() && copied(instruction, index).is_some() {
            self.value(node, instruction, index, pointer);
        } else if pointer.offset == SAVED_PC
            || is_written(instruction, index)
            || gives_away(instruction)
        {
            self.lose(pointer);
        }
    }

    fn access(
        &mut self,
        instruction: &Instruction,
        is_outer: bool,
        bytes: Range<i32>,
        writes: bool,
    ) {
        let is_pc = bytes.start < SAVED_REGISTERS && bytes.end > SAVED_PC;
        let moves = is_pc.then(|| Moves::by(writes && subtracts(instruction)));
        let traits = &mut *self.traits;
        if is_outer {
            traits.outer_pc = traits.outer_pc.max(moves.filter(|_| writes));
        } else {
            traits.saved_pc = traits.saved_pc.max(moves);
            traits.callers_frame |= bytes.end > SAVED_AP;
            traits.opaque |= bytes.end > SAVED_REGISTERS;
        }
    }

    /// An address that is followed no further. One below a frame is taken to stay among the locals.
    fn lose(&mut self, pointer: Pointer) {
        if (0..SAVED_REGISTERS).contains(&pointer.offset) && !self.is_library {
            let pc = match pointer.is_outer {
                true => &mut self.traits.outer_pc,
                false => &mut self.traits.saved_pc,
            };
            *pc = (*pc).max(Some(Moves::On));
        }
    }
}

/// Finds the subroutines that reach further below FP than their procedure has pushed, to where
/// return addresses lie. Says whether there are any.
pub fn find_returns_below_frame(flow: &mut Flow) -> Result<bool, Vec<Diagnostic>> {
    let (mut callees, mut least_room) = (Vec::new(), u32::MAX);
    for step in flow
        .steps
        .iter()
        .filter(|step| matches!(step.control, Control::Subroutine(_)))
    {
        let pushed = step
            .depth_after()
            .filter(|_| !flow.routines[step.routine].in_subroutine);
        let Some(room) = pushed.and_then(|bytes| u32::try_from(bytes).ok()) else {
            continue;
        };
        refuse_sibling_below(flow, step, room)?;
        if let Some(callee) = step.control.local()
            && flow.routines[callee].traits.below_frame > room
        {
            callees.push(callee);
            least_room = least_room.min(room);
        }
    }
    let found = reached(flow, callees, |control| {
        !matches!(control, Control::Call(_))
    });
    for &id in &found {
        for step in &flow.steps[flow.routines[id].steps.clone()] {
            refuse_sibling_below(flow, step, least_room)?;
        }
        let traits = &mut flow.routines[id].traits;
        if traits.below_frame > least_room {
            (traits.reach, traits.moves_return) = (ANYWHERE, traits.moves_return.max(Moves::On));
        }
    }
    Ok(!found.is_empty())
}

/// Another module's subroutine is translated with no knowledge of its callers' frames.
fn refuse_sibling_below(flow: &Flow, step: &Step, room: u32) -> Result<(), Vec<Diagnostic>> {
    let sibling = flow
        .sibling(step)
        .filter(|_| matches!(step.control, Control::Subroutine(_)));
    if sibling.is_none_or(|sibling| sibling.traits.below_frame <= room) {
        return Ok(());
    }
    let span = flow.layout.assembly.statements[flow.nodes[step.node].statement].span;
    let message = "this subroutine, of another module, reaches a return address through FP";
    Err(vec![
        Diagnostic::error(span, message).with_help("have it use SP instead"),
    ])
}
