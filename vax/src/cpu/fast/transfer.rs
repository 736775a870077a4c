//! From an instruction that transfers control to its operations.

use super::builder::Builder;
use super::chain::handler;
use super::handlers::{compute, control, shared};
use super::lower::{After, input_count};
use super::op::Address;
use crate::cpu::decode::{Base, Instruction, Mode, Operand, Reference};
use crate::cpu::execute::field;
use crate::cpu::state::SP;
use crate::isa::{Access, Opcode, Operation};

impl Builder<'_> {
    /// An instruction with a branch displacement.
    pub fn branch(&mut self, instruction: &Instruction, target: u32) -> After {
        let (opcode, operands) = (instruction.opcode, instruction.operands());
        match opcode.operation() {
            Operation::Jump | Operation::Subroutine => return self.jump(instruction),
            Operation::Branch => self.branch_on_codes(opcode),
            Operation::BranchOnLowBit => {
                let slots = [self.constant(1, 4), self.input(operands)];
                self.emit(control::mask_tester(opcode == Opcode::BLBS, false), &slots);
            }
            Operation::BranchOnBit => self.branch_on_bit(opcode, operands),
            _ => self.count_and_branch(opcode, operands),
        }
        self.last_op().target = target;
        After::Conditional
    }

    fn branch_on_codes(&mut self, opcode: Opcode) {
        let fused = (self.fusable.take())
            .and_then(|shape| compute::with_branch(self.last_op().opcode, shape, opcode));
        if let Some((run, condition)) = fused {
            let condition = self.constant(condition, 16);
            let op = self.last_op();
            (op.run, op.slots[compute::CONDITION]) = (run, condition);
            op.instructions_after += 1;
        } else {
            self.emit(control::brancher(opcode), &[]);
        }
    }

    fn branch_on_bit(&mut self, opcode: Opcode, operands: &[Operand]) {
        let (when_set, leaves) = field::bit_branch(opcode);
        let position = self.input(operands);
        let (mut base, in_memory) = self.field_base(&operands[1..]);
        let bit = match operands[0].mode {
            Mode::Constant(bit) if leaves.is_none() && in_memory => {
                base.displacement = field::byte_of(base.displacement as u32, bit as u32) as i32;
                self.announce(base, 1, Access::Read);
                bit % 8
            }
            Mode::Constant(bit @ ..32) if leaves.is_none() => bit,
            _ => {
                self.emit_shared(opcode, &[position], in_memory).at = base;
                return;
            }
        };
        let mask = self.constant(1 << bit, 4);
        self.emit(
            control::mask_tester(when_set, in_memory),
            &[mask, base.base],
        )
        .at = base;
    }

    fn count_and_branch(&mut self, opcode: Opcode, operands: &[Operand]) {
        let count = input_count(operands);
        let [limit, mut step] = self.inputs(operands, count);
        match opcode.operation() {
            Operation::AddOneBranch => step = self.constant(1, 4),
            Operation::SubtractOneBranch => step = self.constant(u32::MAX.into(), 4),
            _ => {}
        }
        let index = self.output(&operands[count]);

        match control::counter(opcode) {
            Some(run) if index.address.is_none() && !self.is_observed() => {
                self.emit(run, &[step, limit, index.slot]);
            }
            _ => {
                let (taken, old_limit) = (self.temporary(), self.temporary());
                self.emit(
                    handler!(control::count),
                    &[step, limit, index.slot, taken, old_limit],
                );
                self.store(index);
                self.announce_comparison(index.slot, old_limit);
                self.emit(control::mask_tester(true, false), &[taken, taken]);
            }
        }
    }

    /// An instruction that never goes straight on.
    pub fn jump(&mut self, instruction: &Instruction) -> After {
        let (opcode, operands) = (instruction.opcode, instruction.operands());
        let fixed = instruction
            .branch_target()
            .or(match operands.last().map(|last| last.mode) {
                Some(Mode::Memory(Reference {
                    base: Base::Fixed(target),
                    deferred: false,
                    index: None,
                })) => Some(target),
                _ => None,
            });
        let [a, b, c] = self.inputs(operands, input_count(operands));
        match (opcode.operation(), fixed) {
            (Operation::Jump, Some(target)) => return After::Always(target),
            (Operation::Jump, None) => _ = self.emit(handler!(control::jump), &[a]),
            (Operation::Subroutine, _) => {
                let back = self.constant(instruction.next.into(), 4);
                self.announce(Address::new(SP, -4), 4, Access::Write);
                match fixed {
                    Some(target) => {
                        self.emit(handler!(control::subroutine::<true>), &[back])
                            .target = target
                    }
                    None => _ = self.emit(handler!(control::subroutine::<false>), &[back, a]),
                }
            }
            (Operation::Rsb, _) => {
                self.announce(Address::new(SP, 0), 4, Access::Read);
                self.emit(handler!(control::return_from_subroutine), &[]);
            }
            (Operation::Call, Some(entry))
                if !self.is_observed()
                    && let Some(mask) = self.entry_mask(entry) =>
            {
                let mask = self.constant(mask.packed(), 16);
                self.emit(shared::known_caller(opcode), &[a, b, mask])
                    .target = entry + 2;
            }
            (Operation::Call | Operation::Ret | Operation::Case, _) => {
                _ = self.emit_shared(opcode, &[a, b, c], false)
            }
            _ => return self.decline(),
        }
        After::Never
    }
}
