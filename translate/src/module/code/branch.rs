//! Conditional branches, loop instructions and CASE.

use vaxeq_vax::asm::{self, Instruction, StatementKind};
use vaxeq_vax::cpu::psw::{N, Z};
use vaxeq_vax::isa::{Opcode, Operation, SP};

use super::condition::{Source, negate};
use super::integer::{flagged, sized};
use super::lowering::{Choice, Lowering, Uses};
use super::operand::{Location, Operands};
use super::store::{Change, assignment};
use super::value::{Kind, Value};
use crate::c::{BinaryOp, Expr};
use crate::front::flow::branch_test;
use crate::operand::{base, is_immediate, span};

fn when(source: Source, flags: u16, is_set: bool) -> Choice {
    let condition = source.any(flags);
    let condition = if is_set { condition } else { negate(condition) };
    Choice::If(Value::new(condition, Kind::INT).with_effects())
}

impl<'a> Lowering<'a> {
    pub fn branch(&mut self, instruction: &'a Instruction) -> Choice {
        let opcode = instruction.opcode;
        let mut operands = self.operands(instruction);
        match opcode.operation() {
            Operation::Branch => {
                let (flags, is_set) = branch_test(opcode);
                when(self.source(), flags, is_set)
            }
            Operation::BranchOnLowBit => {
                let bit = self
                    .read(operands.remove(0))
                    .combine(BinaryOp::BitAnd, Value::int(1));
                let expr = if opcode == Opcode::BLBS {
                    bit.expr
                } else {
                    negate(bit.expr)
                };
                Choice::If(Value { expr, ..bit })
            }
            Operation::Case => self.case(instruction, operands),
            _ => self.counted_loop(instruction, operands),
        }
    }

    /// A loop's limit and step, as they were before its index changed.
    fn loop_bounds(&mut self, instruction: &Instruction, bounds: Operands) -> Vec<Value> {
        let index = &instruction.operands[bounds.len()];
        let mut values = Vec::new();
        for (location, written) in bounds.into_iter().zip(&instruction.operands) {
            let is_index = |register: u8| span(index).contains(&register);
            let is_in_memory =
                matches!(location, Location::Memory(..)) || base(written) == Some(SP);
            let is_disturbed = match span(index).is_empty() {
                true => is_in_memory,
                false => span(written)
                    .chain(base(written))
                    .chain(written.index)
                    .any(is_index),
            };
            let value = self.read(location);
            values.push(
                match is_disturbed && !is_immediate(written) && !self.is_careful {
                    true => self.spill(value),
                    false => self.keep(value),
                },
            );
        }
        values
    }

    /// SOBxxx, AOBxxx and ACBx.
    fn counted_loop(&mut self, instruction: &Instruction, mut operands: Operands) -> Choice {
        let opcode = instruction.opcode;
        let data = opcode.operands()[0].data;
        let mut index = operands.remove(operands.len() - 1);
        let mut bounds = self.loop_bounds(instruction, operands).into_iter();
        let limit = bounds.next().unwrap_or(Value::int(0));
        let counts_down = opcode.operation() == Operation::SubtractOneBranch;
        let step = bounds
            .next()
            .unwrap_or(Value::int(if counts_down { -1 } else { 1 }));
        if data.is_float() {
            return self.float_loop(opcode, limit, step, index);
        }
        let size = data.size();
        let direction = step.signed_constant(size);
        let change = match direction {
            _ if self.flags_are_live(opcode) || self.checks_overflow() => Change::Set(flagged(
                "step",
                size,
                [self.read_back(&mut index), step.clone()],
            )),
            Some(..0) => Change::Update(BinaryOp::Subtract, step.clone().signed(size).negated()),
            _ => Change::Update(BinaryOp::Add, step.clone()),
        };
        let new = match index {
            Location::Cell(cell) if size == 4 => assignment(self.cell(cell), change, true),
            Location::Memory(lvalue, _) => assignment(lvalue, change, true),
            _ => self.store(index, size, change, Uses::Many),
        };
        let Some(direction) = direction else {
            let arguments = [new, step, limit].map(|value| value.signed(size));
            return Choice::If(Value::call("vax_within", arguments, Kind::INT));
        };
        let source = Source::Comparison(new, limit, size);
        match opcode {
            Opcode::AOBLSS => when(source, N, true),
            Opcode::SOBGTR => when(source, N | Z, false),
            _ if direction < 0 => when(source, N, false),
            _ => when(source, N | Z, true),
        }
    }

