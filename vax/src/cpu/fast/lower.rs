//! From one instruction to its operations. Those that transfer control are in `transfer`.

use super::builder::Builder;
use super::chain::handler;
use super::handlers::compute::{self, Form, Shape};
use super::handlers::shared;
use super::op::{Address, Addressing, DISCARD, Op, ZERO};
use crate::cpu::arithmetic::{self, FUNCTIONS};
use crate::cpu::decode::{Base, Instruction, Mode, Operand, Reference};
use crate::cpu::execute;
use crate::cpu::state::Slot;
use crate::isa::{self, Access, DataType, Opcode, OperandKind, Operation};

/// Where a block goes on after an instruction.
pub enum After {
    Next,
    /// To the next instruction, unless this one branches.
    Conditional,
    Always(u32),
    Never,
}

fn is_output(operand: &Operand) -> bool {
    matches!(operand.kind.access, Access::Write | Access::Modify)
}

pub fn input_count(operands: &[Operand]) -> usize {
    let is_input =
        |operand: &&Operand| matches!(operand.kind.access, Access::Read | Access::Address);
    operands.iter().take_while(is_input).count()
}

/// An instruction with an implied operand, as one that has it written out: INCL is ADDL2 #1.
fn spelled_out(instruction: &Instruction) -> Option<(Opcode, [Operand; 2])> {
    use Opcode::*;
    let [only, second, ..] = instruction.operands;
    let operand = |access, data, mode| Operand {
        kind: OperandKind { access, data },
        mode,
    };
    let constant = |value| operand(Access::Read, only.kind.data, Mode::Constant(value));
    let stack = Mode::Memory(Reference {
        base: Base::Decrement(isa::SP),
        deferred: false,
        index: None,
    });
    let by_size = |opcodes: &[Opcode]| opcodes[only.size().ilog2() as usize];
    Some(match instruction.opcode.operation() {
        Operation::Increment => (by_size(&[ADDB2, ADDW2, ADDL2]), [constant(1), only]),
        Operation::Decrement => (by_size(&[SUBB2, SUBW2, SUBL2]), [constant(1), only]),
        Operation::Clear => (
            by_size(&[MOVB, MOVW, MOVL, MOVQ, MOVO]),
            [constant(0), only],
        ),
        Operation::Test => {
            let compare = match only.kind.data {
                DataType::F => CMPF,
                DataType::D => CMPD,
                DataType::G => CMPG,
                DataType::H => CMPH,
                _ => by_size(&[CMPB, CMPW, CMPL]),
            };
            (compare, [only, constant(0)])
        }
        Operation::MoveAddress => (MOVL, [only, second]),
        Operation::Push | Operation::PushAddress => {
            (MOVL, [only, operand(Access::Write, DataType::Long, stack)])
        }
        _ => return None,
    })
}

/// The memory operand that a computation could access itself, and the shape that does so. It is
/// the last one, so that all are evaluated in order, and it steps no register that is read later.
fn fusable_operand(operands: &[Operand]) -> Option<(usize, Reference, Shape)> {
    let in_memory = |(n, operand): (usize, &Operand)| match operand.mode {
        Mode::Memory(reference) => Some((n, reference)),
        _ => None,
    };
    let (n, reference) = operands.iter().enumerate().rev().find_map(in_memory)?;
    let reads_stepped = |later: &Operand| match (later.mode, operands[n].stepped_register()) {
        (Mode::Register(first), Some(stepped)) if later.kind.access != Access::Write => {
            (first..first + later.size().div_ceil(4) as u8).contains(&stepped)
        }
        _ => false,
    };
    let form = match (operands[n].kind.access, n) {
        (Access::Read, 0) => Form::LoadFirst,
        (Access::Read, _) => Form::LoadSecond,
        (Access::Write, _) => Form::Store,
        (Access::Modify, _) => Form::Update,
        _ => Form::Address,
    };
    let addressing = match (reference.index, operands[n].stepped_register()) {
        (Some(_), _) => Addressing::Indexed,
        (None, Some(_)) if !reference.deferred => Addressing::Stepping,
        (None, _) => Addressing::Plain,
    };
    (!operands[n + 1..].iter().any(reads_stepped)).then_some((n, reference, (form, addressing)))
}

