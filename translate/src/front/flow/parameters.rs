//! Which procedures can take their arguments as C parameters, and which arguments those are.

use vaxeq_vax::asm::Instruction;
use vaxeq_vax::isa::{AP, Access, Opcode};

use super::{Control, Flow, Step, Traits};
use crate::operand::{
    base, constant, displacement, field_end, is_indirect, is_written, names, stepping,
};

/// The most arguments that become parameters.
const MOST_PARAMETERS: i32 = 32;

/// A bit for each argument that is read. The first argument is bit 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parameters(u64);

impl Parameters {
    const NONE: Self = Self(0);

    fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The fewest arguments that a call must give.
    pub fn count(self) -> u32 {
        self.0.checked_ilog2().unwrap_or(0)
    }

    pub fn has(self, number: u32) -> bool {
        self.0.unbounded_shr(number) & 1 != 0
    }

    pub fn numbers(self) -> impl Iterator<Item = u32> {
        (1..=self.count()).filter(move |&number| self.has(number))
    }
}

pub fn find(flow: &mut Flow) {
    // A list that CALLG names is ordinary data, which the callee may change by other means.
    let mut is_listed = vec![false; flow.routines.len()];
    for step in &flow.steps {
        if let (Some(Opcode::CALLG), Some(callee)) = (
            flow.instruction(step).map(|call| call.opcode),
            step.control.local(),
        ) {
            is_listed[callee] = true;
        }
    }
    for (id, is_listed) in is_listed.into_iter().enumerate() {
        let routine = &flow.routines[id];
        if routine.mask.is_none() || routine.traits.opaque || is_listed {
            flow.routines[id].traits.frame |= is_listed;
            continue;
        }
        let steps = &flow.steps[routine.steps.clone()];
        flow.routines[id].parameters = steps.iter().try_fold(Parameters::NONE, |all, step| {
            Some(all.and(used(flow, step)?))
        });
    }
}

/// `None` if the step needs the argument list itself.
fn used(flow: &Flow, step: &Step) -> Option<Parameters> {
    let callee = step.control.local().map(|id| &flow.routines[id]);
    let sibling = flow.sibling(step).filter(|sibling| !sibling.is_standard);
    let traits = (callee.map(|callee| callee.traits)).or(sibling.map(|sibling| sibling.traits));
    let shares_list = |traits: Traits| match step.control {
        Control::Call(_) => traits.callers_frame,
        _ => traits.frame,
    };
    if traits.is_some_and(shares_list) {
        return None;
    }
    let Some(instruction) = flow.instruction(step) else {
        return Some(Parameters::NONE);
    };
    if instruction.opcode == Opcode::POPR && constant(&instruction.operands[0])? & 1 << AP != 0 {
        return None;
    }
    let operands = instruction.operands.iter().enumerate();
    operands
        .filter(|(_, operand)| names(operand, AP))
        .try_fold(Parameters::NONE, |all, (index, _)| {
            Some(all.and(read_by(instruction, index)?))
        })
}

/// The arguments that an operand reads, if it only reads arguments from their low end.
pub fn read_by(instruction: &Instruction, index: usize) -> Option<Parameters> {
    let operand = &instruction.operands[index];
    let offset = displacement(operand).filter(|offset| offset % 4 == 0)?;
    let size = match is_indirect(operand) {
        true => 4,
        false if operand.index.is_some() || is_written(instruction, index) => return None,
        false if operand.kind.access == Access::Read => operand.kind.data.size(),
        false => field_end(instruction).filter(|&end| end <= 32).map(|_| 4)?,
    };
    let is_plain = base(operand) == Some(AP) && operand.index != Some(AP);
    let is_in_range = (1..=MOST_PARAMETERS).contains(&(offset / 4));
    (is_plain && is_in_range && stepping(operand).is_none())
        .then(|| Parameters(((1 << size.div_ceil(4)) - 1) << (offset / 4)))
}
