//! Compares calls on system services by the arguments that they pass. Each release of VMS has its
//! own way to push them, and later ones add arguments that are zero when left out. RMS's `_STORE`
//! macros are likewise compared by the fields that they set, in whatever order.

use super::decode::Reader;
use crate::asm::{Instruction, Mode, Statement};
use crate::isa::{Opcode, SP};
use crate::object::Value;
use crate::source::Span;

/// More pushes than any service has arguments.
const MAX_PUSHES: usize = 32;

pub(super) struct Match {
    pub end: u32,
    /// The source's and the object's value of each operand, which are still to be compared.
    pub values: Vec<(Value, Value)>,
}

/// An operand's instruction, mode and index register, and its value. `None` is a zero pushed.
type Plain = Option<((Opcode, Mode, Option<u8>), Value)>;

/// Whether the object has a call, or a group of stores, of the same form as these statements.
pub(super) fn match_call<'a>(
    statements: impl Iterator<Item = &'a Statement>,
    mut object: Reader,
) -> Option<Match> {
    let instructions = statements.map(|statement| statement.instruction().cloned());
    let instructions: Vec<_> = instructions.collect::<Option<_>>()?;
    let found = std::iter::from_fn(|| object.instruction(Span::default()));
    let (ours, theirs) = if instructions.last()?.opcode == Opcode::CALLS {
        (pushes(instructions.into_iter())?, pushes(found)?)
    } else {
        let count = instructions.len();
        (stores(instructions.into_iter()), stores(found.take(count)))
    };
    let form = |operand: &Plain| operand.as_ref().map(|(form, _)| *form);
    ours.iter().map(form).eq(theirs.iter().map(form)).then(|| {
        let values = |operands: Vec<Plain>| operands.into_iter().flatten().map(|(_, value)| value);
        Match {
            end: object.offset,
            values: values(ours).zip(values(theirs)).collect(),
        }
    })
}

/// The operands of each store, in order of the field that it sets.
fn stores(instructions: impl Iterator<Item = Instruction>) -> Vec<Plain> {
    let mut instructions: Vec<_> = instructions.collect();
    instructions.sort_by_key(|store| store.operands.last()?.expression.as_ref()?.value.absolute());
    let operands = |store: &Instruction| {
        (0..store.operands.len())
            .map(|n| operand(store, n))
            .collect::<Vec<_>>()
    };
    instructions.iter().flat_map(operands).collect()
}

/// The arguments from the last that is not zero, and then the service.
fn pushes(instructions: impl Iterator<Item = Instruction>) -> Option<Vec<Plain>> {
    use Opcode::{CALLS, CLRL, CLRQ, MOVZWL, PUSHAB, PUSHAL, PUSHAQ, PUSHAW, PUSHL};
    let mut pushes = Vec::new();
    for instruction in instructions.take(MAX_PUSHES) {
        let onto_stack = instruction.operands.last()?.mode == Mode::Decrement(SP);
        match instruction.opcode {
            CLRL if onto_stack => pushes.push(None),
            CLRQ if onto_stack => pushes.extend([None, None]),
            MOVZWL if onto_stack => pushes.push(operand(&instruction, 0)),
            PUSHL | PUSHAB | PUSHAW | PUSHAL | PUSHAQ => pushes.push(operand(&instruction, 0)),
            CALLS => {
                let count =
                    operand(&instruction, 0).map_or(Some(0), |(_, count)| count.absolute())?;
                let is_whole = count as usize == pushes.len();
                pushes.push(operand(&instruction, 1));
                return is_whole.then(|| pushes.into_iter().skip_while(Option::is_none).collect());
            }
            _ => return None,
        }
    }
    None
}

/// An operand, with the choices of encoding that change nothing made in one way.
fn operand(instruction: &Instruction, position: usize) -> Plain {
    let operand = &instruction.operands[position];
    let mut value = operand
        .expression
        .as_ref()
        .map_or(Value::Absolute(0), |e| e.value.clone());
    let mode = match operand.mode {
        Mode::Immediate => Mode::Literal,
        Mode::Relative { deferred, .. } => Mode::Relative { width: 4, deferred },
        Mode::Displacement {
            register, deferred, ..
        } => Mode::Displacement {
            register,
            width: 4,
            deferred,
        },
        mode => mode,
    };
    let is_scaled = operand.index.is_some()
        || matches!(
            mode,
            Mode::Increment(_) | Mode::Decrement(_) | Mode::Literal
        );
    let opcode = match (instruction.opcode, mode, value.absolute()) {
        (Opcode::PUSHL | Opcode::MOVZWL | Opcode::CALLS, Mode::Literal, Some(0)) => return None,
        (Opcode::MOVZWL, Mode::Literal, Some(word)) => {
            value = Value::Absolute(word & 0xFFFF);
            Opcode::PUSHL
        }
        (Opcode::PUSHAW | Opcode::PUSHAL | Opcode::PUSHAQ, ..) if !is_scaled => Opcode::PUSHAB,
        (opcode, ..) => opcode,
    };
    Some(((opcode, mode, operand.index), value))
}