impl Builder<'_> {
    pub fn lower(&mut self, instruction: &Instruction) -> After {
        let (opcode, operands) = (instruction.opcode, instruction.operands());
        let ends_in_memory = matches!(
            operands.last(),
            Some(Operand {
                mode: Mode::Memory(_),
                ..
            })
        );
        match opcode.operation() {
            // These have a rule about their destination's address.
            Operation::AddInterlocked | Operation::RemoveRelative if ends_in_memory => {
                self.decline()
            }
            Operation::Nop => self.nop(),
            Operation::ExtractField | Operation::CompareField | Operation::FindFirst => {
                self.examine_field(opcode, operands)
            }
            Operation::InsertField => self.insert_field(operands),
            Operation::Polynomial => {
                let slots: [Slot; 3] = self.inputs(operands, 3);
                self.emit_shared(opcode, &slots, false);
                After::Next
            }
            _ if let Some(target) = instruction.branch_target() => self.branch(instruction, target),
            _ if FUNCTIONS[opcode as usize].is_some() => match spelled_out(instruction) {
                Some((opcode, operands)) => self.compute(opcode, &operands),
                None => self.compute(opcode, operands),
            },
            _ if arithmetic::extended(opcode).is_some() => self.compute_extended(opcode, operands),
            _ if execute::routine(opcode).is_some() => self.routine(opcode, operands),
            _ => self.jump(instruction),
        }
    }

    fn nop(&mut self) -> After {
        self.fusable = None;
        After::Next
    }

    fn compute(&mut self, opcode: Opcode, operands: &[Operand]) -> After {
        let compares = !operands.iter().any(is_output);
        // An observer is given a comparison's operands from slots.
        let fused = fusable_operand(operands)
            .filter(|_| !(compares && self.is_observed()))
            .filter(|&(.., shape)| compute::specialised(opcode, shape).is_some());
        let shape = fused.map_or((Form::Slots, Addressing::Plain), |(.., shape)| shape);
        let (mut slots, mut at, mut output) = ([ZERO, ZERO, DISCARD], None, None);
        for (n, operand) in operands.iter().enumerate() {
            match fused {
                Some((fused, reference, _)) if fused == n => {
                    at = Some((self.address(reference, operand.size()), operand));
                }
                _ if is_output(operand) => {
                    let slot = output.insert(self.output(operand)).slot;
                    (slots[n], slots[2]) = (slot, slot);
                }
                _ => slots[n] = self.input(&operands[n..]),
            }
        }
        if compares {
            self.announce_comparison(slots[0], slots[1]);
        }
        if let Some((at, operand)) = at.filter(|_| shape.0 != Form::Address) {
            self.announce(at, operand.size(), operand.kind.access);
        }
        let run = compute::specialised(opcode, shape).unwrap_or(handler!(compute::any));
        let op = self.emit(run, &slots);
        (op.opcode, op.at) = (opcode, at.map_or(op.at, |(at, _)| at));
        self.fusable = Some(shape);
        if let Some(output) = output {
            self.store(output);
        }
        After::Next
    }

    fn compute_extended(&mut self, opcode: Opcode, operands: &[Operand]) -> After {
        let count = input_count(operands);
        let [a, b, c] = self.inputs(operands, count);
        let first = self.output(&operands[count]);
        let second = operands.get(count + 1).map(|operand| self.output(operand));
        let second_slot = second.map_or(DISCARD, |output| output.slot);
        self.emit(
            compute::extended(opcode),
            &[a, b, c, first.slot, second_slot],
        );
        for output in std::iter::once(first).chain(second) {
            self.store(output);
        }
        After::Next
    }

    pub fn emit_shared(&mut self, opcode: Opcode, slots: &[Slot], in_memory: bool) -> &mut Op {
        let run = match self.is_observed() {
            true => shared::CAREFUL,
            false => shared::quickest(opcode, in_memory),
        };
        let op = self.emit(run, slots);
        op.in_memory = in_memory;
        op
    }

    fn routine(&mut self, opcode: Opcode, operands: &[Operand]) -> After {
        let count = input_count(operands);
        let mut slots: [Slot; 6] = self.inputs(operands, count);
        let output = operands.get(count).map(|operand| self.output(operand));
        if let Some(output) = output {
            slots[shared::RESULT] = output.address.unwrap_or(output.slot);
        }
        let result_in_memory = output.is_some_and(|output| output.address.is_some());
        self.emit_shared(opcode, &slots, result_in_memory);
        After::Next
    }

    /// The base of a bit field, which is the first of some operands, and whether it is in memory.
    /// It is in the form of an address that steps nothing.
    pub fn field_base(&mut self, operands: &[Operand]) -> (Address, bool) {
        let is_last_in_memory =
            !(operands[1..].iter()).any(|later| matches!(later.mode, Mode::Memory(_)));
        match operands[0].mode {
            Mode::Register(register) => (Address::new(register.into(), 0), false),
            Mode::Memory(reference)
                if is_last_in_memory && operands[0].stepped_register().is_none() =>
            {
                (self.address(reference, 1), true)
            }
            _ => (Address::new(self.input(operands), 0), true),
        }
    }

    fn examine_field(&mut self, opcode: Opcode, operands: &[Operand]) -> After {
        let [position, size] = self.inputs(operands, 2);
        let (base, in_memory) = self.field_base(&operands[2..]);
        let output = is_output(&operands[3]).then(|| self.output(&operands[3]));
        let last = output.map_or_else(|| self.input(&operands[3..]), |output| output.slot);
        self.emit_shared(opcode, &[position, size, last], in_memory)
            .at = base;
        if let Some(output) = output {
            self.store(output);
        }
        After::Next
    }

    fn insert_field(&mut self, operands: &[Operand]) -> After {
        let slots: [Slot; 3] = self.inputs(operands, 3);
        let (base, in_memory) = self.field_base(&operands[3..]);
        self.emit_shared(Opcode::INSV, &slots, in_memory).at = base;
        After::Next
    }
}
