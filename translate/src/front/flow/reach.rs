//! What a subroutine does with the stack above its own pushes, where return addresses lie.
//!
//! Where the depth is not known, any longword that it takes from the stack or changes may be one.

use vaxeq_vax::asm::{Instruction, Mode};
use vaxeq_vax::isa::{Access, Operation, SP};

use super::returns::Moves;
use super::stack::Touch;
use super::{Control, Flow, Routine, Step, StepId, Traits};
use crate::operand::{base, constant, displacement, is_indirect, is_written, span, stepping};

/// [`Traits::reach`] when any longword may be touched.
pub(super) const ANYWHERE: u32 = u32::MAX;
/// The most instructions that are looked at before a pop for its push, or after it for a return.
const LONGEST_LINE: usize = 24;

impl Traits {
    pub(super) fn add_reach(&mut self, flow: &Flow, routine: &Routine) {
        let steps = &flow.steps[routine.steps.clone()];
        // Other routines may do sums with any register.
        let computed = steps.iter().fold(0, |mask, step| match step.control {
            Control::Subroutine(_) => !0,
            _ if step.control.local().is_some() => !0,
            _ => mask | flow.instruction(step).map_or(0, computed_with),
        });
        let instructions = steps.iter().filter_map(|step| flow.instruction(step));
        let lessened = instructions
            .filter(|each| subtracts(each))
            .fold(0, |mask, each| mask | computed_with(each));
        for (id, step) in routine.steps.clone().zip(steps) {
            let Some(instruction) = flow.instruction(step) else {
                continue;
            };
            self.opaque |= step.depth_after().is_some_and(|depth| depth < 0);
            for touch in step.touches() {
                let above = touch
                    .offset
                    .zip(step.depth)
                    .map(|(o, d)| o.saturating_sub(d));
                let reach = match (above, touch.size) {
                    _ if instruction.opcode.operation() == Operation::Test => 0,
                    (Some(above), Some(size)) => longwords(above, size.into()),
                    (None, Some(_)) if may_be_return(flow, id, instruction, touch) => ANYWHERE,
                    _ => 0,
                };
                self.opaque |= touch.offset.is_none() || (touch.size.is_none() && above >= Some(0));
                self.reach |= reach;
                let operand = touch.operand.into();
                if reach != 0 && may_alter(instruction, operand, computed) {
                    let is_back = subtracts(instruction)
                        || (is_transparent(instruction)
                            && lessened != 0
                            && may_alter(instruction, operand, lessened));
                    self.moves_return = self.moves_return.max(Moves::by(is_back));
                }
            }
        }
        self.add_reach_by_pointer(flow, steps);
    }

    /// Follows the registers that hold a copy of SP.
    fn add_reach_by_pointer(&mut self, flow: &Flow, steps: &[Step]) {
        let instructions = || {
            steps
                .iter()
                .filter_map(|step| Some((step, flow.instruction(step)?)))
        };
        // For each such register, the highest place that it is known to point at.
        let mut copies = [None; 16];
        for (step, instruction) in instructions() {
            if let ([_, copy], [touch]) = (&instruction.operands[..], &step.stack.touches[..])
                && let (Mode::Register(register @ ..SP), None) = (copy.mode, touch.size)
                && let Some((offset, depth)) = touch.offset.zip(step.depth)
            {
                let copy = &mut copies[usize::from(register)];
                *copy = Some(offset.saturating_sub(depth)).max(*copy);
            }
        }
        for operand in instructions().flat_map(|(_, instruction)| &instruction.operands) {
            if let Some(copy) = base(operand).and_then(|register| copies[usize::from(register)])
                && let Some(offset) = displacement(operand)
            {
                let before = stepping(operand).map_or(0, |(_, by)| by.min(0));
                let above = copy.saturating_add(offset).saturating_add(before);
                let is_accessed = operand.kind.access != Access::Address || is_indirect(operand);
                let reach = if is_accessed { longwords(above, 1) } else { 0 };
                self.opaque |= above >= 0;
                self.reach |= reach;
                if reach != 0 {
                    self.moves_return = self.moves_return.max(Moves::On);
                }
            }
        }
    }

    /// Leaves out a subroutine's own return address, which is no concern of its caller's caller.
    pub(super) fn above_return(mut self) -> Self {
        self.reach &= !u32::from(self.reach != ANYWHERE);
        self
    }

    /// These traits as they count for a routine that has pushed `depth` bytes when this one starts.
    pub(super) fn entered_at(self, depth: Option<i32>) -> Self {
        let reach = match depth {
            Some(bytes @ 0..) if self.reach != ANYWHERE => {
                self.reach.unbounded_shr(bytes as u32 / 4)
            }
            _ if self.reach == 0 => 0,
            _ => ANYWHERE,
        };
        Self {
            reach,
            moves_return: if reach == 0 {
                Moves::Never
            } else {
                self.moves_return
            },
            ..self
        }
    }
}

