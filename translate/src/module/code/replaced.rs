//! The C that a rule gives in place of instructions.

use vaxeq_vax::asm::{Instruction, Operand};
use vaxeq_vax::isa::Access;

use super::lowering::{Choice, Lowering};
use super::operand::Location;
use super::value::{Kind, Value};
use crate::c::{Enumerator, Expr, Stmt, StmtKind, UnaryOp};
use crate::front::flow::Set;
use crate::module::Scope;
use crate::operand::stepping;
use crate::rules::build::{Aspect, Builder, Built, Cell, Resolver, Use};
use crate::rules::{Code, Ending, Node};

const CHECKED: &str = "the nodes were built once when the rule was read";

/// An operand as the rule's C sees it.
struct Form {
    value: Expr,
    lvalue: Expr,
    /// For a destination that is no lvalue: its size, and the temporary that is stored there after.
    deferred: Option<(Location, u32, Value)>,
}

struct Operands<'a> {
    scope: &'a Scope<'a>,
    cells: &'a [Cell],
    forms: Vec<Form>,
    live_flags: Set,
}

impl<'a> Lowering<'a> {
    pub fn replaced(&mut self, stand_in: &'a Instruction, code: &'a Code) -> Choice {
        let (mut operands, pushed) = self.ruled_operands(stand_in, code);
        let mut builder = Builder::new(&mut operands);
        let body = builder.statements(&code.body).expect(CHECKED);
        let ending = (code.ending.as_ref())
            .map(|(ending, value)| (*ending, builder.expression(value).expect(CHECKED)));
        let has_locals = body
            .iter()
            .any(|each| matches!(each.kind, StmtKind::Declare(_)));

        let start = self.statements.len();
        body.into_iter().for_each(|statement| self.emit(statement));
        let mut deferred = operands
            .forms
            .into_iter()
            .filter_map(|form| form.deferred)
            .peekable();
        let is_due_now = has_locals || deferred.peek().is_some();
        let value = ending.map(|(ending, expr)| self.ending_value(ending, expr, code, is_due_now));
        deferred.for_each(|(destination, size, value)| self.write(destination, size, value));
        if has_locals {
            let block = StmtKind::Block(self.statements.split_off(start));
            self.statements.push(Stmt::from(block));
        }
        match (value, pushed) {
            (Some(value), Some(top)) => self.write(top, 4, value),
            (Some(condition), None) => return Choice::If(condition),
            (None, _) => {}
        }
        Choice::None
    }

    /// The cells, and where a final push goes.
    fn ruled_operands(
        &mut self,
        stand_in: &'a Instruction,
        code: &'a Code,
    ) -> (Operands<'a>, Option<Location>) {
        let cells = &stand_in.operands[..code.cells.len()];
        // The rule may use an operand any number of times, and a register must step once.
        self.is_careful = cells.iter().any(|operand| stepping(operand).is_some());
        let mut locations = self.operands(stand_in).into_iter();
        let forms = cells
            .iter()
            .zip(&mut locations)
            .map(|(operand, location)| self.form(operand, location));
        let operands = Operands {
            forms: forms.collect(),
            scope: self.scope,
            cells: &code.cells,
            live_flags: self.step.live | Set::flags(code.flags_read),
        };
        (operands, locations.next())
    }

    fn form(&mut self, operand: &Operand, location: Location) -> Form {
        let access = operand.kind.access;
        let size = if access == Access::Address {
            4
        } else {
            operand.kind.data.size()
        };
        let (value, lvalue, deferred) = match location {
            Location::Cell(cell) => (self.cell(cell), self.cell_lvalue(cell, size), None),
            Location::Longs(_) | Location::Push | Location::Argument if access != Access::Read => {
                let kind = Kind::of_size(size);
                let temporary = Value::new(Expr::Name(self.temporaries.take(kind.c_type())), kind);
                if access == Access::Modify {
                    let old = self.read(location.clone());
                    self.emit(temporary.expr.clone().assign(old.expr));
                }
                (
                    temporary.clone(),
                    temporary.clone(),
                    Some((location, size, temporary)),
                )
            }
            other => {
                let value = self.read(other);
                (value.clone(), value, None)
            }
        };
        let value = if size <= 8 {
            value.unsigned(size)
        } else {
            value
        };
        Form {
            value: value.expr,
            lvalue: lvalue.expr,
            deferred,
        }
    }

    fn ending_value(&mut self, ending: Ending, expr: Expr, code: &Code, is_due_now: bool) -> Value {
        let value = match ending {
            Ending::Push => Value::long(expr),
            // A temporary holds only 32 bits of what may be wider.
            Ending::Branch if is_due_now => {
                Value::new(expr.unary(UnaryOp::Not).unary(UnaryOp::Not), Kind::INT)
            }
            Ending::Branch => Value::new(expr, Kind::INT),
        };
        match value {
            _ if is_due_now => self.spill(value),
            _ if code.is_pure() => value,
            _ => value.with_effects(),
        }
    }
}

impl Resolver for Operands<'_> {
    fn symbol(&mut self, name: &str, aspect: Aspect) -> Built<Expr> {
        self.scope.symbol(name, aspect)
    }

    fn constant(&mut self, node: &Node) -> Built<Enumerator> {
        Resolver::constant(&mut self.scope, node)
    }

    fn cell(&mut self, cell: Cell, how: Use) -> Built<Expr> {
        let at = self.cells.iter().position(|&known| known == cell);
        let form = &self.forms[at.ok_or("the operand was not noted")?];
        Ok(if how == Use::Read {
            &form.value
        } else {
            &form.lvalue
        }
        .clone())
    }

    fn flags(&mut self, bits: u16, _use: Use) -> Built<bool> {
        Ok(self.live_flags.meets(Set::flags(bits)))
    }
}
