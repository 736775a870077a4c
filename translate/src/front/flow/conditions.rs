//! Pairs each conditional branch with the instruction that set its flags, where that is certain.
//!
//! A paired branch becomes a comparison, so it does not keep the flags alive.

use vaxeq_vax::cpu::psw::{C, N, V, Z};
use vaxeq_vax::isa::{Opcode, Operation};

use super::{Control, Flow, Set, StepId, flags_written};

/// How many branches may stand between the two.
const FURTHEST: usize = 8;

/// The flags that a branch tests, and whether it is taken when any of them is set.
pub fn branch_test(opcode: Opcode) -> (u16, bool) {
    match opcode {
        Opcode::BEQL => (Z, true),
        Opcode::BNEQ => (Z, false),
        Opcode::BLSS => (N, true),
        Opcode::BGEQ => (N, false),
        Opcode::BLEQ => (N | Z, true),
        Opcode::BGTR => (N | Z, false),
        Opcode::BLSSU => (C, true),
        Opcode::BGEQU => (C, false),
        Opcode::BLEQU => (C | Z, true),
        Opcode::BGTRU => (C | Z, false),
        Opcode::BVS => (V, true),
        _ => (V, false),
    }
}

/// The flags that can be worked out afterwards from an instruction's operands or result.
fn derivable(opcode: Opcode) -> u16 {
    use Operation::*;
    match opcode.operation() {
        Move | MoveAddress | Push | PushAddress | ZeroExtend | Clear | Complement | BitSet
        | BitClear | BitTest | Xor | Rotate | ExtractField | Add | Subtract | Multiply | Divide
        | Negate | Increment | Decrement | Convert | ConvertRounded | Shift | AddWithCarry
        | SubtractWithCarry | ExtendedMultiply | AddInterlocked | Index => N | Z,
        Call | Ret | Rei | Case | SetPsw | ClearPsw | AddOneBranch | SubtractOneBranch
        | AddCompareBranch | ExtendedModulus => 0,
        _ => flags_written(opcode),
    }
}

pub fn pair(flow: &mut Flow) {
    for branch in 0..flow.steps.len() {
        if let Some(setter) = setter_of(flow, branch) {
            flow.steps[setter].tests += 1;
            let step = &mut flow.steps[branch];
            step.setter = Some(setter);
            step.effects.uses = Set::EMPTY;
        }
    }
}

fn setter_of(flow: &Flow, branch: StepId) -> Option<StepId> {
    let opcode = flow.instruction(&flow.steps[branch])?.opcode;
    if opcode.operation() != Operation::Branch {
        return None;
    }
    let (tested, _) = branch_test(opcode);
    let mut id = branch;
    for _ in 0..FURTHEST {
        id = flow.sole_previous(id)?;
        let step = &flow.steps[id];
        if step.control != Control::Run || flow.is_attempt(step) {
            return None;
        }
        if !step.effects.changes.is_empty() || step.effects.stores {
            let sets_them = step.effects.defines.meets(Set::FLAGS)
                && tested & !derivable(flow.instruction(step)?.opcode) == 0;
            return sets_them.then_some(id);
        }
    }
    None
}
