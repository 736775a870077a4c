//! What routines do with the stack: how deep it is, which pushes are a call's arguments, and
//! whether the rest can be local variables.

use smallvec::SmallVec;
use vaxeq_vax::asm::{Instruction, Mode};
use vaxeq_vax::isa::{AP, Access, Opcode, Operation, SP};

use super::{Cell, Control, Flow, Routine, Set, Step, StepId};
use crate::operand::{
    accessed_size, base, constant, displacement, is_indirect, is_unused_address, is_written, span,
    stepping,
};

#[derive(Clone, Debug, Default)]
pub struct StackUse {
    /// The bytes that the step pushes, less those that it pops.
    pub change: Option<i32>,
    pub touches: SmallVec<[Touch; 1]>,
    /// For a call, where its arguments are.
    pub arguments: Arguments,
    /// Whether its push is an argument that the call will be given as a value.
    pub is_argument: bool,
    /// The bytes of such arguments before it, which are not on the real stack.
    pub pending: i32,
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    /// One past the last operand stands for the instruction's own pushing or popping.
    pub operand: u8,
    /// From SP as the instruction starts.
    pub offset: Option<i32>,
    /// `None` if the address goes on to be used in ways that are not followed.
    pub size: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arguments {
    #[default]
    InMemory,
    /// The pushes just before the call give this many values.
    Gathered(u32),
    /// This many of the latest slots.
    Slots(u32),
}

impl Arguments {
    pub fn count(self) -> Option<u32> {
        match self {
            Self::InMemory => None,
            Self::Gathered(count) | Self::Slots(count) => Some(count),
        }
    }
}

impl Step {
    /// The slots under an operand, lowest address first, in a routine that has slots.
    pub fn slots(&self, operand: usize) -> impl DoubleEndedIterator<Item = Cell> + use<> {
        let touch = self
            .touches()
            .find(|touch| usize::from(touch.operand) == operand);
        let (top, count) = touch.map_or((0, 0), |touch| {
            let below_entry = self.depth.unwrap_or(0) - touch.offset.unwrap_or(0);
            (below_entry / 4, touch.size.unwrap_or(0).div_ceil(4))
        });
        (1..=i32::from(count)).map(move |nth| Cell::Slot((top - nth) as u8))
    }

    /// Whether all that it does is add a constant to SP.
    pub fn only_moves_sp(&self) -> bool {
        self.stack.touches.is_empty() && self.stack.change.is_some_and(|bytes| bytes != 0)
    }

    /// Its touches, less those of arguments that never reach the stack.
    pub(super) fn touches(&self) -> impl Iterator<Item = &Touch> {
        let is_gathered = matches!(self.stack.arguments, Arguments::Gathered(1..));
        let hidden = usize::from(self.stack.is_argument || is_gathered);
        self.stack.touches[..self.stack.touches.len() - hidden].iter()
    }

    /// Whether it needs memory or slots for the stack.
    pub(super) fn uses_stack(&self) -> bool {
        let is_gathered = matches!(self.stack.arguments, Arguments::Gathered(_));
        let moves = self.stack.change != Some(0) && !self.stack.is_argument && !is_gathered;
        moves || self.touches().next().is_some()
    }

