//! Instructions that one run-time function carries out whole: strings, decimal, queues and more.

use vaxeq_vax::asm::Instruction;
use vaxeq_vax::cpu::psw;
use vaxeq_vax::isa::{Access, Opcode, Operation};

use super::condition::{Source, negate};
use super::locals::{Home, home};
use super::lowering::{Lowering, Uses};
use super::operand::Location;
use super::value::{Kind, Value};
use crate::c::{Expr, StmtKind, Type};
use crate::front::flow::{Cell, Set, registers_written};

const MEMBERS: [&str; 6] = ["r0", "r1", "r2", "r3", "r4", "r5"];

/// Whether an instruction sets Z just when it leaves R0 zero, and clears the other flags.
fn flags_follow_r0(operation: Operation) -> bool {
    matches!(
        operation,
        Operation::LocateChar | Operation::ScanChars | Operation::MatchChars
    )
}

impl<'a> Lowering<'a> {
    pub fn by_runtime(&mut self, instruction: &'a Instruction) {
        let (opcode, operation) = (instruction.opcode, instruction.opcode.operation());
        let (mut arguments, mut destinations) = (Vec::new(), Vec::new());
        for (location, kind) in self
            .operands(instruction)
            .into_iter()
            .zip(opcode.operands())
        {
            match kind.access {
                Access::Write => destinations.push(location),
                Access::Read if opcode == Opcode::ASHP && arguments.is_empty() => {
                    arguments.push(self.read(location).fitted(Kind::Signed(1)));
                }
                Access::Read => {
                    arguments.push(self.read(location).fitted(Kind::of_size(kind.data.size())))
                }
                _ => arguments.push(self.read(location)),
            }
        }
        let mut name = format!("vax_{}", opcode.mnemonic().to_lowercase());
        if operation == Operation::Probe {
            self.discard(arguments.remove(0));
            let writes = if opcode == Opcode::PROBEW {
                "true"
            } else {
                "false"
            };
            arguments.push(Value::new(Expr::name(writes), Kind::INT));
            name.pop();
        }
        let call = Expr::call(
            name,
            Vec::from_iter(arguments.into_iter().map(|value| value.expr)),
        );
        if matches!(
            operation,
            Operation::Probe | Operation::InsertQueue | Operation::InsertRelative
        ) {
            let codes = self.for_uses(Value::long(call).with_effects(), self.flag_uses(opcode));
            return self.conclude(opcode, Source::Codes(codes.expr));
        }
        self.take_results(instruction, call, destinations);
    }

    /// The run-time function that raises a trap if V is set and the PSW enables it.
    fn trap_check(&self, operation: Operation) -> Option<&'static str> {
        use Operation::*;
        match operation {
            PackedToLong => self.checks_overflow().then_some("vax_check_integer"),
            AddPacked | SubtractPacked | MultiplyPacked | DividePacked | ShiftPacked
            | LongToPacked | PackedToSeparate | PackedToTrailing | SeparateToPacked
            | TrailingToPacked | EditPacked => {
                (self.routine.enables & psw::DV != 0).then_some("vax_check_decimal")
            }
            _ => None,
        }
    }

    fn take_results(
        &mut self,
        instruction: &Instruction,
        mut call: Expr,
        destinations: Vec<Location>,
    ) {
        let (opcode, operation) = (instruction.opcode, instruction.opcode.operation());
        let count = registers_written(instruction).count_ones() as u8;
        let is_live = |&register: &u8| self.step.live.has(Cell::Register(register));
        let mut registers: Vec<u8> = (0..count).filter(is_live).collect();
        let mut has_r0 = registers.first() == Some(&0);
        if registers.len() > 1
            && (0..count).all(|register| home(self.routine, register) == Home::Machine)
        {
            call = Expr::call("vax_keep", [call, Expr::Int(count.into())]);
            (registers, has_r0) = (Vec::new(), true);
        }
        let members = MEMBERS[usize::from(count)..].iter().copied();
        let mut results: Vec<(Location, &'static str)> = (registers.into_iter())
            .map(|register| {
                (
                    Location::Cell(Cell::Register(register)),
                    MEMBERS[usize::from(register)],
                )
            })
            .chain(destinations.into_iter().zip(members))
            .collect();

        let check = self.trap_check(operation);
        let tests_r0 = flags_follow_r0(operation)
            && has_r0
            && self.step.live.meets(Set::whole(Cell::Register(0)));
        let flag_uses = match self.flag_uses(opcode) {
            _ if tests_r0 => 0,
            Uses::Never => 0,
            Uses::Once => 1,
            Uses::Many => 2,
        };
        let is_conditional = operation == Operation::RemoveRelative;
        let uses =
            results.len() + flag_uses + usize::from(check.is_some()) + usize::from(is_conditional);
        let out = match uses {
            0 => {
                self.emit(call);
                Expr::Int(0)
            }
            1 => call,
            _ => {
                let out = Expr::Name(self.temporaries.take(Type::structure("vax_result")));
                self.emit(out.clone().assign(call));
                out
            }
        };
        let member = |name: &'static str| Value {
            is_pure: uses > 1,
            ..Value::long(out.clone().member(name))
        };
        let codes = Source::Codes(member("cc").expr);
        if is_conditional {
            let (destination, name) = results.remove(0);
            self.write_unless(codes.clone().any(psw::C), destination, member(name));
        }
        for (destination, name) in results {
            self.write(destination, 4, member(name));
        }
        self.conclude(
            opcode,
            match flags_follow_r0(operation) {
                true if tests_r0 => Source::Zero(self.register(0)),
                true => Source::Zero(member("r0")),
                false => codes,
            },
        );
        if let Some(check) = check {
            self.emit(Expr::call(check, [member("cc").expr]));
        }
    }

    /// REMQHI and REMQTI store nothing if the queue is locked.
    fn write_unless(&mut self, condition: Expr, mut destination: Location, value: Value) {
        self.read_back(&mut destination);
        let before = self.statements.len();
        self.write(destination, 4, value);
        let then = self.statements.split_off(before);
        if !then.is_empty() {
            let (condition, otherwise) = (negate(condition), Vec::new());
            self.emit(StmtKind::If {
                condition,
                then,
                otherwise,
            });
        }
    }
}