/// A bit for each longword, from the return address up, that `size` bytes lie in.
fn longwords(above: i32, size: i32) -> u32 {
    let range = above.max(0) / 4..above.saturating_add(size + 3) / 4;
    range.fold(0, |bits, longword| bits | 1 << longword.min(31))
}

/// Whether a touch at an unknown depth may change a return address, or make use of one.
fn may_be_return(flow: &Flow, id: StepId, instruction: &Instruction, touch: &Touch) -> bool {
    let index = usize::from(touch.operand);
    match instruction.operands.get(index) {
        _ if is_own_push(flow, id, touch) => false,
        Some(operand) if is_indirect(operand) || is_written(instruction, index) => true,
        // The arguments of a CALLS.
        None if instruction.opcode.operation() == Operation::Call => false,
        _ => touch.size >= Some(4) && !is_epilogue(flow, &flow.steps[id]),
    }
}

/// Whether a touch is of what this step, or the straight line before it, has pushed.
fn is_own_push(flow: &Flow, id: StepId, touch: &Touch) -> bool {
    let Some((offset, size)) = touch.offset.zip(touch.size) else {
        return false;
    };
    let line = std::iter::successors(flow.sole_previous(id), |&id| flow.sole_previous(id));
    let changes = line
        .take(LONGEST_LINE)
        .map_while(|id| flow.steps[id].stack.change);
    let mut pushed = changes.scan(0i64, |sum, bytes| {
        *sum += i64::from(bytes);
        Some(*sum)
    });
    offset < 0 || pushed.any(|bytes| bytes >= i64::from(offset) + i64::from(size))
}

/// Whether all that happens from this step on is that registers are loaded and the routine returns.
fn is_epilogue(flow: &Flow, step: &Step) -> bool {
    let line = std::iter::successors(Some(step), |step| match step.next[..] {
        [next] if flow.instruction(step).is_some_and(only_loads_registers) => {
            Some(&flow.steps[next])
        }
        _ => None,
    });
    let last = line.take(LONGEST_LINE).last();
    last.is_some_and(|last| matches!(last.control, Control::Rsb | Control::Ret))
}

fn only_loads_registers(instruction: &Instruction) -> bool {
    use Operation::{Call, Push, PushAddress, PushRegisters, Subroutine};
    let pushes = matches!(
        instruction.opcode.operation(),
        Call | Push | PushAddress | PushRegisters | Subroutine
    );
    let mut operands = instruction.operands.iter().enumerate();
    !pushes
        && operands.all(|(index, operand)| match base(operand) {
            Some(SP) => !is_indirect(operand) && !is_written(instruction, index),
            Some(_) => false,
            None => !span(operand).is_empty() || !is_written(instruction, index),
        })
}

/// Whether an instruction only copies its operands or jumps to one.
fn is_transparent(instruction: &Instruction) -> bool {
    use Operation::{Jump, Move, PopRegisters, Push, PushRegisters, Subroutine};
    matches!(
        instruction.opcode.operation(),
        Jump | Subroutine | Move | Push | PushRegisters | PopRegisters
    )
}

/// Whether an instruction makes its destination smaller.
pub(super) fn subtracts(instruction: &Instruction) -> bool {
    match instruction.opcode.operation() {
        Operation::Subtract | Operation::Decrement => true,
        Operation::Add => constant(&instruction.operands[0]).is_some_and(|n| n.cast_signed() < 0),
        _ => false,
    }
}

/// The registers that an instruction does sums with, or copies to where sums are not followed.
fn computed_with(instruction: &Instruction) -> u16 {
    let is_kept = instruction.opcode.operation() == Operation::Move
        && base(&instruction.operands[1]) != Some(SP);
    let mut mask = 0;
    for operand in &instruction.operands {
        let is_exact = matches!(operand.mode, Mode::Deferred(_))
            && operand.index.is_none()
            && is_transparent(instruction);
        let is_copy =
            is_transparent(instruction) && (!is_kept || operand.kind.access == Access::Write);
        let values = span(operand).filter(|_| !is_copy);
        let addresses = base(operand)
            .filter(|_| !is_exact)
            .into_iter()
            .chain(operand.index);
        mask = values
            .chain(addresses)
            .fold(mask, |mask, register| mask | 1 << register);
    }
    mask
}

/// Whether a return address that this operand touches may be added to, here or later.
fn may_alter(instruction: &Instruction, operand: usize, computed: u16) -> bool {
    let is_computed_with = |register: u8| computed & 1 << register != 0;
    match (instruction.opcode.operation(), operand) {
        (Operation::Move, 0) => {
            let copy = &instruction.operands[1];
            let is_in_register = !span(copy).is_empty() && !span(copy).any(is_computed_with);
            !is_in_register && base(copy) != Some(SP)
        }
        (Operation::PopRegisters, _) => {
            constant(&instruction.operands[0]).unwrap_or(!0) as u16 & computed != 0
        }
        _ => !is_transparent(instruction),
    }
}