    fn case(&mut self, instruction: &Instruction, operands: Operands) -> Choice {
        let opcode = instruction.opcode;
        let size = opcode.operands()[0].data.size();
        let entries = self.step.next.len() as i32 - 1;
        let mut values = operands
            .into_iter()
            .map(|operand| self.read(operand))
            .collect::<Vec<_>>();
        if self.flags_are_live(opcode) {
            values = values.into_iter().map(|value| self.keep(value)).collect();
        }
        let (selector, first, limit) = (values.remove(0), values.remove(0), values.remove(0));
        let offset = match first.expr {
            Expr::Int(0) => selector.clone(),
            _ => selector.clone().combine(BinaryOp::Subtract, first.clone()),
        };
        if self.flags_are_live(opcode) {
            self.emit(Expr::call(
                sized("cmp", size),
                [offset.expr.clone(), limit.expr.clone()],
            ));
        }
        let fits = |kind: Kind| {
            first
                .constant
                .is_some_and(|n| kind.holds(n) && kind.holds(n + i64::from(entries) - 1))
        };
        let (value, first) = match limit.constant {
            None => {
                let arguments = [
                    offset.unsigned(size),
                    limit.unsigned(size),
                    Value::int(entries),
                ];
                (
                    Value::call("vax_case", arguments, Kind::LONG),
                    Value::int(0),
                )
            }
            _ if fits(Kind::Signed(size))
                && (first.constant < Some(0) || selector.kind == Kind::Signed(size)) =>
            {
                (selector.signed(size), first)
            }
            _ if fits(Kind::Unsigned(size)) && fits(Kind::INT) => (selector.unsigned(size), first),
            _ => (offset.unsigned(size), Value::int(0)),
        };
        if entries == 0 {
            self.discard(value.with_effects());
            return Choice::None;
        }
        // A compiler would warn that a constant or a truth value is being switched on.
        let value = match value.constant {
            Some(_) => {
                self.spill(Value {
                    constant: None,
                    ..value
                })
                .expr
            }
            None => value.expr,
        };
        let mut labels: Vec<Expr> = (0..entries)
            .map(|index| case_label(&first, index))
            .collect();
        if let (Expr::Name(_), Some(base)) = (&first.expr, &instruction.operands[1].expression) {
            for (label, name) in labels
                .iter_mut()
                .skip(1)
                .zip(self.equates_after(&base.tree))
            {
                *label = name;
            }
        }
        Choice::Switch(value, labels)
    }

    /// The equates that are defined straight after this one, for as long as each is one greater.
    fn equates_after(&self, first: &asm::Expr) -> impl Iterator<Item = Expr> {
        let assembly = self.flow.layout.assembly;
        let start = match *first {
            asm::Expr::Symbol(symbol, _) => self.scope.tree.symbols.definition(symbol),
            _ => None,
        };
        let lines = start.map_or(&[][..], |index| &assembly.statements[index + 1..]);
        let mut wanted = self.scope.constant(first);
        let definitions = lines
            .iter()
            .filter(|line| line.kind != StatementKind::Empty);
        definitions.map_while(move |line| {
            let StatementKind::Equate { symbol, value } = &line.kind else {
                return None;
            };
            wanted = wanted?.checked_add(1);
            let name = self.expression(&asm::Expr::Symbol(*symbol, value.value.clone()));
            (name.constant == wanted.map(i64::from)).then_some(name.expr)
        })
    }
}

fn case_label(first: &Value, index: i32) -> Expr {
    match first.expr {
        Expr::Char(code) if i32::from(code) + index < 127 => Expr::Char(code + index as u8),
        _ => first.clone().plus(Value::int(index)).expr,
    }
}