    pub(super) fn depth_after(&self) -> Option<i32> {
        self.depth?.checked_add(self.stack.change?)
    }
}

/// How much `ADDL2 #n,SP` and its like push.
fn adjustment(instruction: &Instruction) -> Option<i32> {
    let [source, destination] = &instruction.operands[..] else {
        return None;
    };
    let is_offset = base(source) == Some(SP) && stepping(source).is_none();
    match (instruction.opcode, destination.mode) {
        (Opcode::ADDL2, Mode::Register(SP)) => (constant(source)? as i32).checked_neg(),
        (Opcode::SUBL2, Mode::Register(SP)) => Some(constant(source)? as i32),
        (opcode, Mode::Register(SP)) if opcode.operation() == Operation::MoveAddress => {
            let is_plain = is_offset && !is_indirect(source) && source.index.is_none();
            displacement(source).filter(|_| is_plain)?.checked_neg()
        }
        _ => None,
    }
}

fn stack_use(instruction: &Instruction) -> StackUse {
    let mut result = StackUse::default();
    if let Some(bytes) = adjustment(instruction) {
        result.change = Some(bytes);
        return result;
    }
    let mut touch = |operand: usize, offset, size: Option<u32>| {
        let (operand, size) = (operand as u8, size.map(|size| size as u16));
        result.touches.push(Touch {
            operand,
            offset,
            size,
        });
    };
    let (mut moved, mut is_lost) = (0i32, false);
    for (index, operand) in instruction.operands.iter().enumerate() {
        if span(operand).contains(&SP) || operand.index == Some(SP) {
            is_lost |= operand.kind.access != Access::Read;
            if operand.kind.access != Access::Write {
                touch(index, Some(moved), None);
            }
        }
        if base(operand) == Some(SP) && !is_unused_address(instruction, index) {
            let by = stepping(operand).map_or(0, |(_, by)| by);
            let offset = displacement(operand).and_then(|d| d.checked_add(moved + by.min(0)));
            touch(index, offset, accessed_size(operand));
            moved += by;
        }
    }
    let own = instruction.operands.len();
    match own_push(instruction) {
        Some(0) => {}
        Some(bytes) => {
            touch(own, Some(moved - bytes.max(0)), Some(bytes.unsigned_abs()));
            moved -= bytes;
        }
        None => {
            touch(own, None, None);
            is_lost = true;
        }
    }
    result.change = (!is_lost).then_some(-moved);
    result
}

/// The bytes that an instruction pushes apart from its operands, once any call has returned.
fn own_push(instruction: &Instruction) -> Option<i32> {
    let first = || constant(&instruction.operands[0]);
    let masked = || first().filter(|mask| mask & 1 << SP == 0);
    let bytes = |mask: u32| 4 * (mask & 0x7FFF).count_ones() as i32;
    match instruction.opcode.operation() {
        Operation::Push | Operation::PushAddress => Some(4),
        Operation::PushRegisters => masked().map(bytes),
        Operation::PopRegisters => masked().map(|mask| -bytes(mask)),
        _ if instruction.opcode == Opcode::CALLS => {
            first().filter(|&n| n < 256).map(|n| -4 * n as i32)
        }
        _ => Some(0),
    }
}

/// Finds each step's use of the stack and its depth, and gathers arguments.
pub fn measure(flow: &mut Flow) {
    for id in 0..flow.steps.len() {
        let idle = || StackUse {
            change: Some(0),
            ..StackUse::default()
        };
        flow.steps[id].stack = flow
            .instruction(&flow.steps[id])
            .map_or_else(idle, stack_use);
    }
    find_depths(flow);
    for id in 0..flow.steps.len() {
        gather(flow, id);
    }
}

fn find_depths(flow: &mut Flow) {
    let mut is_called = vec![false; flow.routines.len()];
    for step in &flow.steps {
        if let (Control::Call(_) | Control::Subroutine(_), Some(callee)) =
            (step.control, step.control.local())
        {
            is_called[callee] = true;
        }
    }
    let mut work: Vec<(StepId, Option<i32>)> = (flow.routines.iter().zip(is_called))
        .filter(|(routine, is_called)| *is_called || routine.exposure.is_any())
        .map(|(routine, _)| {
            (
                routine.steps.start,
                (!routine.exposure.resumed).then_some(0),
            )
        })
        .collect();
    let mut seen = vec![false; flow.steps.len()];
    while let Some((id, depth)) = work.pop() {
        let step = &mut flow.steps[id];
        if !std::mem::replace(&mut seen[id], true) {
            step.depth = depth;
        } else if step.depth == depth || step.depth.take().is_none() {
            continue;
        }
        let after = step.depth_after();
        work.extend(step.next.iter().map(|&next| (next, after)));
        if let (Control::Jump(_), Some(callee)) = (step.control, step.control.local()) {
            work.push((flow.routines[callee].steps.start, after));
        }
    }
}

/// The size of what a step pushes, if that is its only result.
fn plain_push(instruction: &Instruction, stack: &StackUse) -> Option<i32> {
    let (last, others) = instruction.operands.split_last()?;
    let is_push = match instruction.opcode.operation() {
        Operation::Push | Operation::PushAddress => true,
        // It may store nothing.
        Operation::RemoveRelative => false,
        _ => last.mode == Mode::Decrement(SP) && last.kind.access == Access::Write,
    };
    let only_reads = others
        .iter()
        .all(|other| other.kind.access != Access::Write);
    let size = i32::from(stack.touches.last()?.size?);
    (is_push && only_reads && size % 4 == 0 && stack.change == Some(size)).then_some(size)
}

/// Looks for all of a CALLS's arguments in the straight line before it.
fn gather(flow: &mut Flow, call: StepId) -> Option<()> {
    let step = &flow.steps[call];
    let total = -step.stack.change?;
    let is_calls = flow.instruction(step)?.opcode == Opcode::CALLS;
    if !is_calls || flow.is_resumed(step) || step.stack.touches.len() != usize::from(total > 0) {
        return None;
    }
    let mut line = Vec::new();
    let (mut id, mut pending) = (call, total);
    while pending > 0 {
        id = flow.sole_previous(id)?;
        let step = &flow.steps[id];
        let size = match step.stack.change? {
            0 => 0,
            _ => plain_push(flow.instruction(step)?, &step.stack)?,
        };
        pending -= size;
        let others = &step.stack.touches[..step.stack.touches.len() - usize::from(size > 0)];
        let avoids_arguments = others.iter().all(|touch| touch.offset >= Some(pending));
        let is_plain = step.control == Control::Run && !flow.is_attempt(step);
        if !is_plain || step.next.len() != 1 || !avoids_arguments {
            return None;
        }
        line.push((id, size > 0, pending));
    }
    if pending == 0 {
        flow.steps[call].stack.arguments = Arguments::Gathered(total as u32 / 4);
        for (id, is_argument, pending) in line {
            let stack = &mut flow.steps[id].stack;
            (stack.is_argument, stack.pending) = (is_argument, pending);
        }
    }
    Some(())
}

/// Gives slots to the routines that can have them. For the rest, RET has a stack to cut back.
pub fn promote(flow: &mut Flow) {
    let assumed = Vec::from_iter(
        flow.routines
            .iter()
            .map(|routine| arguments_assumed(flow, routine)),
    );
    for id in 0..flow.routines.len() {
        let steps = flow.routines[id].steps.clone();
        if !flow.steps[steps.clone()].iter().any(Step::uses_stack) {
            continue;
        }
        if !can_have_slots(flow, &flow.routines[id], &assumed) {
            let routine = &mut flow.routines[id];
            routine.traits.frame |= routine.traits.ret || routine.mask.is_some();
            continue;
        }
        flow.routines[id].has_slots = true;
        for step in steps {
            if let Some(count) = arguments_given(flow, &flow.steps[step])
                && flow.steps[step].stack.arguments == Arguments::InMemory
            {
                flow.steps[step].stack.arguments = Arguments::Slots(count);
            }
        }
    }
}

/// The count of a CALLS.
fn arguments_given(flow: &Flow, step: &Step) -> Option<u32> {
    let calls = flow
        .instruction(step)
        .filter(|call| call.opcode == Opcode::CALLS)?;
    constant(&calls.operands[0])
}

/// The last argument that a routine writes, or reads with no look at the count.
fn arguments_assumed(flow: &Flow, routine: &Routine) -> u32 {
    if let Some(parameters) = routine.parameters {
        return parameters.count();
    }
    let steps = &flow.steps[routine.steps.clone()];
    let written =
        (steps.iter().filter_map(|step| flow.instruction(step))).flat_map(|instruction| {
            let operands = instruction.operands.iter().enumerate();
            operands
                .filter(|(_, operand)| base(operand) == Some(AP) && !is_indirect(operand))
                .filter(|&(index, _)| is_written(instruction, index))
                .filter_map(|(_, operand)| {
                    let start = u32::try_from(displacement(operand)?).ok()?;
                    Some((start + operand.kind.data.size() - 1) / 4)
                })
        });
    written.max().unwrap_or(0)
}

/// A callee that assumes more arguments than it is given finds what was pushed before them.
fn can_have_slots(flow: &Flow, routine: &Routine, assumed: &[u32]) -> bool {
    let is_overrun = |step: &Step| {
        let call = arguments_given(flow, step).zip(step.control.local());
        call.is_some_and(|(given, callee)| given < assumed[callee])
    };
    let steps = &flow.steps[routine.steps.clone()];
    let is_private =
        !routine.traits.opaque && !routine.traits.frame_pointer && !steps.iter().any(is_overrun);
    is_private && steps[0].depth == Some(0) && steps.iter().all(suits_slots)
}

fn suits_slots(step: &Step) -> bool {
    if matches!(step.control, Control::Rsb | Control::Jump(_)) {
        return step.depth == Some(0);
    }
    if !step.uses_stack() {
        return true;
    }
    let (Some(before), Some(after)) = (step.depth, step.depth_after()) else {
        return false;
    };
    let fits = |depth: i32| depth % 4 == 0 && (0..=4 * i32::from(Set::SLOTS)).contains(&depth);
    let is_slot = |touch: &Touch| match (touch.offset, touch.size) {
        (Some(offset), Some(size)) => {
            let top = before.saturating_sub(offset);
            top % 4 == 0 && (i32::from(size)..=before.max(after)).contains(&top)
        }
        _ => false,
    };
    fits(before) && fits(after) && step.touches().all(is_slot)
}
